#include "session/survey.h"

#include <signal.h>

#define SIGNAL_BIT(signal) (UINT64_C(1) << (((signal)-1) & 63))
/* Those that ask a program to end, which it may do in its own way. */
#define REQUESTS_TO_END                                                                            \
	(SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT))

/* Each of rr's marks is a process, so there they thin out as a heap keeps growing. */
#define MARK_GAP 8

/* The meaning of a limit's probe follows those of the milestones. */
#define EXTERNAL_SOURCE PV_MILESTONE_COUNT
#define FIRST_LIMIT (EXTERNAL_SOURCE + 1)

/* About a second's worth of stops, on the built-in replayer and through GDB. */
#define MOST_EXTERNAL_HITS 50000
#define MOST_SLOW_EXTERNAL_HITS 500

/* What a sweep has freed was garbage in the heaps before it, too. */
static void discount_swept(struct pv_survey *survey, const struct pv_collection *last)
{
	uint64_t *ends = survey->sweep_ends;
	for (size_t i = survey->candidates.count; i--;) {
		struct pv_candidate *entry = &survey->candidates.items[i];
		if (entry->gc <= ends[last->sweep_lag > 1])
			break;
		entry->bound = PV_MIN(entry->bound,
				      entry->figure - PV_MIN(entry->figure, last->swept_bytes));
	}
	ends[1] = ends[0];
	ends[0] = last->number;
}

static struct pv_error *add_candidate(struct pv_survey *survey)
{
	struct pv_collection last;
	PV_TRY(pv_note_collection(survey->session, survey->collection_start_ns, false, &last));
	if (last.number <= survey->last_gc)
		return NULL;
	survey->reached.allocated_bytes += last.allocated_bytes;
	survey->cycle += last.is_full || last.frees_old ||
			 (last.is_estimate && last.live_bytes < survey->last_figure);
	survey->last_gc = last.number;
	survey->last_figure = last.live_bytes;
	if (last.sweep_lag)
		discount_swept(survey, &last);
	last.live_bytes -= PV_MIN(last.live_bytes, last.overhead_bytes);
	last.live_bytes += survey->external.bytes;
	last.is_full &= !survey->external.bytes;
	if (survey->candidates.count && last.live_bytes <= survey->best)
		return NULL;
	if (last.is_full)
		survey->best = last.live_bytes;
	struct pv_candidate entry = {.gc = last.number,
				     .cycle = survey->cycle,
				     .figure = last.live_bytes + last.swept_bytes,
				     .young = last.young_bytes,
				     .bound = last.live_bytes,
				     .in_heap = survey->last_figure,
				     .settled = last.is_full,
				     .is_rough = last.overhead_bytes};
	if (!pv_vec_push(&survey->candidates, entry))
		return pv_error_no_memory();
	size_t count = survey->candidates.count;
	if (!survey->timeline->cheap_steps && count < survey->next_marked)
		return NULL;
	survey->next_marked = count + MARK_GAP + count / MARK_GAP;
	return survey->timeline->ops->mark(survey->timeline,
					   &survey->candidates.items[count - 1].mark);
}

static struct pv_error *add_blow(struct pv_survey *survey, int signal, const struct pv_limit *limit)
{
	struct pv_blow blow = {.at = survey->reached, .signal = signal, .limit = limit};
	PV_TRY(survey->timeline->ops->mark(survey->timeline, &blow.mark));
	if (pv_vec_push(&survey->blows, blow))
		return NULL;
	survey->timeline->ops->release(survey->timeline, blow.mark);
	return pv_error_no_memory();
}

/* SIGKILL is never seen to arrive, and a runtime that is refused memory exits on the spot. */
static struct pv_error *add_sudden_end(struct pv_survey *survey)
{
	struct pv_run_ending ending = pv_session_ending(survey->session);
	if (ending.how == PV_ENDING_SIGNAL)
		return add_blow(survey, ending.status, NULL);
	for (size_t i = 0; ending.how == PV_ENDING_EXIT && i < survey->limit_count; i++)
		if (survey->limits[i].is_memory && survey->limits[i].exit_status == ending.status)
			return add_blow(survey, 0, &survey->limits[i]);
	return NULL;
}

/* Its probe is the last, and is dropped if it is hit too often. */
static void add_external(struct pv_survey *survey, const struct pv_stop *stop, struct pv_run *run)
{
	survey->external.bytes +=
		PV_MIN(stop->thread.regs.r[survey->external.size], PV_LARGEST_HEAP);
	if (++survey->external.hits <
	    (survey->timeline->cheap_steps ? MOST_EXTERNAL_HITS : MOST_SLOW_EXTERNAL_HITS))
		return;
	survey->external.uncounted_from = survey->last_gc + 1;
	run->probe_count--;
}

static struct pv_error *follow(struct pv_survey *survey, struct pv_run *run,
			       const unsigned *meanings)
{
	for (;;) {
		struct pv_stop stop;
		PV_TRY(survey->timeline->ops->run(survey->timeline, run, &stop));
		PV_TRY(pv_session_time(survey->session, &survey->reached.time_ns));
		unsigned meaning =
			stop.reason == PV_STOP_PROBE ? meanings[stop.probe] : FIRST_LIMIT;
		survey->shuts_down = meaning == PV_MILESTONE_SHUTDOWN;
		if (survey->shuts_down)
			return NULL;
		if (stop.reason == PV_STOP_SIGNAL)
			PV_TRY(add_blow(survey, stop.signal, NULL));
		else if (stop.reason != PV_STOP_PROBE)
			return add_sudden_end(survey);
		else if (meaning == PV_MILESTONE_COLLECTION_START)
			survey->collection_start_ns = (int64_t)survey->reached.time_ns;
		else if (meaning == PV_MILESTONE_COLLECTION_END)
			PV_TRY(add_candidate(survey));
		else if (meaning == EXTERNAL_SOURCE)
			add_external(survey, &stop, run);
		else
			PV_TRY(add_blow(survey, 0, &survey->limits[meaning - FIRST_LIMIT]));
	}
}

struct pv_error *pv_survey_take(struct pv_session *session, struct pv_survey *survey)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_run_ending ending = pv_session_ending(session);
	struct pv_probe_list list = {0};
	struct pv_runtime *runtime;
	*survey = (struct pv_survey){
		.session = session, .timeline = timeline, .collection_start_ns = -1};
	PV_TRY(pv_seek_runtime(session, &runtime));
	PV_TRY(pv_life_milestones(runtime, &list));
	survey->limit_count = runtime->ops->limits(
		runtime, ending.how == PV_ENDING_EXIT ? ending.status : 0, survey->limits);
	for (size_t i = 0; i < survey->limit_count; i++)
		pv_probe_list_add(&list, survey->limits[i].probe, FIRST_LIMIT + (unsigned)i);
	struct pv_probe source;
	if (runtime->ops->external_source &&
	    runtime->ops->external_source(runtime, &source, &survey->external.size))
		pv_probe_list_add(&list, source, EXTERNAL_SOURCE);
	struct pv_run run = {
		.probes = list.probes, .probe_count = list.count, .signals = REQUESTS_TO_END};
	if (ending.how == PV_ENDING_SIGNAL)
		run.signals |= SIGNAL_BIT(ending.status);
	PV_TRY(follow(survey, &run, list.meanings));
	return session->surveyed ? NULL : timeline->ops->mark(timeline, &session->surveyed);
}

void pv_survey_deinit(struct pv_survey *survey)
{
	pv_vec_each(entry, &survey->candidates)
		if (entry->mark)
			survey->timeline->ops->release(survey->timeline, entry->mark);
	pv_vec_each(blow, &survey->blows)
		survey->timeline->ops->release(survey->timeline, blow->mark);
	pv_vec_deinit(&survey->candidates);
	pv_vec_deinit(&survey->blows);
}
