/* The objects that no root leads to, but that have not been freed yet. */
#ifndef PV_ANALYSIS_DEAD_H
#define PV_ANALYSIS_DEAD_H

#include "analysis/census.h"

/* Rows as for the live. Only for a runtime that has `next_occupant`. */
struct pv_error *pv_dead_take(struct pv_graph *graph, bool by_representation, pv_census *census);

#endif
