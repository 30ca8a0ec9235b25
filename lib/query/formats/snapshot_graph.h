/*
 * The live objects as a plain graph with one root, in which each object has the dominator that
 * `dominators` gives it. It is read from the target again at each pass, and never kept.
 */
#ifndef PV_QUERY_FORMATS_SNAPSHOT_GRAPH_H
#define PV_QUERY_FORMATS_SNAPSHOT_GRAPH_H

#include "analysis/graph.h"

/* Naming a field may cost as much as reading its object, so only this many are named. */
#define PV_NAMED_LINKS 256

struct pv_link {
	pv_node target;
	bool is_weak, is_conservative;
	const char *name;
};

struct pv_link_visitor {
	struct pv_error *(*visit)(struct pv_link_visitor *visitor, const struct pv_link *link);
};

/* The roots of one kind. */
struct pv_root_group {
	const char *kind; /* NULL for the static objects, which nothing retains */
	uint64_t count;
};

/* Starts as {.graph}, and needs its deinit even if its init fails. */
struct pv_snapshot_graph {
	struct pv_graph *graph;
	PV_VEC(struct pv_root_group) groups;
	PV_VEC(struct pv_keyed) keyed; /* by keeper */
	/* By address: what only continues a root, and what only its finalization keeps. */
	struct pv_map pieces, dying;
};

struct pv_error *pv_snapshot_graph_init(struct pv_snapshot_graph *snapshot);
void pv_snapshot_graph_deinit(struct pv_snapshot_graph *snapshot);

struct pv_error *pv_snapshot_roots(const struct pv_snapshot_graph *snapshot,
				   const struct pv_root_group *group,
				   struct pv_link_visitor *visitor);
/*
 * Reads a live object and counts its links, and shows them to `visitor` unless that is NULL.
 * One that cannot be read is left with no address.
 */
struct pv_error *pv_snapshot_object(const struct pv_snapshot_graph *snapshot, pv_addr address,
				    struct pv_object *object, uint64_t *count,
				    struct pv_link_visitor *visitor);

#endif
