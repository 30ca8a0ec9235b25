#include "analysis/best.h"

#include "symbols/sorted.h"

#define MIN_SURPLUS 64

static int best_first(const void *left, const void *right)
{
	return pv_scored_beats(right, left) - pv_scored_beats(left, right);
}

bool pv_best_finish(struct pv_best *best)
{
	pv_vec_sort(&best->kept, best_first);
	if (best->kept.count > best->limit) {
		best->bar = best->kept.items[best->limit];
		best->has_bar = true;
		best->kept.count = best->limit;
	}
	return !best->out_of_memory;
}

void pv_best_keep(struct pv_best *best, struct pv_scored scored)
{
	best->out_of_memory |= !pv_vec_push(&best->kept, scored);
	if (best->kept.count / 2 > best->limit && best->kept.count > MIN_SURPLUS)
		pv_best_finish(best);
}
