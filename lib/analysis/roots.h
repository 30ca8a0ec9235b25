/* The roots as people count them, each with what it alone keeps alive. */
#ifndef PV_ANALYSIS_ROOTS_H
#define PV_ANALYSIS_ROOTS_H

#include "analysis/graph.h"

struct pv_root_row {
	const char *kind;
	uint64_t identity;
	const struct pv_start *start; /* its first, which lasts as long as the graph */
	pv_addr object;		      /* of those that it points to, the one that retains most */
	struct pv_tally retained;
};

struct pv_root_kind {
	const char *kind;
	uint64_t count;
	struct pv_tally retained; /* the sum over its roots */
};

/* Starts as {0}. Both lists have the largest first. */
struct pv_roots {
	PV_VEC(struct pv_root_row) rows;
	PV_VEC(struct pv_root_kind) kinds;
	struct pv_tally shared; /* live, and retained by no one root */
};

struct pv_error *pv_roots_find(struct pv_graph *graph, struct pv_roots *roots);
void pv_roots_deinit(struct pv_roots *roots);

#endif
