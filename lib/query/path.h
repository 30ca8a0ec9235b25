/* A path from a root, as JSON. */
#ifndef PV_QUERY_PATH_H
#define PV_QUERY_PATH_H

#include "analysis/retainers.h"
#include "query/query.h"

/* Adds `root`, `length` and `steps`. The path has at least one object. */
struct pv_error *pv_query_describe_path(struct pv_session *session,
					const struct pv_request *request,
					const struct pv_graph *graph, const struct pv_path *path,
					json_t *description);

#endif
