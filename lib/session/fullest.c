/*
 * The default moment of a run that never collected. It has no peak, and by its exit most of its
 * data is dead, so the heap is walked at some of the times that the allocator took fresh memory.
 */
#include "session/survey.h"

/* Less than this is only the libraries' buffers coming and going. */
#define WORTH_GOING_BACK_BYTES ((uint64_t)16 << 10)
#define SMALL_RUN_HITS 512

struct sampling {
	uint64_t hits, next;
	struct pv_mark *best;
	uint64_t best_bytes, best_hit;
};

static bool is_sampled(void *context, const struct pv_stop *hit)
{
	struct sampling *sampling = context;
	return hit->probe > 0 || ++sampling->hits >= sampling->next;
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
static struct pv_error *sample(struct pv_session *session, const struct pv_probe probes[2],
			       struct sampling *sampling)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_run run = {
		.probes = probes, .probe_count = 2, .accept = is_sampled, .context = sampling};
	PV_TRY(timeline->ops->seek(timeline, session->start));
	for (;;) {
		struct pv_stop stop;
		uint64_t bytes;
		PV_TRY(timeline->ops->run(timeline, &run, &stop));
		if (stop.reason != PV_STOP_PROBE || stop.probe > 0)
			return timeline->ops->seek(timeline, sampling->best);
		uint64_t hits = sampling->hits;
		sampling->next = hits + 1 + hits / (hits < SMALL_RUN_HITS ? 32 : 4);
		PV_TRY(weigh(session, &bytes));
		if (bytes <= sampling->best_bytes)
			continue;
		PV_TRY(keep_here(timeline, sampling));
		sampling->best_bytes = bytes;
		sampling->best_hit = hits;
	}
}

static struct pv_error *rename_moment(struct pv_session *session, pv_addr place, uint64_t hit,
				      struct pv_session_moment *moment)
{
	struct pv_symbols *symbols;
	struct pv_symbol symbol = {.name = "?"};
	PV_TRY(pv_session_symbols(session, &symbols));
	pv_symbols_before(symbols, place, &symbol);
	char *name = pv_format("break:%s:%" PRIu64, symbol.name, hit);
	if (!name)
		return pv_error_no_memory();
	pv_session_warn(session,
			"This run has no collection, and so no peak, and its data is dead by `%s`. "
			"This is the fullest heap among samples taken as it allocated.",
			moment->name);
	free(session->moment_name);
	moment->name = session->moment_name = name;
	return NULL;
}

struct pv_error *pv_seek_fullest(struct pv_session *session, struct pv_session_moment *moment)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct sampling sampling = {0};
	struct pv_runtime *runtime;
	struct pv_probe probes[2];
	PV_TRY(pv_session_runtime(session, &runtime));
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_REFILL, &probes[0]));
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_SHUTDOWN, &probes[1]));
	struct pv_error *error = weigh(session, &sampling.best_bytes);
	/* The run may have ended before it had a heap. */
	if (error && error->code == PV_ERR_HEAP_UNAVAILABLE) {
		pv_error_free(error);
		return NULL;
	}
	PV_TRY(error);
	sampling.best_bytes += WORTH_GOING_BACK_BYTES;
	PV_TRY(keep_here(timeline, &sampling));
	error = sample(session, probes, &sampling);
	timeline->ops->release(timeline, sampling.best);
	if (error || !sampling.best_hit)
		return error;
	return rename_moment(session, probes[0].address, sampling.best_hit, moment);
}
