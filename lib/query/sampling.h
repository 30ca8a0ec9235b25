/* What the queries that run the allocation profiler share. */
#ifndef PV_QUERY_SAMPLING_H
#define PV_QUERY_SAMPLING_H

#include "analysis/sites.h"
#include "query/origin.h"

#define PV_SAMPLING_OPTIONS                                                                        \
	{"type", "TYPE", "spend the samples on this type alone"},                                  \
		{"samples", "N", "how many samples to take (default: 4000)"},                      \
		{"exact", NULL, "trace every object, after saying how long that will take"},       \
		{"seed", "N", "draw another sample (default: 1)"}, PV_BLAME_OPTIONS

/* Starts as {.options}, with what the request does not decide. */
struct pv_sampling {
	struct pv_profile_options options;
	struct pv_blame_rules rules;
	struct pv_profile profile;
	struct pv_sites sites;
	bool is_exact;
};

/* Takes the profile that the request asks for, and warns of whatever falls short in it. */
struct pv_error *pv_sampling_take(struct pv_session *session, const struct pv_request *request,
				  enum pv_grouping grouping, struct pv_sampling *sampling);
void pv_sampling_deinit(struct pv_sampling *sampling);
/* Has the samples followed past the moment, to the end of the run. */
struct pv_error *pv_sampling_to_the_end(struct pv_session *session, struct pv_sampling *sampling);
/* `exact`, `samples`, `seed`, `type`, `objects` and `bytes`. */
struct pv_error *pv_sampling_describe(const struct pv_sampling *sampling, json_t *document);
/* Those, and the rest of the keys of `sites`. */
struct pv_error *pv_sampling_add_sites(const struct pv_sampling *sampling, json_t *document);

#endif
