/* The steps of the profiler, and what each leaves for the next. */
#ifndef PV_ANALYSIS_COHORT_H
#define PV_ANALYSIS_COHORT_H

#include "analysis/profile.h"
#include "runtime/turnover.h"

struct pv_turns {
	struct pv_turn_probe probes[PV_MOST_TURN_PROBES];
	size_t count;
	PV_VEC(bool) opened; /* for each stop that might have opened a window, whether it did */
};

/* Where a sample was born, for one whose blame needs more than its stack. */
struct pv_lead {
	struct pv_sample *sample;
	struct pv_mark *mark; /* may be NULL */
	uint64_t header;
	bool is_settled; /* it was traced to the end */
};
typedef PV_VEC(struct pv_lead) pv_lead_vec;

/* cohort.c. From the moment, fills in the profile's samples but for their births. */
struct pv_error *pv_follow_cohort(const struct pv_profiler *profiler, struct pv_mark *moment,
				  struct pv_turns *turns);
/* catch.c */
struct pv_error *pv_catch_births(const struct pv_profiler *profiler, const struct pv_turns *turns,
				 pv_lead_vec *leads);
/* leads.c */
struct pv_error *pv_follow_leads(const struct pv_profiler *profiler, pv_lead_vec *leads);

#endif
