/*
 * The moment `peak`. A full collection's figure is the live bytes. A minor one's also counts the
 * garbage in the generations that it left alone, so it is only a bound, until that heap is walked.
 * Such garbage only grows until the next full collection: one walk lowers every later bound in
 * its cycle, and a few walks bisect the cycle.
 */
#include "session/internal.h"

/* The work is limited by size and not by time, so that the answer is always the same. */
#define FEWEST_WALKS 4
#define MOST_WALKS 48
#define WALK_BUDGET_BYTES ((uint64_t)256 << 20)

struct candidate {
	struct pv_mark *mark;
	uint64_t gc, cycle;
	uint64_t figure; /* the collector's */
	uint64_t bound;	 /* on the live bytes */
	bool settled;	 /* the bound is the live bytes */
};

struct contest {
	struct pv_session *session;
	struct pv_timeline *timeline;
	PV_VEC(struct candidate) candidates; /* in order of time */
	uint64_t cycle;
	uint64_t best; /* the most that a settled candidate has */
};

static struct pv_error *enter_collection(struct contest *contest, struct pv_runtime *runtime)
{
	struct candidate entry = {0};
	PV_TRY(runtime->ops->collections(runtime, &entry.gc));
	PV_TRY(runtime->ops->live_bytes(runtime, &entry.figure, &entry.settled));
	contest->cycle += entry.settled;
	if (contest->candidates.count && entry.figure <= contest->best)
		return NULL;
	if (entry.settled)
		contest->best = entry.figure;
	entry.cycle = contest->cycle;
	entry.bound = entry.figure;
	PV_TRY(contest->timeline->ops->mark(contest->timeline, &entry.mark));
	if (pv_vec_push(&contest->candidates, entry))
		return NULL;
	contest->timeline->ops->release(contest->timeline, entry.mark);
	return pv_error_no_memory();
}

/* Runs to the shutdown, or failing that to the end. */
static struct pv_error *gather(struct contest *contest, bool *shuts_down)
{
	struct pv_runtime *runtime;
	struct pv_probe probes[2];
	PV_TRY(pv_seek_runtime(contest->session, &runtime));
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_END, &probes[0]));
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_SHUTDOWN, &probes[1]));
	struct pv_run run = {.probes = probes, .probe_count = PV_COUNT(probes)};
	for (;;) {
		struct pv_stop stop;
		PV_TRY(contest->timeline->ops->run(contest->timeline, &run, &stop));
		*shuts_down = stop.reason == PV_STOP_PROBE && stop.probe == 1;
		if (*shuts_down || stop.reason != PV_STOP_PROBE)
			return NULL;
		PV_TRY(enter_collection(contest, runtime));
	}
}

static bool is_open(const struct contest *contest, const struct candidate *entry)
{
	return !entry->settled && entry->bound > contest->best;
}

static struct candidate *highest_open(const struct contest *contest)
{
	struct candidate *highest = NULL;
	pv_vec_each(entry, &contest->candidates)
		if (is_open(contest, entry) && (!highest || entry->bound > highest->bound))
			highest = entry;
	return highest;
}

/* Halfway through the unbroken stretch of open candidates that ends at `last`. */
static struct candidate *halfway_to(const struct contest *contest, struct candidate *last)
{
	struct candidate *first = last;
	while (first > contest->candidates.items && first[-1].cycle == last->cycle &&
	       is_open(contest, first - 1))
		first--;
	return first + (last - first + 1) / 2;
}

/* The first walk in a cycle is of its highest bound, which for a growing heap ends the matter. */
static struct candidate *next_to_walk(const struct contest *contest)
{
	struct candidate *highest = highest_open(contest);
	pv_vec_each(entry, &contest->candidates)
		if (highest && entry->cycle == highest->cycle && entry->settled &&
		    entry->bound < entry->figure)
			return halfway_to(contest, highest);
	return highest;
}

static struct pv_error *walk(struct contest *contest, struct candidate *walked)
{
	struct pv_heap *heap;
	PV_TRY(contest->timeline->ops->seek(contest->timeline, walked->mark));
	PV_TRY(pv_session_heap(contest->session, &heap));
	PV_TRY(pv_heap_live_bytes(heap, &walked->bound));
	walked->settled = true;
	contest->best = PV_MAX(contest->best, walked->bound);
	uint64_t garbage = walked->figure - PV_MIN(walked->figure, walked->bound);
	pv_vec_each(entry, &contest->candidates)
		if (entry > walked && entry->cycle == walked->cycle && !entry->settled)
			entry->bound = PV_MIN(entry->bound,
					      entry->figure - PV_MIN(entry->figure, garbage));
	return NULL;
}

static struct pv_error *settle(struct contest *contest)
{
	uint64_t spent = 0;
	for (int walks = 0; walks < MOST_WALKS; walks++) {
		struct candidate *next = next_to_walk(contest);
		if (!next || (walks >= FEWEST_WALKS && spent >= WALK_BUDGET_BYTES))
			break;
		PV_TRY(walk(contest, next));
		spent += next->bound;
	}
	return NULL;
}

static struct pv_error *find_peak(struct contest *contest, struct pv_session_moment *moment)
{
	bool shuts_down;
	PV_TRY(gather(contest, &shuts_down));
	PV_TRY(settle(contest));
	pv_vec_each(entry, &contest->candidates) {
		if (!entry->settled || entry->bound != contest->best)
			continue;
		const struct candidate *rival = highest_open(contest);
		if (rival && rival->bound / 2 > contest->best)
			pv_session_warn(contest->session,
					"This is the largest heap of those that were walked, but "
					"gc:%" PRIu64 " may have left over twice as much.",
					rival->gc);
		moment->gc = (int64_t)entry->gc;
		moment->live_bytes = (int64_t)entry->bound;
		return contest->timeline->ops->seek(contest->timeline, entry->mark);
	}
	moment->name = shuts_down ? "exit" : "end";
	return NULL;
}

struct pv_error *pv_seek_peak(struct pv_session *session, struct pv_session_moment *moment)
{
	struct contest contest = {.session = session, .timeline = session->host.timeline};
	struct pv_error *error = find_peak(&contest, moment);
	pv_vec_each(entry, &contest.candidates)
		contest.timeline->ops->release(contest.timeline, entry->mark);
	pv_vec_deinit(&contest.candidates);
	return error;
}
