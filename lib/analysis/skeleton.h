/*
 * Finds each object's immediate dominator. Most objects have one referrer, which is the answer. The
 * general algorithm sees only a skeleton: the shared objects, and the forks on the ways to them.
 */
#ifndef PV_ANALYSIS_SKELETON_H
#define PV_ANALYSIS_SKELETON_H

#include "analysis/tree.h"

/* A node with no dominator in the heap, which only the values in one stack lead to. */
struct pv_stacked {
	pv_node node;
	uint32_t start; /* the index of that stack's first */
};

/* The caller provides these, with room for every node; the sets and the list start empty. */
struct pv_dominance {
	pv_node *parents; /* each node's immediate dominator, or PV_NO_NODE if only the roots */
	uint64_t *shared; /* the nodes that something other than one referrer keeps */
	uint64_t *solely; /* the nodes that one start alone keeps, or one stack's values */
	uint64_t *pieces; /* those that only continue a root, as the older chunks of a stack do */
	PV_VEC(struct pv_stacked) stacked;
};

/* Whether the start is one value in a stack, and if so, which stack's. */
bool pv_is_stack_value(const struct pv_graph *graph, const struct pv_start *start, uint64_t *stack);

struct pv_error *pv_skeleton_solve(const struct pv_graph *graph, const struct pv_tree *tree,
				   struct pv_dominance *dominance);

/* False for a later piece, and for a start kept only to be finalized whose target lives anyway. */
static inline bool pv_start_counts(const struct pv_tree *tree, const struct pv_dominance *dominance,
				   const struct pv_start *start, pv_node target)
{
	if (pv_bits_has(dominance->pieces, target))
		return false;
	return start->rank != PV_RANK_DYING || (pv_tree_parent(tree, target) == PV_NO_NODE &&
						pv_tree_start(tree, target)->rank == PV_RANK_DYING);
}

#endif
