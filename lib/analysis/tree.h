/*
 * A shortest path to every live object, static ones included, as a forest over their nodes (see
 * `pv_graph_node`). One breadth-first walk makes it, and it costs 8 bytes for each object.
 */
#ifndef PV_ANALYSIS_TREE_H
#define PV_ANALYSIS_TREE_H

#include "analysis/bits.h"
#include "analysis/graph.h"

/* A link with this bit is an index into the tree's starts; any other is a node. */
#define PV_TREE_TOP 0x80000000U

struct pv_arc {
	pv_node from, to;
};
typedef PV_VEC(struct pv_arc) pv_arc_vec;

struct pv_tree {
	uint32_t count;	 /* of nodes */
	pv_node *order;	 /* every node, each after its parent */
	uint32_t *links; /* by node */
	/*
	 * One for each node with no parent. Paths begin afresh at a global, and at a keyed edge.
	 * For the latter, the start's target is the edge's holder, a first step that comes before
	 * the node's own object; for every other, it is the node's own object.
	 */
	pv_start_vec starts;

	uint64_t *statics;  /* a bit for each node */
	pv_arc_vec surplus; /* the edges to heap objects that it leaves out, except keyed ones */
};

/* The tree belongs to the graph, and is made when first asked for. */
struct pv_error *pv_graph_tree(struct pv_graph *graph, const struct pv_tree **tree);
void pv_tree_destroy(struct pv_tree *tree);

/* PV_NO_NODE where a path begins. */
static inline pv_node pv_tree_parent(const struct pv_tree *tree, pv_node node)
{
	return tree->links[node] & PV_TREE_TOP ? PV_NO_NODE : tree->links[node];
}

/* The start of the node's path. It climbs there, so for many nodes go down `order` instead. */
static inline const struct pv_start *pv_tree_start(const struct pv_tree *tree, pv_node node)
{
	while (!(node & PV_TREE_TOP))
		node = tree->links[node];
	return &tree->starts.items[node & ~PV_TREE_TOP];
}

#endif
