/* Where an object came from, for the queries that say so. */
#ifndef PV_QUERY_ORIGIN_H
#define PV_QUERY_ORIGIN_H

#include "analysis/trace.h"
#include "query/query.h"

#define PV_BLAME_OPTIONS                                                                           \
	{"mine", "PATTERN", "which modules, functions or files are yours to blame"},               \
	{                                                                                          \
		"thunks", "N", "how far to follow library thunks for the blame (default 250000)"   \
	}

struct pv_error *pv_request_blame_rules(const struct pv_request *request,
					struct pv_blame_rules *rules);
/* Traces the object, and adds `allocation`, `blame` and `forced_by`. The caller deinits `trace`. */
struct pv_error *pv_add_origin(struct pv_session *session, const struct pv_object *object,
			       struct pv_trace *trace, json_t *keys);
/* Adds where each link came from to the steps of the first `count` paths, as JSON has them. */
struct pv_error *pv_add_sites(struct pv_session *session, const struct pv_request *request,
			      json_t *paths, size_t count);

#endif
