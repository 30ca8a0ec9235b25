/* The "gdb" timeline: GDB's own watchpoints, conditional breakpoints and reverse execution. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "bridge/debugger.h"
#include "replay/remote/remote.h"

/* A stop names its hits as the bits of a word. */
#define PROBE_LIMIT 64
#define DEBUG_REGISTERS 4

struct journey {
	struct pv_gdb_timeline *timeline;
	const struct pv_run *run;
	/* What each data probe held, and where the stepping thread was, when GDB was last resumed.
	 */
	uint64_t values[PROBE_LIMIT];
	struct pv_regs stepper;
};

static struct pv_error *add_probe(struct pv_bridge *bridge, const struct pv_probe *probe)
{
	char subject[64], condition[128] = "";
	const struct pv_condition *when = &probe->condition;
	/* A constant address makes `watch` act as `watch -l` does. */
	if (probe->kind == PV_PROBE_CODE)
		(void)snprintf(subject, sizeof(subject), "*0x%" PRIx64, probe->address);
	else
		(void)snprintf(subject, sizeof(subject), "*(char (*)[%u])0x%" PRIx64, probe->size,
			       probe->address);
	if (probe->kind == PV_PROBE_CODE && when->enabled)
		(void)snprintf(condition, sizeof(condition),
			       "(unsigned long)$%s - 0x%" PRIx64 "ul <= 0x%" PRIx64 "ul",
			       pv_reg_name(when->reg), when->low, when->high - when->low);
	return pv_bridge_result(bridge,
				bridge->debugger.add_probe(probe->kind, subject, condition));
}

/* Memory that is not mapped at this moment reads as 0. */
static uint64_t first_word(struct pv_target *target, const struct pv_probe *probe)
{
	uint64_t word = 0;
	if (probe->kind == PV_PROBE_CODE ||
	    !pv_succeeded(pv_target_read(target, probe->address, &word,
					 PV_MIN(probe->size, sizeof(word)))))
		return 0;
	return word;
}

static struct pv_error *note_departure(struct journey *journey)
{
	struct pv_target *target = journey->timeline->base.target;
	const struct pv_run *run = journey->run;
	for (size_t i = 0; i < run->probe_count; i++)
		journey->values[i] = first_word(target, &run->probes[i]);
	if (!run->step_thread)
		return NULL;
	const struct pv_thread *threads;
	size_t count;
	PV_TRY(target->ops->threads(target, &threads, &count));
	for (size_t i = 0; i < count; i++)
		if (threads[i].id == run->step_thread)
			journey->stepper = threads[i].regs;
	return NULL;
}

/* Data probes come first. */
static bool find_hit(const struct journey *journey, uint64_t hits, struct pv_stop *stop)
{
	const struct pv_run *run = journey->run;
	for (size_t turn = 0; turn < 2 * run->probe_count; turn++) {
		size_t i = turn % run->probe_count;
		bool is_code = run->probes[i].kind == PV_PROBE_CODE;
		if (!(hits >> i & 1) || is_code != (turn >= run->probe_count))
			continue;
		uint64_t now = first_word(journey->timeline->base.target, &run->probes[i]);
		struct pv_stop hit = {.reason = PV_STOP_PROBE, .probe = i, .thread = stop->thread};
		hit.before = run->direction == PV_FORWARD ? journey->values[i] : now;
		hit.after = run->direction == PV_FORWARD ? now : journey->values[i];
		if (!run->accept || run->accept(run->context, &hit)) {
			*stop = hit;
			return true;
		}
	}
	return false;
}

/*
 * Whether GDB's stop ends the run. rr marks the end of the recording with a made-up SIGKILL, and
 * the start with a stop that has no cause.
 */
static bool classify(const struct journey *journey, const struct pv_debugger_stop *event,
		     struct pv_stop *stop)
{
	const struct pv_run *run = journey->run;
	bool stepped = stop->thread.id == run->step_thread &&
		       memcmp(&stop->thread.regs, &journey->stepper, sizeof(journey->stepper)) != 0;
	if (event->signal == SIGKILL) {
		stop->reason = PV_STOP_EDGE;
		return run->direction == PV_FORWARD;
	}
	if (event->signal) {
		stop->reason = PV_STOP_SIGNAL;
		stop->signal = event->signal;
		return event->signal <= 64 && run->signals >> (event->signal - 1) & 1;
	}
	if (find_hit(journey, event->hits, stop))
		return true;
	stop->reason = stepped ? PV_STOP_STEP : PV_STOP_EDGE;
	return stepped || !event->hits;
}

/* A replay that failed also stops with no cause, and must not pass for one that reached its start.
 */
static struct pv_error *check_output(const char *output)
{
	const char *failure = output ? strstr(output, PV_REMOTE_FAILURE) : NULL;
	if (failure)
		return pv_error(PV_ERR_DIVERGED, "%.*s", (int)strcspn(failure, "\n"), failure);
	return NULL;
}

static struct pv_error *take_leg(struct journey *journey, struct pv_stop *stop, bool *arrived)
{
	struct pv_gdb_timeline *timeline = journey->timeline;
	struct pv_bridge *bridge = timeline->bridge;
	const struct pv_run *run = journey->run;
	*stop = (struct pv_stop){.reason = PV_STOP_EDGE};
	*arrived = true;
	if (timeline->at_end && run->direction == PV_FORWARD)
		return pv_target_thread(timeline->base.target, &stop->thread);

	PV_TRY(note_departure(journey));
	struct pv_debugger_run how = {run->direction == PV_BACKWARD, !timeline->returning,
				      run->step_thread, run->signals};
	struct pv_debugger_stop event = {0};
	timeline->base.target->epoch++;
	PV_TRY(pv_bridge_result(bridge, bridge->debugger.resume(&how, &event)));
	PV_TRY(check_output(event.output));
	timeline->at_end = event.signal == SIGKILL && run->direction == PV_FORWARD;
	PV_TRY(pv_target_thread(timeline->base.target, &stop->thread));
	if (event.interrupted && how.interruptible) {
		stop->reason = PV_STOP_INTERRUPTED;
		return run->interruptible ? NULL : pv_error(PV_ERR_CANCELLED, "Cancelled.");
	}
	if (run->direction == PV_FORWARD && !run->step_thread && !event.signal && !event.hits)
		return pv_error(PV_ERR_UNSUPPORTED,
				"The replay stopped for no cause, as rr does at an exec, which it "
				"cannot pass. Record the program that is run in the end, or start "
				"after the exec with `rr replay -g EVENT -x provenance.gdb`.");
	*arrived = classify(journey, &event, stop);
	return NULL;
}

static struct pv_error *run_gdb(struct pv_timeline *base, const struct pv_run *run,
				struct pv_stop *stop)
{
	struct journey journey = {.timeline = (struct pv_gdb_timeline *)base, .run = run};
	struct pv_bridge *bridge = journey.timeline->bridge;
	if (run->probe_count > PROBE_LIMIT)
		return pv_error(PV_ERR_UNSUPPORTED,
				"The gdb timeline takes at most %d probes. Use --timeline direct.",
				PROBE_LIMIT);
	struct pv_error *error = NULL;
	for (size_t i = 0; i < run->probe_count && !error; i++)
		error = add_probe(bridge, &run->probes[i]);
	for (bool arrived = false; !arrived && !error;)
		error = take_leg(&journey, stop, &arrived);
	struct pv_error *left_set = pv_bridge_result(bridge, bridge->debugger.clear_probes());
	if (error)
		pv_error_free(left_set);
	return error ? error : left_set;
}

void pv_gdb_timeline_init(struct pv_gdb_timeline *timeline, struct pv_bridge *bridge)
{
	static const struct pv_timeline_ops ops = {.run = run_gdb,
						   .mark = pv_gdb_mark,
						   .seek = pv_gdb_seek,
						   .release = pv_gdb_release};
	*timeline = (struct pv_gdb_timeline){.base = {.ops = &ops,
						      .name = "gdb",
						      .target = &bridge->target.base,
						      .watch_words = DEBUG_REGISTERS},
					     .bridge = bridge};
}
