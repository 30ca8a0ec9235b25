/* A call's options are those of the query behind it, which checks their values and has defaults. */
#ifndef PV_API_OPTIONS_H
#define PV_API_OPTIONS_H

#include "query/query.h"

/*
 * `allowed` has forms such as "--exact" and "--type=TYPE". Both lists end with NULL. `options` and
 * `operand` may be NULL. The request is the caller's to destroy.
 */
struct pv_error *pv_api_request(const char *query, const char *operand, const char *const *options,
				const char *const *allowed, struct pv_request **request);

#endif
