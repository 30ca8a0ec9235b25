/*
 * The live objects, found by two walks from the roots, one rank of them at a time. The first is
 * depth first and keeps only a bit for each object. It also learns which globals are live, which
 * the second needs: that one is breadth first from them too, keeps 12 bytes for each object, and
 * goes only as far as the paths asked for.
 */
#ifndef PV_ANALYSIS_GRAPH_H
#define PV_ANALYSIS_GRAPH_H

#include "analysis/marks.h"
#include "base/progress.h"
#include "runtime/runtime.h"

struct pv_tally {
	uint64_t objects, bytes;
};

/* A global, and the stage of the walk at which it turned out to be live. */
struct pv_global {
	struct pv_start start;
	unsigned stage;
};

struct pv_graph {
	struct pv_runtime *runtime;
	struct pv_progress *progress;
	pv_start_vec starts;
	const char *caveat; /* why roots may be missing, or NULL */

	struct pv_marks live; /* static objects too */
	PV_VEC(struct pv_global) globals;
	PV_VEC(struct pv_tally) by_type; /* by pv_object.type; these leave out static objects */
	struct pv_tally total;
	uint64_t unreadable;
	pv_addr first_unreadable;

	struct pv_walk *search; /* the second walk, once it has begun */
};

/* Makes the first walk. */
struct pv_error *pv_graph_create(struct pv_runtime *runtime, struct pv_progress *progress,
				 struct pv_graph **graph);
void pv_graph_destroy(struct pv_graph *graph);

/* The live objects, static ones too, are numbered from 0 in address order. */
typedef uint32_t pv_node;
#define PV_NO_NODE UINT32_MAX

/* PV_NO_NODE if no live object starts there. */
pv_node pv_graph_node(const struct pv_graph *graph, pv_addr object);
pv_addr pv_graph_address(const struct pv_graph *graph, pv_node node);

/* Appends the objects on a shortest path to a live one, from that one back to the start's. */
struct pv_error *pv_graph_route(struct pv_graph *graph, pv_addr object, struct pv_start *start,
				pv_addr_vec *route);

#endif
