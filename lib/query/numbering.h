/* Gives numbers to the objects in an answer, and shows them in its margin. */
#ifndef PV_QUERY_NUMBERING_H
#define PV_QUERY_NUMBERING_H

#include "query/query.h"
#include "session/results.h"

/*
 * Fills `reply->numbered` from the finished `reply->out`: the objects in the order in which they
 * are shown. In text, that is the first on each line. If memory runs out, some have no number.
 */
void pv_number_results(const struct pv_request *request, const json_t *document,
		       struct pv_results *results, struct pv_reply *reply);
/* Writes `prefix` and its number before each numbered line of a text answer. */
void pv_label_results(struct pv_reply *reply, const char *prefix);

#endif
