/*
 * What each live object retains: itself, and all that every path from the roots reaches only
 * through it. A global counts as a root, so nothing retains one. A static object adds no bytes.
 * A keyed edge counts as leaving from its key.
 */
#ifndef PV_ANALYSIS_DOMINATORS_H
#define PV_ANALYSIS_DOMINATORS_H

#include "analysis/skeleton.h"

/* One of a list of those that hold the most. */
struct pv_leader {
	pv_node node;
	pv_node under; /* the nearest of its dominators in the list, or PV_NO_NODE */
};
typedef PV_VEC(struct pv_leader) pv_leader_vec;

struct pv_dominators {
	const struct pv_graph *graph;
	const struct pv_tree *tree;
	struct pv_dominance dominance;
	uint64_t *bytes;   /* retained, by node */
	uint32_t *objects; /* likewise */
	uint64_t *repeats; /* nodes with a near dominator of their own type, as in a spine */

	pv_leader_vec leaders; /* the first `leaders_sought` of them, kept for the next query */
	uint64_t leaders_sought;
};

/* They belong to the graph, and are found when first asked for. */
struct pv_error *pv_graph_dominators(struct pv_graph *graph, struct pv_dominators **dominators);
void pv_dominators_destroy(struct pv_dominators *dominators);

static inline struct pv_tally pv_retained_by_node(const struct pv_dominators *dominators,
						  pv_node node)
{
	return (struct pv_tally){dominators->objects[node], dominators->bytes[node]};
}

/* By any object, a global included. Nothing, if it is not live. */
struct pv_tally pv_retained_by_object(const struct pv_dominators *dominators, pv_addr object);
/*
 * By the target of one of the graph's starts or globals. `alone` says that nothing else keeps that
 * target, so that dropping this root would free it all; a whole stack counts as alone, though its
 * thread keeps it too. Starts with different targets never count the same object. A start that is
 * kept only to be finalized retains nothing while its target is alive anyway. A stack's first chunk
 * retains the older ones, so their own starts retain nothing.
 */
struct pv_tally pv_retained_by_start(const struct pv_dominators *dominators,
				     const struct pv_start *start, bool *alone);

/* The set of the nodes that `holder` retains, itself included. To be freed even on failure. */
struct pv_error *pv_retained_set(const struct pv_dominators *dominators, pv_node holder,
				 uint64_t **nodes);

#endif
