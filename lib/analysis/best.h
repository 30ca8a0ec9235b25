/* Keeps the best few of a stream of items: those of highest score, and of those the lowest item. */
#ifndef PV_ANALYSIS_BEST_H
#define PV_ANALYSIS_BEST_H

#include "base/vec.h"

struct pv_scored {
	uint64_t score, item;
	uint64_t notes[2]; /* the caller's own */
};

/* Starts as {limit}. */
struct pv_best {
	uint64_t limit;
	PV_VEC(struct pv_scored) kept; /* in no order, and more than `limit`, until finished */
	struct pv_scored bar;	       /* the best that has been turned away */
	bool has_bar, out_of_memory;
};

static inline bool pv_scored_beats(const struct pv_scored *a, const struct pv_scored *b)
{
	return a->score != b->score ? a->score > b->score : a->item < b->item;
}

/* The slow half of `pv_best_offer`. */
void pv_best_keep(struct pv_best *best, struct pv_scored scored);

static inline void pv_best_offer(struct pv_best *best, struct pv_scored scored)
{
	if (!best->has_bar || pv_scored_beats(&scored, &best->bar))
		pv_best_keep(best, scored);
}

/* Leaves only the best in `kept`, best first. False if memory ran out on the way. */
bool pv_best_finish(struct pv_best *best);

#endif
