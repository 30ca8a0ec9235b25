/* The parts of the dominator tree that are worth reading. None of them is a static object. */
#ifndef PV_ANALYSIS_LEADERS_H
#define PV_ANALYSIS_LEADERS_H

#include "analysis/best.h"
#include "analysis/dominators.h"

/*
 * At least the `limit` objects that retain the most, if there are so many, largest first. It leaves
 * out the inner cells of lists, trees and the like. The list lasts until the next call.
 */
struct pv_error *pv_leaders_find(struct pv_dominators *dominators, uint64_t limit,
				 const pv_leader_vec **leaders);

/* The nearest dominator that is no inner cell, or PV_NO_NODE. */
pv_node pv_leader_above(const struct pv_dominators *dominators, pv_node node);

/* Counts the nodes that `holder` dominates directly, and finishes `best` with them as its items. */
struct pv_error *pv_dominated_find(const struct pv_dominators *dominators, pv_node holder,
				   struct pv_best *best, uint64_t *count);

#endif
