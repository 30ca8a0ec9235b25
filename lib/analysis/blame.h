/*
 * Whose line built an object. The allocating instruction is usually a library's, and for lazy data
 * the stack shows who demanded the value. So this follows the thunks back to who asked for it.
 */
#ifndef PV_ANALYSIS_BLAME_H
#define PV_ANALYSIS_BLAME_H

#include "analysis/birth.h"

struct pv_blame_rules {
	const char *mine; /* patterns for the user's code, between commas; NULL to let the runtime
			     guess */
	uint64_t most_thunks;
};

/* A place that is unknown has no pc. */
struct pv_blame {
	struct pv_place place;
	struct pv_place via; /* the library function that was at work for it */
	struct pv_place forced_by;
	uint64_t thunks;	  /* how many were followed back */
	struct pv_error *why_not; /* if the search had to stop short; the caller's to free */
};

/* Starts where the object is being allocated, and may leave the timeline anywhere before that. */
struct pv_error *pv_find_blame(const struct pv_tracer *tracer, const struct pv_birth *birth,
			       const struct pv_blame_rules *rules, struct pv_blame *blame);

/* What one allocation says by itself. Starts as {0}, and may be used again and again. */
struct pv_verdict {
	pv_place_vec stack; /* the caller's to free */
	struct pv_place place, via;
	pv_addr thunk; /* if there is no place: whoever is to blame for this one, or else nobody */
};

/* One step of that search, without moving. It reads at least `frames` of the stack. */
struct pv_error *pv_judge_birth(const struct pv_tracer *tracer, const struct pv_birth *birth,
				const struct pv_blame_rules *rules, size_t frames,
				struct pv_verdict *verdict);
bool pv_is_mine(const struct pv_blame_rules *rules, const struct pv_place *place);

#endif
