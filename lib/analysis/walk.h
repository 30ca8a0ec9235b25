/*
 * What the graph's two walks share: the order in which roots and waiting edges are tried, and the
 * scanning of a batch of objects. Both pass through the same stages, and so reach the same objects.
 */
#ifndef PV_ANALYSIS_WALK_H
#define PV_ANALYSIS_WALK_H

#include "analysis/graph.h"

/* An edge that has to wait for its key, or for every exact path to be tried. */
struct pv_waiting {
	pv_addr holder, target, key;
	bool keyed; /* otherwise conservative */
	bool more_keys;
};

struct pv_walk;

struct pv_walk_ops {
	/* `reach` is for the strong edges of the object being scanned. */
	void (*reach)(struct pv_walk *walk, pv_addr target);
	void (*begin)(struct pv_walk *walk, const struct pv_start *start);
	void (*release)(struct pv_walk *walk, const struct pv_waiting *edge);
	bool (*has_reached)(const struct pv_walk *walk, pv_addr object);
	/* Moves some pending objects into the batch, or none if there are none. */
	void (*fill)(struct pv_walk *walk);
	/* Follows the edges of the batch, which has been outlined. */
	struct pv_error *(*follow)(struct pv_walk *walk);
	const char *activity;
};

/* The first member of each walk. Starts as {.ops, .graph}. */
struct pv_walk {
	struct pv_edge_visitor visitor;
	const struct pv_walk_ops *ops;
	struct pv_graph *graph;
	struct pv_batch *batch;
	pv_addr scanning;
	PV_VEC(struct pv_waiting) waiting;
	enum pv_rank rank;
	bool from_guesses; /* it is following the conservative roots */
	unsigned stage;
	size_t globals_begun;
	bool out_of_memory;
};

struct pv_error *pv_walk_run(struct pv_walk *walk);
/* For an object that has no outline. */
struct pv_error *pv_walk_scan(struct pv_walk *walk, pv_addr address, struct pv_object *object);

/* One bad object makes an answer partial, not impossible. Frees and forgives such an error. */
static inline struct pv_error *pv_forgive_damage(struct pv_error *error)
{
	if (error && error->code != PV_ERR_NOT_OBJECT && error->code != PV_ERR_BAD_HEAP)
		return error;
	pv_error_free(error);
	return NULL;
}

#endif
