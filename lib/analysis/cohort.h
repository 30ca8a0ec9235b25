/* The steps of the profiler, and what each leaves for the next. */
#ifndef PV_ANALYSIS_COHORT_H
#define PV_ANALYSIS_COHORT_H

#include "analysis/draw.h"

struct pv_turns {
	struct pv_turn_probe probes[PV_MOST_TURN_PROBES];
	size_t count;
	PV_VEC(bool) opened; /* for each stop that might have opened a window, whether it did */
};

/*
 * A sample whose blame needs more than its stack, with enough to find its birth again. A mark would
 * be reached only by way of every sample before it.
 */
struct pv_lead {
	struct pv_sample *sample;
	uint64_t event, collections, regs_hash;
	uint64_t group;		   /* equal for those that may take each other's blame */
	bool is_tried, is_settled; /* it has been traced, and to the end */
};
typedef PV_VEC(struct pv_lead) pv_lead_vec;

/* cohort.c. From the moment, fills in the profile's samples but for their births. */
struct pv_error *pv_follow_cohort(const struct pv_profiler *profiler, struct pv_mark *moment,
				  struct pv_turns *turns);
/* unborn.c. At the moment, appends samples that have their birthplaces already. */
struct pv_error *pv_draw_unborn(struct pv_draw *draw, const struct pv_graph *graph,
				pv_sample_vec *drawn);
/* catch.c */
uint64_t pv_hash_place(const struct pv_place *place);
struct pv_error *pv_catch_births(const struct pv_profiler *profiler, const struct pv_turns *turns,
				 pv_lead_vec *leads);
/* leads.c. The first takes down a lead, just after its birth. */
struct pv_error *pv_note_lead(const struct pv_tracer *tracer, const struct pv_stop *stop,
			      struct pv_lead *lead);
struct pv_error *pv_follow_leads(const struct pv_profiler *profiler, pv_lead_vec *leads);

#endif
