#include "analysis/birth.h"
#include "analysis/retainers.h"
#include "target/store.h"

/* Enough to copy the largest object that a collector moves, a word at a time. */
#define MOST_STEPS 20000
#define MOST_INDIRECTIONS 1000

static bool complete(const struct pv_copy *copy)
{
	return copy->from && copy->slot;
}

/* Needs no symbols: the collector's next stores show both the old address and the slot. */
static struct pv_error *step_through(const struct pv_tracer *tracer, struct pv_thread *thread,
				     struct pv_copy *copy)
{
	struct pv_runtime *runtime = tracer->runtime;
	const struct pv_run run = {.direction = PV_FORWARD, .step_thread = thread->id};
	for (int i = 0; i < MOST_STEPS && !complete(copy); i++) {
		struct pv_store store = {0};
		struct pv_stop stop;
		PV_TRY(pv_next_store(runtime->target, &thread->regs, &store.address));
		if (store.address)
			PV_TRY(pv_target_word(runtime->target, store.address, &store.before));
		PV_TRY(tracer->timeline->ops->run(tracer->timeline, &run, &stop));
		if (stop.reason != PV_STOP_STEP)
			break;
		*thread = stop.thread;
		if (!store.address)
			continue;
		PV_TRY(pv_target_word(runtime->target, store.address, &store.after));
		runtime->ops->history->observe(runtime, thread, copy, &store);
	}
	return NULL;
}

/* The object that the copying routine will reach from this slot, if all goes as usual. */
static struct pv_error *likely_source(struct pv_runtime *runtime, pv_addr slot, pv_addr *source)
{
	struct pv_object object;
	PV_TRY(pv_target_word(runtime->target, slot, &object.indirectee));
	for (int i = 0; i < MOST_INDIRECTIONS && object.indirectee; i++) {
		*source = runtime->ops->history->untag(object.indirectee);
		if (!pv_succeeded(runtime->ops->object_at(runtime, *source, &object)))
			break;
	}
	return NULL;
}

/*
 * Goes back to the call of the copying routine, whose argument says which stores to expect. Then
 * goes forward to see them made, or to the next call if they are not.
 */
static struct pv_error *watch_through(const struct pv_tracer *tracer, struct pv_thread *thread,
				      struct pv_copy *copy)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_timeline *timeline = tracer->timeline;
	struct pv_probe probes[3];
	struct pv_run run = {.direction = PV_BACKWARD, .probes = probes, .probe_count = 1};
	struct pv_stop stop;
	enum pv_reg slot;
	pv_addr source = 0;
	if (!runtime->ops->history->copier(runtime, thread, &probes[0], &slot))
		return NULL;
	PV_TRY(timeline->ops->run(timeline, &run, &stop));
	if (stop.reason != PV_STOP_PROBE)
		return NULL;
	PV_TRY(likely_source(runtime, stop.thread.regs.r[slot], &source));
	probes[1] = pv_probe_word(PV_PROBE_CHANGE, stop.thread.regs.r[slot]);
	probes[2] = pv_probe_word(PV_PROBE_CHANGE, source);
	run = (struct pv_run){.direction = PV_FORWARD, .probes = probes, .probe_count = 3};
	while (source && !complete(copy)) {
		PV_TRY(timeline->ops->run(timeline, &run, &stop));
		if (stop.reason != PV_STOP_PROBE || probes[stop.probe].kind == PV_PROBE_CODE)
			break;
		struct pv_store store = {probes[stop.probe].address, stop.before, stop.after};
		runtime->ops->history->observe(runtime, &stop.thread, copy, &store);
		*thread = stop.thread;
	}
	return NULL;
}

/* If this cannot complete the copy, it puts everything back. */
static struct pv_error *try_watching(const struct pv_tracer *tracer, struct pv_thread *thread,
				     struct pv_copy *copy)
{
	struct pv_timeline *timeline = tracer->timeline;
	struct pv_thread later = *thread;
	struct pv_copy seen = *copy;
	struct pv_mark *mark;
	PV_TRY(timeline->ops->mark(timeline, &mark));
	struct pv_error *error = watch_through(tracer, &later, &seen);
	if (!error && complete(&seen)) {
		*thread = later;
		*copy = seen;
	} else if (!error) {
		error = timeline->ops->seek(timeline, mark);
	}
	timeline->ops->release(timeline, mark);
	return error;
}

struct pv_error *pv_examine_slide(const struct pv_tracer *tracer, struct pv_move *move)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_graph *graph;
	enum pv_phase phase;
	PV_TRY(runtime->ops->phase(runtime, &phase));
	if (phase != PV_PHASE_MUTATOR)
		return NULL;
	PV_TRY(pv_graph_create(runtime, tracer->progress, &graph));
	struct pv_error *error = pv_nearest_holder(graph, move->from, &move->kept_by);
	pv_graph_destroy(graph);
	return error;
}

struct pv_error *pv_examine_move(const struct pv_tracer *tracer, const struct pv_birth *birth,
				 struct pv_move *move)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_thread thread = birth->thread;
	struct pv_copy copy = {.to = birth->address, .header = birth->header};
	*move = (struct pv_move){.from = birth->slid_from, .to = copy.to, .thread = thread.id};
	PV_TRY(runtime->ops->collections(runtime, &move->gc));
	move->gc++;
	if (birth->slid_from)
		return pv_examine_slide(tracer, move);
	if (!tracer->timeline->cheap_steps && runtime->ops->history->copier)
		PV_TRY(try_watching(tracer, &thread, &copy));
	PV_TRY(step_through(tracer, &thread, &copy));
	if (!complete(&copy))
		return pv_error(
			PV_ERR_CANNOT_TELL,
			"The collector made the object at 0x%" PRIx64
			", but left no sign of where it came from. It may be a spare copy "
			"that a parallel collection threw away; trace a live object instead.",
			birth->address);
	move->from = copy.from;
	return runtime->ops->holder(runtime, &thread, copy.slot, &move->kept_by);
}
