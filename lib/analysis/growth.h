/*
 * Whether live bytes grow over a series of collections. A heap may rise and fall with each piece of
 * work, so like is compared with like: peak with peak, and trough with trough.
 */
#ifndef PV_ANALYSIS_GROWTH_H
#define PV_ANALYSIS_GROWTH_H

#include "runtime/runtime.h"

/* Fewer say too little. */
#define PV_FEWEST_WEIGHTS 8

/* The bytes that are reachable after a collection. */
struct pv_weight {
	uint64_t gc, live_bytes;
	uint64_t permanent_bytes;
};
typedef PV_VEC(struct pv_weight) pv_weight_vec;

struct pv_growth {
	uint64_t bytes;
	struct pv_weight from, to;
	uint64_t warm_up; /* the last collection of it */
};

/* Appends the collections that are worth weighing: all, or as many as a budget allows. */
struct pv_error *pv_growth_choose(const pv_collection_vec *history, pv_weight_vec *weights);
/* Fills in `permanent_bytes`, for the heap as it stands. */
struct pv_error *pv_growth_weigh_permanent(struct pv_runtime *runtime, struct pv_weight *weight);
/* Counts as live whatever has become permanent since the first weight, and gives how much that is.
 */
uint64_t pv_growth_add_permanent(pv_weight_vec *weights);
/* The weights are in order, and their first quarter is the warm-up. PV_ERR_CANNOT_TELL if too few.
 */
struct pv_error *pv_growth_measure(const pv_weight_vec *weights, struct pv_growth *growth);

#endif
