/*
 * What a short run builds after its last collection is in no peak, and is mostly dead by its exit.
 * So the heap is walked at some of the times that the allocator took fresh memory.
 */
#include "session/survey.h"

/* Less than this is only the libraries' buffers coming and going. */
#define WORTH_GOING_BACK_BYTES ((uint64_t)16 << 10)
#define SMALL_RUN_HITS 512

/* One nursery cannot dwarf a larger peak, and a longer run is not worth another replay. */
#define SMALL_PEAK_BYTES ((uint64_t)1 << 20)
#define SHORT_RUN_BYTES ((uint64_t)64 << 20)
#define DWARFS 4
#define NOTABLE_GROWTH_PARTS 100

struct sampling {
	struct pv_runtime *runtime;
	struct pv_probe_list list; /* the allocator's, and shutdown */
	uint64_t collections;	   /* it begins after this many */
	uint64_t hits, next, skipped;
	bool goes_there; /* otherwise `best` stays where the search began */
	struct pv_mark *best;
	uint64_t best_bytes, best_hit;
};

static bool is_sampled(void *context, const struct pv_stop *hit)
{
	struct sampling *sampling = context;
	uint64_t seen = 0;
	if (hit->probe > 0)
		return true;
	bool has_begun =
		!sampling->collections || sampling->hits > sampling->skipped ||
		(pv_succeeded(sampling->runtime->ops->collections(sampling->runtime, &seen)) &&
		 seen >= sampling->collections);
	sampling->skipped += !has_begun;
	return ++sampling->hits >= sampling->next && has_begun;
}

static struct pv_error *weigh(struct pv_session *session, uint64_t *bytes)
{
	struct pv_heap *heap;
	PV_TRY(pv_session_heap(session, &heap));
	return pv_heap_live_bytes(heap, bytes);
}

static struct pv_error *keep_here(struct pv_timeline *timeline, struct sampling *sampling)
{
	struct pv_mark *here;
	PV_TRY(timeline->ops->mark(timeline, &here));
	if (sampling->best)
		timeline->ops->release(timeline, sampling->best);
	sampling->best = here;
	return NULL;
}

/* The samples thin out as the heap grows, so that all the walks cost a few of the last. */
static struct pv_error *sample(struct pv_session *session, struct sampling *sampling)
{
	struct pv_timeline *timeline = session->host.timeline;
	PV_TRY(timeline->ops->seek(timeline, session->start));
	PV_TRY(pv_seek_runtime(session, &sampling->runtime));
	PV_TRY(sampling->runtime->ops->milestone(sampling->runtime, PV_MILESTONE_REFILL,
						 &sampling->list));
	PV_TRY(sampling->runtime->ops->milestone(sampling->runtime, PV_MILESTONE_SHUTDOWN,
						 &sampling->list));
	const struct pv_run run = {.probes = sampling->list.probes,
				   .probe_count = sampling->list.count,
				   .accept = is_sampled,
				   .context = sampling};
	for (;;) {
		struct pv_stop stop;
		uint64_t bytes;
		PV_TRY(timeline->ops->run(timeline, &run, &stop));
		if (stop.reason != PV_STOP_PROBE || stop.probe > 0)
			return NULL;
		uint64_t hits = sampling->hits - sampling->skipped;
		sampling->next = sampling->hits + 1 + hits / (hits < SMALL_RUN_HITS ? 32 : 4);
		PV_TRY(weigh(session, &bytes));
		PV_TRY(pv_session_runtime(session, &sampling->runtime));
		if (bytes <= sampling->best_bytes)
			continue;
		sampling->best_bytes = bytes;
		sampling->best_hit = sampling->hits;
		if (sampling->goes_there)
			PV_TRY(keep_here(timeline, sampling));
	}
}

/* `name` is the moment of the fullest heap, or NULL if none has more than `best_bytes`. */
static struct pv_error *search(struct pv_session *session, struct sampling *sampling, char **name)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_symbols *symbols;
	struct pv_symbol symbol = {.name = "?"};
	*name = NULL;
	PV_TRY(keep_here(timeline, sampling));
	struct pv_error *error = sample(session, sampling);
	error = error ? error : timeline->ops->seek(timeline, sampling->best);
	timeline->ops->release(timeline, sampling->best);
	if (error || !sampling->best_hit)
		return error;
	PV_TRY(pv_session_symbols(session, &symbols));
	pv_symbols_before(symbols, sampling->list.probes[0].address, &symbol);
	*name = pv_format("break:%s:%" PRIu64, symbol.name, sampling->best_hit);
	return *name ? NULL : pv_error_no_memory();
}

struct pv_error *pv_seek_fullest(struct pv_session *session, struct pv_session_moment *moment)
{
	struct sampling sampling = {.goes_there = true};
	char *name;
	struct pv_error *error = weigh(session, &sampling.best_bytes);
	/* The run may have ended before it had a heap. */
	if (error && error->code == PV_ERR_HEAP_UNAVAILABLE) {
		pv_error_free(error);
		return NULL;
	}
	PV_TRY(error);
	sampling.best_bytes += WORTH_GOING_BACK_BYTES;
	PV_TRY(search(session, &sampling, &name));
	if (!name)
		return NULL;
	pv_session_warn(session,
			"This run has no collection, and so no peak, and its data is dead by `%s`. "
			"This is the fullest heap among samples taken as it allocated.",
			moment->name);
	free(session->moment_name);
	moment->name = session->moment_name = name;
	return NULL;
}

static struct pv_error *warn_if_larger_at_exit(const struct pv_survey *survey)
{
	struct pv_session *session = survey->session;
	struct pv_timeline *timeline = survey->timeline;
	struct pv_mark *here;
	uint64_t bytes = 0;
	PV_TRY(timeline->ops->mark(timeline, &here));
	struct pv_error *error = timeline->ops->seek(timeline, session->surveyed);
	/* The peak stands, whether or not that heap can be read. */
	if (!error)
		pv_error_free(weigh(session, &bytes));
	error = error ? error : timeline->ops->seek(timeline, here);
	timeline->ops->release(timeline, here);
	if (bytes > survey->best + survey->best / NOTABLE_GROWTH_PARTS)
		pv_session_warn(
			session,
			"After the last collection the heap grew to %.0f%% more than this. To "
			"see that, use `--at exit`.",
			100.0 * (double)(bytes - survey->best) / (double)PV_MAX(survey->best, 1));
	return error;
}

struct pv_error *pv_warn_of_late_growth(const struct pv_survey *survey)
{
	struct pv_session *session = survey->session;
	struct sampling sampling = {.collections = survey->last_gc,
				    .best_bytes = DWARFS * survey->best + WORTH_GOING_BACK_BYTES};
	char *name;
	if (session->runtime->collects_seldom && survey->shuts_down)
		return warn_if_larger_at_exit(survey);
	if (!survey->timeline->cheap_steps || survey->best >= SMALL_PEAK_BYTES ||
	    survey->reached.allocated_bytes > SHORT_RUN_BYTES)
		return NULL;
	PV_TRY(search(session, &sampling, &name));
	if (name)
		pv_session_warn(session,
				"After the last collection the heap grew to %.0f times this size. "
				"To see that, use `--at %s`.",
				(double)sampling.best_bytes / (double)PV_MAX(survey->best, 1),
				name);
	free(name);
	return NULL;
}
