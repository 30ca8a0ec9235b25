#include "analysis/growth.h"

#include "base/random.h"

/* The work is limited by size and not by time, so that the answer is always the same. */
#define WALK_BUDGET_BYTES ((uint64_t)1 << 30)
#define FEWEST_CHOSEN 24
#define MOST_CHOSEN 256

struct pv_error *pv_growth_choose(const pv_collection_vec *history, pv_weight_vec *weights)
{
	size_t count = 0;
	uint64_t sum = 0;
	for (; count < history->count && !history->items[count].at_shutdown; count++)
		sum += history->items[count].live_bytes;
	size_t afforded = count ? WALK_BUDGET_BYTES / (sum / count + 1) : 0;
	size_t chosen = PV_MIN(count, PV_MAX(FEWEST_CHOSEN, PV_MIN(afforded, MOST_CHOSEN)));
	for (size_t i = 0; i < chosen; i++) {
		/* Even spacing could keep in step with the program's own rhythm. */
		size_t first = i * count / chosen, span = (i + 1) * count / chosen - first;
		size_t offset =
			i + 1 == chosen ? span - 1 : ((i * PV_GOLDEN_RATIO) >> 32) * span >> 32;
		if (!pv_vec_push(weights,
				 (struct pv_weight){.gc = history->items[first + offset].number}))
			return pv_error_no_memory();
	}
	return NULL;
}

struct pv_error *pv_growth_weigh_permanent(struct pv_runtime *runtime, struct pv_weight *weight)
{
	return runtime->ops->permanent_bytes
		       ? runtime->ops->permanent_bytes(runtime, &weight->permanent_bytes)
		       : NULL;
}

uint64_t pv_growth_add_permanent(pv_weight_vec *weights)
{
	uint64_t added = 0;
	pv_vec_each(weight, weights) {
		added = weight->permanent_bytes -
			PV_MIN(weight->permanent_bytes, weights->items[0].permanent_bytes);
		weight->live_bytes += added;
	}
	return added;
}

static struct pv_weight extreme(const pv_weight_vec *weights, size_t start, size_t end,
				bool highest)
{
	struct pv_weight best = weights->items[start];
	for (size_t i = start + 1; i < end; i++)
		if (highest ? weights->items[i].live_bytes > best.live_bytes
			    : weights->items[i].live_bytes < best.live_bytes)
			best = weights->items[i];
	return best;
}

static int64_t rise(struct pv_weight from, struct pv_weight to)
{
	return (int64_t)to.live_bytes - (int64_t)from.live_bytes;
}

/*
 * Peaks show a leak that the program drops before it ends, and troughs one that a larger spike
 * during the warm-up would hide.
 */
struct pv_error *pv_growth_measure(const pv_weight_vec *weights, struct pv_growth *growth)
{
	size_t count = weights->count, quarter = count / 4;
	if (count < PV_FEWEST_WEIGHTS)
		return pv_error(
			PV_ERR_CANNOT_TELL,
			"Only %zu collection%s seen, and it takes %d to tell whether the heap "
			"grows. Give the program more work, or have it collect more often.",
			count, count == 1 ? " was" : "s were", PV_FEWEST_WEIGHTS);
	*growth = (struct pv_growth){.from = extreme(weights, quarter / 2, quarter, true),
				     .to = extreme(weights, quarter, count, true),
				     .warm_up = weights->items[quarter - 1].gc};
	struct pv_weight early = extreme(weights, quarter, count / 2, false);
	struct pv_weight late = extreme(weights, count - quarter, count, false);
	if (rise(early, late) > rise(growth->from, growth->to)) {
		growth->from = early;
		growth->to = late;
	}
	growth->bytes = (uint64_t)PV_MAX(rise(growth->from, growth->to), 0);
	return NULL;
}
