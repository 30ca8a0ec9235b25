#include "analysis/birth.h"

#include <string.h>

#include "target/store.h"

struct pv_error *pv_expect_probe(const struct pv_stop *stop, pv_addr address)
{
	if (stop->reason == PV_STOP_PROBE)
		return NULL;
	return pv_error(PV_ERR_CANNOT_TELL,
			"The recording holds no store that made an object at 0x%" PRIx64
			". Check the address with `provenance inspect`.",
			address);
}

struct pv_error *pv_run_fenced(const struct pv_tracer *tracer, const struct pv_fence *fence,
			       struct pv_run run, struct pv_stop *stop)
{
	struct pv_probe probes[PV_MOST_LISTED_PROBES + 1];
	run.probes = memcpy(probes, run.probes, run.probe_count * sizeof(*probes));
	if (fence->compactor)
		probes[run.probe_count++] =
			(struct pv_probe){.kind = PV_PROBE_CODE, .address = fence->compactor};
	return tracer->timeline->ops->run(tracer->timeline, &run, stop);
}

void pv_shortcut_deinit(struct pv_timeline *timeline, struct pv_shortcut *shortcut)
{
	if (shortcut->mark)
		timeline->ops->release(timeline, shortcut->mark);
	shortcut->mark = NULL;
}

/* The first probe of a run. */
#define FENCE 0

struct opening {
	const struct pv_tracer *tracer;
	const struct pv_fence *fence;
	struct pv_shortcut passed, *shortcut;
};

static bool opens_fence(void *context, const struct pv_stop *hit)
{
	struct opening *opening = context;
	struct pv_timeline *timeline = opening->tracer->timeline;
	struct pv_runtime *runtime = opening->tracer->runtime;
	struct pv_shortcut *passed = &opening->passed;
	if (hit->probe != FENCE && !pv_at_compactor(opening->fence, hit)) {
		pv_shortcut_deinit(timeline, passed);
		if (pv_succeeded(runtime->ops->collections(runtime, &passed->collections)))
			pv_error_free(timeline->ops->mark(timeline, &passed->mark));
		return false;
	}
	if (hit->probe == FENCE && pv_fence_holds(opening->fence, hit->after))
		return false;
	if (opening->shortcut && passed->mark) {
		pv_shortcut_deinit(timeline, opening->shortcut);
		*opening->shortcut = *passed;
		passed->mark = NULL;
	}
	return true;
}

static struct pv_error *back_to_opening(const struct pv_tracer *tracer, pv_addr address,
					const struct pv_fence *fence, struct pv_shortcut *shortcut,
					struct pv_stop *stop)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct opening opening = {.tracer = tracer, .fence = fence, .shortcut = shortcut};
	struct pv_probe_list list = {
		1, {[FENCE] = pv_probe_word(PV_PROBE_CHANGE, fence->word)}, {0}};
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_START, &list));
	const struct pv_run run = {.direction = PV_BACKWARD,
				   .probes = list.probes,
				   .probe_count = list.count,
				   .accept = opens_fence,
				   .context = &opening,
				   .either_side = true};
	uint64_t collections;
	if (shortcut && shortcut->mark) {
		PV_TRY(runtime->ops->collections(runtime, &collections));
		if (collections == shortcut->collections)
			PV_TRY(tracer->timeline->ops->seek(tracer->timeline, shortcut->mark));
		pv_shortcut_deinit(tracer->timeline, shortcut);
	}
	struct pv_error *error = pv_run_fenced(tracer, fence, run, stop);
	pv_shortcut_deinit(tracer->timeline, &opening.passed);
	return error ? error : pv_expect_probe(stop, address);
}

static bool closes_fence(void *fence, const struct pv_stop *hit)
{
	return hit->probe != FENCE || !pv_fence_holds(fence, hit->before);
}

static struct pv_error *back_to_closing(const struct pv_tracer *tracer, pv_addr address,
					struct pv_fence *fence, struct pv_stop *stop)
{
	struct pv_probe probe = pv_probe_word(PV_PROBE_CHANGE, fence->word);
	struct pv_run run = {.direction = PV_BACKWARD,
			     .probes = &probe,
			     .probe_count = 1,
			     .accept = closes_fence,
			     .context = fence};
	PV_TRY(pv_run_fenced(tracer, fence, run, stop));
	return pv_expect_probe(stop, address);
}

/*
 * The way of an expert in GDB: watch the header, and go back until the collector is seen copying.
 * Otherwise this ends at the fence, which catches a store that changed nothing. While the fence
 * holds, any store to the header is a rewrite, so those are not even watched.
 */
static struct pv_error *watch_header_back(const struct pv_tracer *tracer, pv_addr address,
					  struct pv_fence *fence, struct pv_stop *stop, bool *found)
{
	struct pv_runtime *runtime = tracer->runtime;
	const struct pv_probe probes[] = {pv_probe_word(PV_PROBE_CHANGE, address),
					  pv_probe_word(PV_PROBE_CHANGE, fence->word)};
	const struct pv_run run = {
		.direction = PV_BACKWARD, .probes = probes, .probe_count = PV_COUNT(probes)};
	uint64_t value;
	PV_TRY(pv_target_word(runtime->target, fence->word, &value));
	if (pv_fence_holds(fence, value))
		PV_TRY(back_to_closing(tracer, address, fence, stop));
	while (!*found && !pv_at_compactor(fence, stop)) {
		struct pv_probe entry;
		enum pv_reg slot;
		PV_TRY(pv_run_fenced(tracer, fence, run, stop));
		PV_TRY(pv_expect_probe(stop, address));
		if (stop->probe != 0)
			break;
		*found = runtime->ops->history->copier(runtime, &stop->thread, &entry, &slot);
	}
	return NULL;
}

static struct pv_error *run_to_header(const struct pv_tracer *tracer, enum pv_direction direction,
				      pv_addr address, struct pv_stop *stop)
{
	struct pv_probe probe =
		pv_probe_word(PV_PROBE_ACCESS, address - tracer->runtime->header_offset);
	struct pv_run run = {.direction = direction, .probes = &probe, .probe_count = 1};
	PV_TRY(tracer->timeline->ops->run(tracer->timeline, &run, stop));
	return pv_expect_probe(stop, address);
}

/*
 * A hit that changed nothing may be the store. It may also be a vector instruction at work on the
 * object before: the CPU reports a read past its end, and even the masked-off part of a store.
 */
static struct pv_error *forward_to_store(const struct pv_tracer *tracer, pv_addr address,
					 struct pv_stop *stop, bool *past)
{
	for (;;) {
		pv_addr written;
		PV_TRY(run_to_header(tracer, PV_FORWARD, address, stop));
		*past = stop->before != stop->after;
		if (*past)
			return NULL;
		PV_TRY(run_to_header(tracer, PV_BACKWARD, address, stop));
		PV_TRY(pv_next_store(tracer->runtime->target, &stop->thread.regs, &written));
		if (written == address - tracer->runtime->header_offset)
			return NULL;
		PV_TRY(run_to_header(tracer, PV_FORWARD, address, stop));
	}
}

/* Goes back to the copy's store, or to the fence, or to a compaction that moved the object. */
static struct pv_error *search(const struct pv_tracer *tracer, struct pv_shortcut *shortcut,
			       struct pv_birth *birth, struct pv_stop *stop, bool *found)
{
	struct pv_runtime *runtime = tracer->runtime;
	pv_addr address = birth->address;
	struct pv_fence fence;
	PV_TRY(runtime->ops->history->fence(runtime, address, &fence));
	*found = fence.gates.count;
	if (*found)
		return pv_birth_by_gates(tracer, &fence, birth, stop);
	if (fence.closes_first)
		return back_to_closing(tracer, address, &fence, stop);
	while (!birth->slid_from) {
		pv_addr from;
		*stop = (struct pv_stop){.reason = PV_STOP_EDGE};
		PV_TRY(tracer->timeline->cheap_steps
			       ? back_to_opening(tracer, address, &fence, shortcut, stop)
			       : watch_header_back(tracer, address, &fence, stop, found));
		if (!pv_at_compactor(&fence, stop))
			break;
		/* An object that it leaves alone may have come in this same collection. */
		if (shortcut)
			pv_shortcut_deinit(tracer->timeline, shortcut);
		PV_TRY(runtime->ops->history->slid_from(runtime, address, &from));
		birth->slid_from = from == address ? 0 : from;
	}
	return NULL;
}

struct pv_error *pv_find_birth(const struct pv_tracer *tracer, pv_addr address,
			       struct pv_shortcut *shortcut, struct pv_birth *birth)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_stop stop = {0};
	bool found = false;
	*birth = (struct pv_birth){.address = address, .is_copy = true};
	PV_TRY(search(tracer, shortcut, birth, &stop, &found));
	if (!found && !birth->slid_from)
		PV_TRY(forward_to_store(tracer, address, &stop, &birth->past_store));
	birth->header = stop.after;
	birth->thread = stop.thread;
	if (birth->slid_from)
		return pv_target_word(runtime->target, birth->slid_from - runtime->header_offset,
				      &birth->header);
	return runtime->ops->history->is_copy(runtime, address, &birth->is_copy);
}

struct pv_error *pv_back_to_store(const struct pv_tracer *tracer, struct pv_birth *birth)
{
	struct pv_stop stop;
	if (!birth->past_store)
		return NULL;
	PV_TRY(run_to_header(tracer, PV_BACKWARD, birth->address, &stop));
	birth->thread = stop.thread;
	birth->past_store = false;
	return NULL;
}
