#include "session/tour.h"

#include <stdio.h>

#include "analysis/trace.h"
#include "session/internal.h"

#define FEWEST_STOPS 16
#define MOST_STOPS 100
#define WALK_BUDGET_BYTES ((uint64_t)2 << 30)

/* The collections that can be visited. */
struct candidates {
	uint64_t count, bytes;
	const struct pv_collection *largest, *largest_full;
};

static bool is_candidate(const struct pv_collection *row, uint64_t last)
{
	return row->number <= last && !row->at_shutdown && !row->is_untold;
}

static struct candidates find_candidates(const pv_collection_vec *history, uint64_t last)
{
	struct candidates found = {0};
	pv_vec_each(row, history) {
		if (!is_candidate(row, last))
			continue;
		found.count++;
		found.bytes += row->live_bytes;
		if (!found.largest || row->live_bytes > found.largest->live_bytes)
			found.largest = row;
		if (row->is_full &&
		    (!found.largest_full || row->live_bytes > found.largest_full->live_bytes))
			found.largest_full = row;
	}
	return found;
}

static struct pv_error *choose(const pv_collection_vec *history, uint64_t last, uint64_t most,
			       struct pv_tour *tour)
{
	struct candidates all = find_candidates(history, last);
	uint64_t seen = 0;
	int64_t last_ns = 0;
	if (!all.count)
		return NULL;
	uint64_t affordable = WALK_BUDGET_BYTES / (all.bytes / all.count + 1);
	most = most ? most : PV_MIN(PV_MAX(affordable, FEWEST_STOPS), MOST_STOPS);
	most = PV_MIN(most, all.count);
	tour->is_timed = true;
	pv_vec_each(row, history) {
		if (!is_candidate(row, last))
			continue;
		seen++;
		bool is_due = seen * most / all.count != (seen - 1) * most / all.count;
		if (!is_due && row != all.largest && row != all.largest_full)
			continue;
		tour->is_timed &= row->is_between_calls && row->end_ns > last_ns;
		last_ns = row->end_ns;
		if (!pv_vec_push(&tour->collections, row->number))
			return pv_error_no_memory();
	}
	return NULL;
}

struct pv_error *pv_tour_plan(struct pv_session *session, uint64_t most, struct pv_tour *tour)
{
	const pv_collection_vec *history;
	struct pv_runtime *runtime;
	enum pv_phase phase;
	uint64_t last = UINT64_MAX;
	PV_TRY(pv_session_runtime(session, &runtime));
	PV_TRY(pv_session_history(session, &history));
	tour->is_recorded = history;
	if (!history)
		return NULL;
	PV_TRY(runtime->ops->phase(runtime, &phase));
	tour->ends_at_exit = phase == PV_PHASE_FINISHED;
	if (!tour->ends_at_exit)
		PV_TRY(runtime->ops->collections(runtime, &last));
	return choose(history, last, most, tour);
}

static struct pv_error *show(struct pv_session *session, const char *moment,
			     struct pv_tourist *tourist)
{
	struct pv_sight sight = {.moment = moment};
	if (session->start)
		PV_TRY(pv_session_time(session, &sight.time_ns));
	return tourist->visit(tourist, &sight);
}

static struct pv_error *travel(struct pv_session *session, const struct pv_tour *tour,
			       struct pv_tourist *tourist)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_probe_list shutdown = {0};
	struct pv_runtime *runtime;
	struct pv_stop stop;
	PV_TRY(timeline->ops->seek(timeline, session->start));
	pv_vec_each(number, &tour->collections) {
		char moment[32];
		snprintf(moment, sizeof(moment), "gc:%" PRIu64, *number);
		PV_TRY(pv_run_to_collection(session, *number));
		PV_TRY(show(session, moment, tourist));
	}
	if (!tour->ends_at_exit)
		return NULL;
	PV_TRY(pv_seek_runtime(session, &runtime));
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_SHUTDOWN, &shutdown));
	struct pv_run run = {.probes = shutdown.probes, .probe_count = shutdown.count};
	PV_TRY(timeline->ops->run(timeline, &run, &stop));
	return stop.reason == PV_STOP_PROBE ? show(session, "exit", tourist) : NULL;
}

struct pv_error *pv_tour_run(struct pv_session *session, const struct pv_tour *tour,
			     struct pv_tourist *tourist)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_mark *here;
	if (tour->collections.count || tour->ends_at_exit) {
		PV_TRY(timeline->ops->mark(timeline, &here));
		PV_TRY(pv_journey_end(timeline, here, travel(session, tour, tourist), false));
	}
	return tour->ends_at_exit ? NULL : show(session, NULL, tourist);
}
