/* A choice among the live instances of a type: filtered, perhaps sampled, and put in order. */
#ifndef PV_ANALYSIS_SELECTION_H
#define PV_ANALYSIS_SELECTION_H

#include "analysis/best.h"
#include "analysis/census.h"

enum pv_sort {
	PV_SORT_ADDRESS,
	PV_SORT_SIZE,
	PV_SORT_RETAINED
};

struct pv_criteria {
	uint64_t limit;
	enum pv_sort sort;
	bool random; /* take a uniform sample, and sort only that */
	uint64_t seed;
	pv_addr retained_by; /* or 0 */
};

struct pv_chosen {
	struct pv_object object;
	uint64_t ordinal; /* its N in TYPE@N */
};

/* Starts as {0}. */
struct pv_selection {
	struct pv_tally total; /* of all that pass the filter */
	PV_VEC(struct pv_chosen) chosen;
};

/* These use up `instances`. */
struct pv_error *pv_select(struct pv_instances *instances, const struct pv_criteria *criteria,
			   struct pv_selection *selection);
/* TYPE@N, for an N from 1 to their number. It does not go through all those before. */
struct pv_error *pv_select_nth(struct pv_instances *instances, uint64_t ordinal,
			       struct pv_object *object);

#endif
