/* Replies that are kept in a recording's cache, so that asking again needs no replay. */
#ifndef PV_QUERY_ANSWERS_H
#define PV_QUERY_ANSWERS_H

#include "query/request.h"

/* The whole document, as a new reference, or NULL if it has not been kept. */
json_t *pv_answer_recall(struct pv_session *session, const struct pv_request *request);
/* Keeps it only if the same request always has the same answer. */
void pv_answer_remember(struct pv_session *session, const struct pv_request *request,
			const json_t *document);

#endif
