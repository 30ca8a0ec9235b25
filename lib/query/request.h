/* A parsed request, as the files of the query framework share it. Queries use query.h. */
#ifndef PV_QUERY_REQUEST_H
#define PV_QUERY_REQUEST_H

#include "query/query.h"

struct pv_given_option {
	const char *name;
	char *value;
};

struct pv_request {
	enum pv_front_end front_end;
	const struct pv_query *query;
	char *target;
	struct pv_text operand;
	PV_VEC(struct pv_given_option) options;
};

/* The options that every query has: anywhere, and in that front end alone (or NULL). */
extern const struct pv_option pv_common_options[];
const struct pv_option *pv_front_end_options(enum pv_front_end front_end);
/* The option that a word such as --limit or --limit=5 names, in any front end. NULL if none. */
const struct pv_option *pv_query_option(const struct pv_query *query, const char *word);

bool pv_request_spans_run(const struct pv_request *request);

/* "provenance inspect TARGET OBJECT [OPTIONS]" */
void pv_query_usage(const struct pv_query *query, enum pv_front_end front_end, struct pv_text *out);

/* The value of a `moment_details` key. */
json_t *pv_moment_details(const struct pv_session_moment *moment);

#endif
