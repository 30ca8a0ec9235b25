/* The live objects by type: how many there are, and which they are. */
#ifndef PV_ANALYSIS_CENSUS_H
#define PV_ANALYSIS_CENSUS_H

#include "analysis/graph.h"

struct pv_census_row {
	const char *type;
	struct pv_tally tally;
	uint64_t key; /* of the type with that name that has the most bytes */
};
typedef PV_VEC(struct pv_census_row) pv_census;

/*
 * One row for each name, or for each of the runtime's representations, largest first. By name, the
 * cells of strings are taken out of their own type's row, into one for PV_TYPE_STRING.
 */
struct pv_error *pv_census_take(struct pv_graph *graph, bool by_representation, pv_census *census);
/* Merges the rows that have one name, and puts the largest first. */
void pv_census_sort(pv_census *census);

/* Goes through the live instances of a TYPE in address order. */
struct pv_instances {
	struct pv_graph *graph;
	bool *wanted; /* by pv_object.type */
	struct pv_tally total;
	const char *name;	      /* the type's full name, if the instances share one */
	const struct pv_texts *texts; /* if the instances are whole strings */
	pv_addr next;
	uint64_t visited;
};

/* PV_ERR_UNKNOWN_TYPE or PV_ERR_AMBIGUOUS, with what might have been meant. */
struct pv_error *pv_instances_init(struct pv_instances *instances, struct pv_graph *graph,
				   const char *type);
void pv_instances_deinit(struct pv_instances *instances);
/*
 * There are `total.objects` of them. A string has the address of its first cell, the size of all
 * its cells, and the type PV_TYPE_STRING. Strings may share cells, which `total` counts once.
 */
struct pv_error *pv_instances_next(struct pv_instances *instances, struct pv_object *object);

#endif
