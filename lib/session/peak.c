/*
 * The moment `peak`. A full collection's figure is the live bytes. A minor one's also counts the
 * garbage in the generations that it left alone, so it is only a bound, until that heap is walked.
 * Such garbage only grows until the next full collection: one walk lowers every later bound in
 * its cycle, and a few walks bisect the cycle.
 */
#include "session/survey.h"

/* The work is limited by size and not by time, so that the answer is always the same. */
#define FEWEST_WALKS 4

/* Rough costs, by which the recorded time limits the work in the same way on any machine. */
#define QUICKEST_WALK_NS UINT64_C(5000000)
#define LONGEST_SEEK_NS UINT64_C(60000000)
#define WALK_NS_PER_BYTE 2
#define LEAST_PATIENCE_NS UINT64_C(300000000)

struct budget {
	int walks;
	uint64_t bytes;
};

/* For a heap that may be a little larger than the best so far, and for one that may be much. */
static const struct budget for_any = {48, (uint64_t)256 << 20},
			   for_a_rival = {1024, (uint64_t)2 << 30};

static bool is_open(const struct pv_survey *survey, const struct pv_candidate *entry)
{
	return !entry->settled && entry->bound > survey->best;
}

static bool is_rival(const struct pv_survey *survey, const struct pv_candidate *entry)
{
	return entry && entry->bound > survey->best + survey->best / 10;
}

static struct pv_candidate *highest_open(const struct pv_survey *survey)
{
	struct pv_candidate *highest = NULL;
	pv_vec_each(entry, &survey->candidates)
		if (is_open(survey, entry) && (!highest || entry->bound > highest->bound))
			highest = entry;
	return highest;
}

/* Halfway through the unbroken stretch of open candidates that ends at `last`. */
static struct pv_candidate *halfway_to(const struct pv_survey *survey, struct pv_candidate *last)
{
	struct pv_candidate *first = last;
	while (first > survey->candidates.items && first[-1].cycle == last->cycle &&
	       is_open(survey, first - 1))
		first--;
	return first + (last - first + 1) / 2;
}

/* The first walk in a cycle is of its highest bound, which for a growing heap ends the matter. */
static struct pv_candidate *next_to_walk(const struct pv_survey *survey)
{
	struct pv_candidate *highest = highest_open(survey);
	pv_vec_each(entry, &survey->candidates)
		if (highest && entry->cycle == highest->cycle && entry->settled &&
		    entry->bound < entry->figure)
			return halfway_to(survey, highest);
	return highest;
}

static struct pv_error *go_to(struct pv_survey *survey, const struct pv_candidate *entry)
{
	const struct pv_candidate *marked = entry;
	while (!marked->mark)
		marked--;
	PV_TRY(survey->timeline->ops->seek(survey->timeline, marked->mark));
	return marked == entry ? NULL : pv_run_to_collection(survey->session, entry->gc);
}

static struct pv_error *walk(struct pv_survey *survey, struct pv_candidate *walked)
{
	struct pv_heap *heap;
	PV_TRY(go_to(survey, walked));
	PV_TRY(pv_session_heap(survey->session, &heap));
	PV_TRY(pv_heap_live_bytes(heap, &walked->bound));
	walked->settled = true;
	survey->best = PV_MAX(survey->best, walked->bound);
	uint64_t garbage = walked->figure - PV_MIN(walked->figure, walked->bound + walked->young);
	pv_vec_each(entry, &survey->candidates)
		if (entry > walked && entry->cycle == walked->cycle && !entry->settled)
			entry->bound = PV_MIN(entry->bound,
					      entry->figure - PV_MIN(entry->figure, garbage));
	return NULL;
}

static struct pv_error *settle(struct pv_survey *survey)
{
	uint64_t spent = 0;
	for (int walks = 0;; walks++) {
		struct pv_candidate *next = next_to_walk(survey);
		const struct budget *budget =
			survey->timeline->cheap_steps && is_rival(survey, highest_open(survey))
				? &for_a_rival
				: &for_any;
		if (!next || walks >= budget->walks ||
		    (walks >= FEWEST_WALKS && spent >= budget->bytes))
			return NULL;
		PV_TRY(walk(survey, next));
		spent += PV_MIN(next->bound, next->in_heap);
	}
}

/*
 * Where no collection is full, a steady heap has rivals everywhere. So this ends once the walks
 * that have found nothing much larger would take a good part of the recorded run's time.
 */
static struct pv_error *settle_among_many(struct pv_survey *survey)
{
	uint64_t run_ns = survey->reached.time_ns, idle_ns = 0;
	uint64_t seek_ns = QUICKEST_WALK_NS + PV_MIN(run_ns / 2, LONGEST_SEEK_NS);
	int most = (survey->timeline->cheap_steps ? for_a_rival : for_any).walks;
	for (int walks = 0, idle = 0; walks < most; walks++) {
		struct pv_candidate *next = next_to_walk(survey);
		uint64_t best = survey->best;
		if (!next)
			break;
		idle_ns += seek_ns + WALK_NS_PER_BYTE * PV_MIN(best, next->in_heap);
		if (walks && idle_ns > PV_MAX(run_ns / 4, LEAST_PATIENCE_NS) &&
		    (idle >= FEWEST_WALKS || !is_rival(survey, highest_open(survey))))
			break;
		PV_TRY(walk(survey, next));
		idle++;
		if (survey->best > best + best / 10)
			idle_ns = idle = 0;
	}
	return NULL;
}

struct pv_error *pv_seek_peak(struct pv_survey *survey, struct pv_session_moment *moment)
{
	PV_TRY(survey->sweep_ends[0] ? settle_among_many(survey) : settle(survey));
	pv_vec_each(entry, &survey->candidates) {
		if (!entry->settled || entry->bound != survey->best)
			continue;
		const struct pv_candidate *rival = highest_open(survey);
		if (is_rival(survey, rival))
			pv_session_warn(survey->session,
					"This is the largest heap of those that were walked, but "
					"gc:%" PRIu64 " may have left up to %.1f times as much.",
					rival->gc,
					(double)rival->bound / (double)PV_MAX(survey->best, 1));
		if (survey->external.uncounted_from)
			pv_session_warn(
				survey->session,
				"Memory outside the heap was handed out too often to be counted "
				"from gc:%" PRIu64 " on, so a later heap may hold more.",
				survey->external.uncounted_from);
		PV_TRY(entry->is_rough ? walk(survey, entry) : go_to(survey, entry));
		moment->gc = (int64_t)entry->gc;
		moment->live_bytes = (int64_t)entry->bound;
		return pv_warn_of_late_growth(survey);
	}
	moment->name = survey->shuts_down ? "exit" : "end";
	return NULL;
}
