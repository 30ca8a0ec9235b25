/* The live objects by type: how many there are, and which they are. */
#ifndef PV_ANALYSIS_CENSUS_H
#define PV_ANALYSIS_CENSUS_H

#include "analysis/graph.h"

struct pv_census_row {
	const char *type;
	struct pv_tally tally;
};
typedef PV_VEC(struct pv_census_row) pv_census;

/* One row for each name, or for each of the runtime's representations, largest first. */
struct pv_error *pv_census_take(const struct pv_graph *graph, bool by_representation,
				pv_census *census);

/* Goes through the live instances of a TYPE in address order. */
struct pv_instances {
	struct pv_graph *graph;
	bool *wanted; /* by pv_object.type */
	struct pv_tally total;
	const char *name; /* the type's full name, if the instances share one */
	pv_addr next;
	uint64_t visited;
};

/* PV_ERR_UNKNOWN_TYPE or PV_ERR_AMBIGUOUS, with what might have been meant. */
struct pv_error *pv_instances_init(struct pv_instances *instances, struct pv_graph *graph,
				   const char *type);
void pv_instances_deinit(struct pv_instances *instances);
/* There are `total.objects` of them. */
struct pv_error *pv_instances_next(struct pv_instances *instances, struct pv_object *object);

#endif
