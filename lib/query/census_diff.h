/* The difference between two census documents. */
#ifndef PV_QUERY_CENSUS_DIFF_H
#define PV_QUERY_CENSUS_DIFF_H

#include "query/query.h"

/*
 * Gives each row of `census` its change since `base`, adds the types that only `base` has, and puts
 * the largest change first. The totals' changes go into `base`, which loses its rows.
 */
struct pv_error *pv_census_subtract(json_t *census, json_t *base);

#endif
