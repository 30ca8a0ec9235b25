/* The index of a recording's collections, and the totals that come from it. */
#include "session/history.h"

#include <string.h>

#include "analysis/graph.h"
#include "replay/play/replay.h"
#include "runtime/turnover.h"
#include "session/cache.h"
#include "session/survey.h"
#include "symbols/sorted.h"

#define ROWS_BLOB "collections"
#define TOTALS_BLOB "totals"

static void work_out_amounts(const pv_collection_vec *history, struct pv_collection *last)
{
	size_t earlier = pv_vec_count_up_to(history, last->number - 1);
	const struct pv_collection *before =
		earlier ? &history->items[earlier - 1] : &(const struct pv_collection){0};
	if (!last->allocated_so_far)
		return;
	last->allocated_so_far = PV_MAX(last->allocated_so_far, before->allocated_so_far);
	last->allocated_bytes = last->allocated_so_far - before->allocated_so_far;
	if (!last->copied_so_far && last->copied_bytes)
		return;
	last->copied_so_far = PV_MAX(last->copied_so_far, before->copied_so_far);
	last->copied_bytes = last->copied_so_far - before->copied_so_far;
}

struct pv_error *pv_note_collection(struct pv_session *session, int64_t start_ns, bool at_shutdown,
				    struct pv_collection *last)
{
	struct pv_runtime *runtime;
	pv_collection_vec *history = &session->history;
	uint64_t end_ns;
	/* An object's size may be known only to a library that has been loaded since. */
	if (session->runtime->ops->turnover->sizes_vary)
		PV_TRY(pv_session_runtime(session, &runtime));
	runtime = session->runtime;
	PV_TRY(runtime->ops->last_collection(runtime, last));
	PV_TRY(pv_session_time(session, &end_ns));
	last->at_shutdown = at_shutdown;
	if (last->elapsed_ns < 0 && last->is_between_calls && start_ns >= 0 &&
	    pv_session_has_moments(session)) {
		last->end_ns = (int64_t)end_ns;
		last->elapsed_ns = last->end_ns - start_ns;
	}
	work_out_amounts(history, last);
	if (!last->number ||
	    (history->count && history->items[history->count - 1].number >= last->number))
		return NULL;
	return pv_vec_push(history, *last) ? NULL : pv_error_no_memory();
}

/* A runtime may free its counters as it shuts down, and then the earlier ones stand. */
static struct pv_error *note_totals(struct pv_session *session)
{
	struct pv_totals totals;
	PV_TRY(session->runtime->ops->totals(session->runtime, &totals));
	if (totals.allocated_bytes >= session->run_totals.runtime.allocated_bytes)
		session->run_totals.runtime = totals;
	return NULL;
}

static struct pv_error *note_ending(struct pv_session *session)
{
	const struct pv_recording_info *info =
		pv_session_has_moments(session) ? pv_replay_info(session->host.timeline) : NULL;
	struct pv_times *process = &session->run_totals.process;
	uint64_t end_ns;
	PV_TRY(note_totals(session));
	PV_TRY(pv_session_time(session, &end_ns));
	*process = PV_NO_TIMES;
	if (info && (info->user_ns || info->system_ns))
		*process = (struct pv_times){(int64_t)info->user_ns, (int64_t)info->system_ns,
					     (int64_t)(info->user_ns + info->system_ns), 0};
	process->elapsed_ns = (int64_t)end_ns;
	return NULL;
}

struct pv_error *pv_life_milestones(struct pv_runtime *runtime, struct pv_probe_list *probes)
{
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_END, probes));
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_START, probes));
	return runtime->ops->milestone(runtime, PV_MILESTONE_SHUTDOWN, probes);
}

/* Carries on from where a survey ended, if there has been one. That is at the shutdown, or after.
 */
static struct pv_error *finish_history(struct pv_session *session, void *unused)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_runtime *runtime;
	struct pv_probe_list list = {0};
	bool shutting_down = session->surveyed;
	int64_t start_ns = -1;
	PV_TRY(pv_session_runtime(session, &runtime));
	PV_TRY(pv_life_milestones(runtime, &list));
	const struct pv_run run = {.probes = list.probes, .probe_count = list.count};
	PV_TRY(timeline->ops->seek(timeline,
				   session->surveyed ? session->surveyed : session->start));
	if (shutting_down)
		PV_TRY(note_totals(session));
	for (;;) {
		struct pv_collection last;
		struct pv_stop stop;
		uint64_t now_ns;
		PV_TRY(timeline->ops->run(timeline, &run, &stop));
		if (stop.reason != PV_STOP_PROBE)
			return note_ending(session);
		PV_TRY(pv_session_time(session, &now_ns));
		unsigned milestone = list.meanings[stop.probe];
		if (milestone == PV_MILESTONE_COLLECTION_END)
			PV_TRY(pv_note_collection(session, start_ns, shutting_down, &last));
		start_ns = milestone == PV_MILESTONE_COLLECTION_START ? (int64_t)now_ns : -1;
		shutting_down |= milestone == PV_MILESTONE_SHUTDOWN;
		if (milestone == PV_MILESTONE_SHUTDOWN)
			PV_TRY(note_totals(session));
	}
}

static struct pv_error *and_come_back(struct pv_session *session,
				      struct pv_error *(*travel)(struct pv_session *, void *),
				      void *context)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_mark *here;
	PV_TRY(timeline->ops->mark(timeline, &here));
	struct pv_error *error = travel(session, context);
	struct pv_error *lost = timeline->ops->seek(timeline, here);
	timeline->ops->release(timeline, here);
	if (error)
		pv_error_free(lost);
	return error ? error : lost;
}

static bool recall_history(struct pv_session *session)
{
	struct pv_text totals = {0}, rows = {0};
	bool found = pv_cache_load(session, TOTALS_BLOB, &totals) &&
		     totals.length == sizeof(session->run_totals) &&
		     pv_cache_load(session, ROWS_BLOB, &rows);
	if (found) {
		size_t count = rows.length / sizeof(struct pv_collection);
		size_t *generations = &session->run_totals.runtime.generation_count;
		memcpy(&session->run_totals, totals.data, totals.length);
		*generations = PV_MIN(*generations, PV_MAX_GENERATIONS);
		pv_vec_deinit(&session->history);
		session->history =
			(pv_collection_vec){(struct pv_collection *)rows.data, count, count};
	}
	pv_text_deinit(&totals);
	return found;
}

struct pv_error *pv_session_history(struct pv_session *session, const pv_collection_vec **history)
{
	*history = session->start ? &session->history : NULL;
	if (!*history || session->has_history)
		return NULL;
	if (!recall_history(session)) {
		PV_TRY(and_come_back(session, finish_history, NULL));
		pv_cache_store(session, ROWS_BLOB, session->history.items,
			       session->history.count * sizeof(struct pv_collection));
		pv_cache_store(session, TOTALS_BLOB, &session->run_totals,
			       sizeof(session->run_totals));
	}
	session->has_history = true;
	return NULL;
}

static void add_time(int64_t *sum, int64_t ns)
{
	*sum = *sum < 0 || ns < 0 ? -1 : *sum + ns;
}

/* `end_ns` is where the totals end on the recorder's clock, or -1 for at the last collection. */
static void add_up(const pv_collection_vec *history, int64_t end_ns, struct pv_totals *totals)
{
	int64_t paused_ns = 0, last_end_ns = 0;
	memset(totals->generations, 0, sizeof(totals->generations));
	pv_vec_each(row, history) {
		if (row->number > totals->collections)
			break;
		struct pv_generation_totals *sums =
			&totals->generations[PV_MIN(row->generation, PV_MAX_GENERATIONS - 1)];
		sums->collections++;
		add_time(&sums->cpu_ns, row->cpu_ns);
		add_time(&sums->elapsed_ns, row->elapsed_ns);
		sums->longest_ns =
			sums->elapsed_ns < 0 ? -1 : PV_MAX(sums->longest_ns, row->elapsed_ns);
		add_time(&paused_ns, row->elapsed_ns);
		last_end_ns = row->end_ns;
		if (!totals->lacks_sums)
			continue;
		totals->copied_bytes += row->copied_bytes;
		if (row->is_major)
			totals->max_live_bytes = PV_MAX(totals->max_live_bytes, row->live_bytes);
		totals->max_heap_bytes = PV_MAX(totals->max_heap_bytes, row->heap_bytes);
	}
	if (totals->lacks_sums)
		totals->lacks_sums = totals->lacks_max_live = false;
	if (totals->total.elapsed_ns >= 0 || (end_ns < 0 && last_end_ns < 0 && paused_ns >= 0))
		return;
	totals->total.elapsed_ns = end_ns < 0 ? last_end_ns : end_ns;
	totals->collector.elapsed_ns = paused_ns;
	totals->mutator.elapsed_ns = paused_ns < 0 ? -1 : totals->total.elapsed_ns - paused_ns;
}

struct pv_error *pv_session_totals(struct pv_session *session, struct pv_session_totals *totals)
{
	const pv_collection_vec *history;
	struct pv_runtime *runtime;
	PV_TRY(pv_session_runtime(session, &runtime));
	PV_TRY(runtime->ops->totals(runtime, &totals->runtime));
	PV_TRY(pv_session_history(session, &history));
	if (history)
		add_up(history, -1, &totals->runtime);
	struct pv_kernel_counts counts = pv_process_counts(session);
	totals->process = counts.times;
	if (session->host.timeline && pv_needs_kernel_counts(&totals->runtime))
		PV_TRY(and_come_back(session, pv_recall_kernel_counts, &counts));
	pv_add_kernel_counts(&counts, &totals->runtime);
	return NULL;
}

struct pv_error *pv_session_run_totals(struct pv_session *session, struct pv_session_totals *totals)
{
	const pv_collection_vec *history;
	PV_TRY(pv_session_history(session, &history));
	*totals = session->run_totals;
	add_up(&session->history, totals->process.elapsed_ns, &totals->runtime);
	pv_add_kernel_counts(&(struct pv_kernel_counts){totals->process, -1, -1}, &totals->runtime);
	return NULL;
}

static struct pv_error *weigh_each(struct pv_session *session, void *context)
{
	struct pv_timeline *timeline = session->host.timeline;
	pv_weight_vec *weights = context;
	PV_TRY(timeline->ops->seek(timeline, session->start));
	pv_vec_each(weight, weights) {
		struct pv_heap *heap;
		struct pv_graph *graph;
		PV_TRY(pv_run_to_collection(session, weight->gc));
		PV_TRY(pv_session_heap(session, &heap));
		PV_TRY(pv_heap_graph(heap, &graph));
		if (graph->caveat || graph->unreadable)
			return pv_error(PV_ERR_CANNOT_TELL,
					"Not all of the heap can be read at gc:%" PRIu64
					". `provenance census --at gc:%" PRIu64 "` says why.",
					weight->gc, weight->gc);
		weight->live_bytes = graph->total.bytes;
		PV_TRY(pv_growth_weigh_permanent(graph->runtime, weight));
	}
	return NULL;
}

struct pv_error *pv_session_weigh(struct pv_session *session, pv_weight_vec *weights)
{
	return and_come_back(session, weigh_each, weights);
}
