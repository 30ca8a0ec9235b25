/* Takes a recording to a MOMENT. */
#include <string.h>

#include "runtime/history.h"
#include "session/survey.h"

#define HEAP_IS_GONE "The heap is gone by `end`. It is last whole at `exit`."

bool pv_loader_probe(struct pv_symbols *symbols, struct pv_probe *probe)
{
	struct pv_symbol hook;
	if (!pv_symbols_find(symbols, "_dl_debug_state", &hook))
		return false;
	*probe = (struct pv_probe){.kind = PV_PROBE_CODE, .address = hook.address};
	return true;
}

void pv_session_only_sweep(struct pv_session *session)
{
	session->only_sweeps = true;
}

/* Blame through a lazy object does go back in time. */
bool pv_session_may_sweep(struct pv_session *session)
{
	struct pv_runtime *runtime;
	return session->only_sweeps && pv_succeeded(pv_session_runtime(session, &runtime)) &&
	       !runtime->ops->history->lazy_code;
}

/* With no probe, to the end. */
static struct pv_error *run_to(struct pv_session *session, const struct pv_probe *probes,
			       size_t count, bool *reached)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_run run = {
		.probes = probes, .probe_count = count, .is_sweep = pv_session_may_sweep(session)};
	struct pv_stop stop;
	PV_TRY(timeline->ops->run(timeline, &run, &stop));
	*reached = stop.reason == PV_STOP_PROBE;
	return NULL;
}

struct pv_error *pv_seek_runtime(struct pv_session *session, struct pv_runtime **runtime)
{
	for (bool more = true;;) {
		struct pv_probe loader;
		struct pv_error *error = pv_session_runtime(session, runtime);
		bool may_load = error && (error->code == PV_ERR_NO_RUNTIME ||
					  error->code == PV_ERR_HEAP_UNAVAILABLE);
		if (!may_load || !more || !pv_loader_probe(session->symbols, &loader))
			return error;
		pv_error_free(error);
		PV_TRY(run_to(session, &loader, 1, &more));
	}
}

struct counting {
	struct pv_runtime *runtime;
	uint64_t wanted, seen;
	struct pv_error *error;
};

static bool is_wanted_collection(void *context, const struct pv_stop *hit)
{
	struct counting *counting = context;
	if (!counting->error)
		counting->error =
			counting->runtime->ops->collections(counting->runtime, &counting->seen);
	return counting->error || counting->seen >= counting->wanted;
}

struct pv_error *pv_run_to_collection(struct pv_session *session, uint64_t number)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct counting counting = {.wanted = number};
	struct pv_probe_list ends = {0};
	struct pv_stop stop;
	PV_TRY(pv_seek_runtime(session, &counting.runtime));
	PV_TRY(counting.runtime->ops->milestone(counting.runtime, PV_MILESTONE_COLLECTION_END,
						&ends));
	struct pv_run run = {.probes = ends.probes,
			     .probe_count = ends.count,
			     .is_sweep = pv_session_may_sweep(session),
			     .accept = is_wanted_collection,
			     .context = &counting};
	struct pv_error *error = timeline->ops->run(timeline, &run, &stop);
	if (error)
		pv_error_free(counting.error);
	PV_TRY(error ? error : counting.error);
	if (stop.reason != PV_STOP_PROBE)
		return pv_error(PV_ERR_NO_MOMENT,
				"There is no gc:%" PRIu64 ": the recording has %" PRIu64
				" collection%s. Choose an earlier one, or `exit`.",
				number, counting.seen, counting.seen == 1 ? "" : "s");
	if (counting.seen != counting.wanted)
		return pv_error(PV_ERR_NO_MOMENT,
				"The end of collection %" PRIu64
				" cannot be told. The next that can is gc:%" PRIu64 ".",
				number, counting.seen);
	return NULL;
}

static struct pv_error *seek_collection(struct pv_session *session, const char *text,
					struct pv_session_moment *moment)
{
	uint64_t number = pv_parse_ordinal(text);
	if (!number)
		return pv_error(PV_ERR_USAGE, "gc:%s is no moment. Collections count from gc:1.",
				text);
	moment->gc = (int64_t)number;
	return pv_run_to_collection(session, number);
}

static struct pv_error *seek_exit(struct pv_session *session)
{
	struct pv_runtime *runtime;
	struct pv_probe_list shutdown = {0};
	bool reached;
	PV_TRY(pv_seek_runtime(session, &runtime));
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_SHUTDOWN, &shutdown));
	PV_TRY(run_to(session, shutdown.probes, shutdown.count, &reached));
	if (reached)
		return NULL;
	return pv_error(PV_ERR_NO_MOMENT,
			"There is no `exit`: the recording ends before the runtime "
			"shuts down. Use `end` for its last event.");
}

static struct pv_error *seek_end(struct pv_session *session)
{
	struct pv_runtime *runtime;
	enum pv_phase phase;
	bool reached;
	PV_TRY(run_to(session, NULL, 0, &reached));
	if (pv_succeeded(pv_session_runtime(session, &runtime)) &&
	    pv_succeeded(runtime->ops->phase(runtime, &phase)) && phase == PV_PHASE_FINISHED)
		pv_session_warn(session, HEAP_IS_GONE);
	return NULL;
}

void pv_session_need_no_heap(struct pv_session *session)
{
	if (session->warnings.data && !strcmp(session->warnings.data, HEAP_IS_GONE "\n"))
		pv_text_deinit(&session->warnings);
}

static struct pv_error *seek_default(struct pv_survey *survey, struct pv_session_moment *moment)
{
	if (pv_survey_has_stop(survey))
		return pv_seek_stop(survey, moment);
	PV_TRY(pv_seek_peak(survey, moment));
	return moment->gc < 0 ? pv_seek_fullest(survey->session, moment) : NULL;
}

static struct pv_error *seek_surveyed(struct pv_session *session, bool is_default,
				      struct pv_session_moment *moment)
{
	struct pv_survey survey;
	struct pv_error *error = pv_survey_take(session, &survey);
	if (!error && is_default)
		error = seek_default(&survey, moment);
	else if (!error)
		error = strcmp(moment->name, "stop") ? pv_seek_peak(&survey, moment)
						     : pv_seek_stop(&survey, moment);
	pv_survey_deinit(&survey);
	return error;
}

static struct pv_error *seek_named(struct pv_session *session, struct pv_session_moment *moment)
{
	const char *name = moment->name;
	if (!strncmp(name, "break:", 6))
		return pv_seek_break(session, name + 6);
	if (!strncmp(name, "gc:", 3))
		return seek_collection(session, name + 3, moment);
	if (!strcmp(name, "peak") || !strcmp(name, "stop"))
		return seek_surveyed(session, false, moment);
	if (!strcmp(name, "exit"))
		return seek_exit(session);
	if (!strcmp(name, "end"))
		return seek_end(session);
	return pv_error(
		PV_ERR_USAGE,
		"\"%s\" is no moment. Use stop, peak, gc:N, break:NAME[:N], break:FILE:LINE[:N], "
		"exit or end.",
		name);
}

static struct pv_error *search(struct pv_session *session, const char *moment,
			       struct pv_session_moment *found)
{
	struct pv_timeline *timeline = session->host.timeline;
	bool was_quiet = !session->warnings.length;
	if (timeline->target->epoch != session->start_epoch)
		PV_TRY(timeline->ops->seek(timeline, session->start));
	PV_TRY(moment ? seek_named(session, found) : seek_surveyed(session, true, found));
	if (!was_quiet)
		return NULL;
	pv_remember_moment(session, moment, found);
	if (!moment && (found->gc >= 0 || *found->cause))
		pv_remember_moment(session, found->name, found);
	return NULL;
}

struct pv_error *pv_session_seek(struct pv_session *session, const char *moment)
{
	struct pv_timeline *timeline;
	PV_TRY(pv_session_timeline(session, &timeline));
	if (!session->start)
		return pv_error(PV_ERR_USAGE,
				"In GDB a query is about the present stop. Start at a "
				"moment with `provenance replay DIR --at MOMENT`.");
	char *name = strdup(moment ? moment : "peak");
	if (!name)
		return pv_error_no_memory();
	free(session->moment_name);
	session->moment_name = name;
	session->moment.name = NULL;
	struct pv_session_moment found = {.name = name, .gc = -1, .live_bytes = -1};
	bool recalled;
	PV_TRY(pv_recall_moment(session, moment, &found, &recalled));
	if (!recalled)
		PV_TRY(search(session, moment, &found));
	session->moment = found;
	session->moment_epoch = timeline->target->epoch;
	return NULL;
}
