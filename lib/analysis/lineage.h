/*
 * Skips back along a long chain of thunks, each made while the one before it was being evaluated,
 * as in a lazy list. Tracing one takes milliseconds. But a few instructions make them all, so one
 * pass with breakpoints there gives every link between two collections.
 */
#ifndef PV_ANALYSIS_LINEAGE_H
#define PV_ANALYSIS_LINEAGE_H

#include "analysis/birth.h"

struct pv_maker {
	pv_addr store;
	pv_addr seen_at; /* where a birth stopped, which may be just after the store */
	bool used;
};

struct pv_lineage {
	const struct pv_tracer *tracer;
	/* The thunk being evaluated, unless the user's code is nearer; else, or in doubt, 0. */
	pv_addr (*parent)(void *context, const struct pv_thread *thread);
	void *context;
	PV_VEC(struct pv_maker) makers;
};

/*
 * At the birth of a thunk whose parent is `thunk`. Changes that for the earliest ancestor that it
 * can, counts the links, and leaves the timeline where that one is being evaluated.
 */
struct pv_error *pv_lineage_skip(struct pv_lineage *lineage, struct pv_birth *birth, pv_addr *thunk,
				 uint64_t *links);

#endif
