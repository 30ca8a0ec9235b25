/* The parts of `calls` that measure a replay. Each adds its keys to the document. */
#ifndef PV_QUERY_CALLS_H
#define PV_QUERY_CALLS_H

#include "query/query.h"

struct pv_error *pv_calls_add_times(struct pv_session *session, const struct pv_request *request,
				    json_t *document);
struct pv_error *pv_calls_add_counts(struct pv_session *session, const struct pv_request *request,
				     json_t *document);
/* Says how long counting will take. A target that cannot be counted is left for the answer. */
struct pv_error *pv_calls_announce_counts(struct pv_session *session, enum pv_journey journey);

#endif
