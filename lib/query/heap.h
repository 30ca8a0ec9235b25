/* What the queries about the heap share. */
#ifndef PV_QUERY_HEAP_H
#define PV_QUERY_HEAP_H

#include "analysis/dominators.h"
#include "query/query.h"

#define PV_SHORT_PREVIEW 60

/* The graph of live objects. If any of it could not be read, the answer is marked partial. */
struct pv_error *pv_query_graph(struct pv_session *session, struct pv_graph **graph);
/*
 * Adds `address`, `type`, `size`, and a `preview` of about `width` bytes; for a slice of a buffer
 * also `bytes_used`, `bytes_held` and `buffer`.
 */
struct pv_error *pv_query_describe(struct pv_runtime *runtime, const struct pv_object *object,
				   size_t width, json_t *description);
/* The root that holds the node directly, if no heap object dominates it; else null. */
json_t *pv_query_root_of(const struct pv_dominators *dominators, pv_node node);

#endif
