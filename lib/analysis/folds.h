/* The stretches of a long path that each read better as one line. */
#ifndef PV_ANALYSIS_FOLDS_H
#define PV_ANALYSIS_FOLDS_H

#include "analysis/retainers.h"

#define PV_FOLD_TYPES 4

struct pv_fold {
	size_t first, length;
	/* It repeats the types of its first `period` steps. If 0, they recur in no fixed order. */
	size_t period;
	/* Only with no period: how many types it has, and the commonest, most first. */
	size_t type_count;
	struct pv_fold_type {
		const char *name;
		size_t steps;
	} types[PV_FOLD_TYPES];
};
typedef PV_VEC(struct pv_fold) pv_fold_vec;

/* Appends them in order. They do not overlap, and leave out the path's two ends. */
struct pv_error *pv_path_folds(const struct pv_graph *graph, const struct pv_path *path,
			       pv_fold_vec *folds);

#endif
