/*
 * The live objects, found by a walk from the roots, one rank of them at a time, that keeps only a
 * bit for each. It also learns which globals are live, which shortest paths need to know first.
 */
#ifndef PV_ANALYSIS_GRAPH_H
#define PV_ANALYSIS_GRAPH_H

#include "analysis/marks.h"
#include "base/progress.h"
#include "runtime/runtime.h"

/* How many objects a loop over all of them takes between ticks of progress. */
#define PV_TICK_INTERVAL 8192

struct pv_tally {
	uint64_t objects, bytes;
};

/* A global, and the stage of the walk at which it turned out to be live. */
struct pv_global {
	struct pv_start start;
	unsigned stage;
};

/* A keyed edge that was followed. The keeper is its key, or its holder if that never dies. */
struct pv_keyed {
	pv_addr keeper, target;
};

typedef PV_VEC(uint32_t) pv_type_counts; /* by pv_object.type */

struct pv_graph {
	struct pv_runtime *runtime;
	struct pv_progress *progress;
	pv_start_vec starts;
	uint64_t *firsts;   /* a bit for each start that was the first way to its target */
	const char *caveat; /* why roots may be missing, or NULL */

	struct pv_marks live; /* static objects too */
	PV_VEC(struct pv_global) globals;
	pv_addr_vec statics;
	PV_VEC(struct pv_keyed) keyed;
	PV_VEC(struct pv_tally) by_type; /* by pv_object.type; these leave out static objects */
	struct pv_map by_span;		 /* pv_type_counts, by address / PV_MARKS_SPAN */
	struct pv_tally total;
	uint64_t external_bytes; /* of the total: those that lie outside the heap */
	uint64_t guessed_bytes;	 /* those that only conservative roots lead to */
	uint64_t unreadable;
	pv_addr first_unreadable;

	/* NULL until asked for. */
	struct pv_tree *tree;
	struct pv_dominators *dominators;
	struct pv_texts *texts;
};

struct pv_error *pv_graph_create(struct pv_runtime *runtime, struct pv_progress *progress,
				 struct pv_graph **graph);
void pv_graph_destroy(struct pv_graph *graph);

/* The live objects, static ones too, are numbered from 0 in address order. */
typedef uint32_t pv_node;
#define PV_NO_NODE UINT32_MAX

/* PV_NO_NODE if no live object starts there. */
static inline pv_node pv_graph_node(const struct pv_graph *graph, pv_addr object)
{
	return pv_marks_rank(&graph->live, object);
}

static inline pv_addr pv_graph_address(const struct pv_graph *graph, pv_node node)
{
	pv_addr object;
	pv_marks_select(&graph->live, node, 1, &object);
	return object;
}

/* Fills an empty `route` with a shortest path to a live object, from the start's target down. */
struct pv_error *pv_graph_route(struct pv_graph *graph, pv_addr object, struct pv_start *start,
				pv_addr_vec *route);

#endif
