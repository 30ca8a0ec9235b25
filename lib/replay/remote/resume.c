/* The packets that run the program, in either direction, and the stops that answer them. */
#include <signal.h>

#include "replay/remote/server.h"
#include "replay/remote/signals.h"

struct resumption {
	struct pv_remote *remote;
	enum pv_direction direction;
	int64_t step_thread;
	/* If not 0, GDB takes the others to be held. They run as recorded, but never stop. */
	int64_t only_thread;
};

/* `id` may be 0, or a thread that does not exist here, for the timeline's current one. */
static void report(struct pv_remote *remote, int64_t id, int signal, struct pv_text *reply)
{
	const struct pv_thread *thread = pv_remote_thread(remote, id);
	if (!thread)
		thread = pv_remote_thread(remote, 0);
	remote->read_thread = remote->step_thread = thread ? thread->id : id;
	pv_text_printf(reply, "T%02xthread:", pv_signal_to_gdb(signal));
	pv_remote_thread_id(remote, remote->read_thread, reply);
	pv_text_printf(reply, ";");
}

/* Only while GDB is waiting for a stop. */
PV_PRINTF(2, 3) static void tell_user(struct pv_remote *remote, const char *format, ...)
{
	struct pv_text message = {0}, packet = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&message, format, args);
	va_end(args);
	pv_text_printf(&packet, "O");
	pv_packet_hex(&packet, message.data, message.length);
	pv_link_send(&remote->link, &packet);
	pv_text_deinit(&message);
	pv_text_deinit(&packet);
}

/* As rr does, stop with a made-up SIGKILL first, so that the user can still go back. */
static void report_end(struct pv_remote *remote, int64_t thread, struct pv_text *reply)
{
	const struct pv_recording_info *info = pv_replay_info(remote->timeline);
	if (info->ending == PV_ENDING_EXIT)
		tell_user(remote, "The recording ends here, with exit status %d.\n", info->status);
	else if (info->ending == PV_ENDING_SIGNAL)
		tell_user(remote, "The recording ends here, with death by signal %d.\n",
			  info->status);
	else
		tell_user(remote, "The recording ends here, before the program did. %s\n",
			  info->why_cut_short ? info->why_cut_short : "");
	remote->at_end = true;
	report(remote, thread, SIGKILL, reply);
}

static void report_exit(struct pv_remote *remote, struct pv_text *reply)
{
	const struct pv_recording_info *info = pv_replay_info(remote->timeline);
	int signal = info->ending == PV_ENDING_SIGNAL ? info->status : SIGKILL;
	if (info->ending == PV_ENDING_EXIT)
		pv_text_printf(reply, "W%02x", (unsigned)info->status & 0xff);
	else
		pv_text_printf(reply, "X%02x", pv_signal_to_gdb(signal));
	pv_text_printf(reply, ";process:%" PRIx32, (uint32_t)info->pid);
	remote->gone = true;
}

static void report_hit(struct pv_remote *remote, const struct pv_stop *stop, struct pv_text *reply)
{
	const struct pv_breakpoint *hit = &remote->breakpoints.items[stop->probe];
	report(remote, stop->thread.id, SIGTRAP, reply);
	if (hit->probe.kind == PV_PROBE_CODE)
		pv_text_printf(reply, "%s:;",
			       hit->type == PV_BREAK_SOFTWARE ? "swbreak" : "hwbreak");
	else
		pv_text_printf(reply, "%s:%" PRIx64 ";",
			       hit->type == PV_WATCH_WRITE ? "watch" : "awatch",
			       hit->probe.address);
}

static void report_stop(const struct resumption *how, const struct pv_stop *stop,
			struct pv_text *reply)
{
	struct pv_remote *remote = how->remote;
	if (stop->reason == PV_STOP_PROBE)
		report_hit(remote, stop, reply);
	else if (stop->reason == PV_STOP_STEP)
		report(remote, how->step_thread, SIGTRAP, reply);
	else if (stop->reason == PV_STOP_SIGNAL)
		report(remote, stop->thread.id, stop->signal, reply);
	else if (stop->reason == PV_STOP_EDGE && how->direction == PV_FORWARD)
		report_end(remote, how->only_thread, reply);
	else
		report(remote, how->only_thread, 0, reply);
	if (stop->reason == PV_STOP_INTERRUPTED)
		remote->link.interrupted = false;
}

static bool may_stop(const struct resumption *how, int64_t thread)
{
	return !how->only_thread || thread == how->only_thread ||
	       !pv_remote_thread(how->remote, how->only_thread);
}

static bool accept_hit(void *context, const struct pv_stop *hit)
{
	const struct resumption *how = context;
	return may_stop(how, hit->thread.id) && pv_remote_condition_holds(how->remote, hit);
}

/*
 * Told of a signal during a step, GDB runs on to where its handler returns. That is what the user
 * wants going forward, and would lose the place going backward.
 */
static uint64_t signals_to_report(const struct resumption *how)
{
	if (!how->step_thread)
		return ~how->remote->passed_signals;
	return how->direction == PV_FORWARD ? UINT64_MAX : 0;
}

static struct pv_error *run_to_stop(struct resumption *how, struct pv_stop *stop)
{
	struct pv_remote *remote = how->remote;
	PV_VEC(struct pv_probe) probes = {0};
	struct pv_error *error = NULL;
	pv_vec_each(breakpoint, &remote->breakpoints)
		if (!error && !pv_vec_push(&probes, breakpoint->probe))
			error = pv_error_no_memory();
	struct pv_run run = {.direction = how->direction,
			     .probes = probes.items,
			     .probe_count = probes.count,
			     .accept = accept_hit,
			     .context = how,
			     .step_thread = how->step_thread,
			     .signals = signals_to_report(how),
			     .interruptible = true};
	remote->running = true;
	while (!error) {
		error = remote->timeline->ops->run(remote->timeline, &run, stop);
		if (!error && (stop->reason != PV_STOP_SIGNAL || may_stop(how, stop->thread.id)))
			break;
	}
	remote->running = false;
	pv_vec_deinit(&probes);
	return error;
}

static void report_failure(struct pv_remote *remote, struct pv_error *error, struct pv_mark *origin,
			   struct pv_text *reply)
{
	bool back = !origin || pv_succeeded(remote->timeline->ops->seek(remote->timeline, origin));
	tell_user(remote, PV_REMOTE_FAILURE "%s\n%s\n", error->message,
		  back ? "The program is back where it last stopped."
		       : "It cannot go back either. Start again with `run`.");
	pv_error_free(error);
	if (back) {
		report(remote, remote->step_thread, 0, reply);
	} else {
		pv_text_printf(reply, "X%02x", pv_signal_to_gdb(SIGKILL));
		remote->gone = true;
	}
}

static void resume(struct resumption *how, struct pv_text *reply)
{
	struct pv_remote *remote = how->remote;
	struct pv_timeline *timeline = remote->timeline;
	bool was_at_end = remote->at_end;
	remote->at_end = false;
	/* A Ctrl-C that crossed the last stop still counts: GDB may be in a long `next`. */
	if (remote->restarted || remote->link.interrupted) {
		report(remote, remote->restarted ? 0 : remote->step_thread, 0, reply);
		remote->restarted = remote->link.interrupted = false;
		return;
	}
	if (remote->gone || (was_at_end && how->direction == PV_FORWARD)) {
		report_exit(remote, reply);
		return;
	}
	struct pv_mark *origin = NULL;
	struct pv_stop stop;
	struct pv_error *error = timeline->ops->mark(timeline, &origin);
	if (error) {
		report_failure(remote, error, NULL, reply);
		return;
	}
	error = run_to_stop(how, &stop);
	if (error)
		report_failure(remote, error, origin, reply);
	else
		report_stop(how, &stop, reply);
	timeline->ops->release(timeline, origin);
}

/* "ACTION[:THREAD]", between semicolons. Signals come as recorded, whatever GDB says to pass. */
static bool scan_actions(const char *args, struct resumption *how)
{
	size_t actions = 0;
	int64_t thread;
	do {
		uint64_t signal;
		bool steps = *args == 's' || *args == 'S';
		if (!pv_scan_literal(&args, steps ? "s" : "c") &&
		    !(pv_scan_literal(&args, steps ? "S" : "C") && pv_scan_number(&args, &signal)))
			return false;
		thread = 0;
		if (pv_scan_literal(&args, ":") && !pv_scan_thread(&args, &thread))
			return false;
		if (steps && !how->step_thread)
			how->step_thread = thread ? thread : how->remote->step_thread;
		actions++;
	} while (pv_scan_literal(&args, ";"));
	how->only_thread = actions == 1 ? thread : 0;
	return !*args;
}

void pv_remote_resume(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	struct resumption how = {.remote = remote, .direction = PV_FORWARD};
	if (scan_actions(args, &how))
		resume(&how, reply);
	else
		pv_remote_reply_ok(reply, false);
}

/* The packets that name no thread. */
static void resume_plainly(struct pv_remote *remote, enum pv_direction direction, bool steps,
			   struct pv_text *reply)
{
	struct resumption how = {remote, direction, steps ? remote->step_thread : 0,
				 remote->step_alone ? remote->step_thread : 0};
	resume(&how, reply);
}

void pv_remote_continue(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	resume_plainly(remote, PV_FORWARD, false, reply);
}

void pv_remote_step(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	resume_plainly(remote, PV_FORWARD, true, reply);
}

void pv_remote_continue_back(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	resume_plainly(remote, PV_BACKWARD, false, reply);
}

void pv_remote_step_back(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	resume_plainly(remote, PV_BACKWARD, true, reply);
}

void pv_remote_pass_signals(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	remote->passed_signals = 0;
	for (uint64_t number; pv_scan_number(&args, &number); pv_scan_literal(&args, ";")) {
		int signal = pv_signal_from_gdb(number);
		if (signal)
			remote->passed_signals |= (uint64_t)1 << (signal - 1);
	}
	pv_remote_reply_ok(reply, !*args);
}

void pv_remote_stop_reason(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	if (remote->gone)
		report_exit(remote, reply);
	else
		report(remote, 0, 0, reply);
}
