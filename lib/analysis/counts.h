/* Exactly how often some functions were called, and by whom. */
#ifndef PV_ANALYSIS_COUNTS_H
#define PV_ANALYSIS_COUNTS_H

#include "runtime/runtime.h"
#include "timeline/timeline.h"

struct pv_caller {
	/* If it is not known: a function under one of whose calls these were made, or nothing. */
	struct pv_place place;
	bool is_known;
	uint64_t calls, tail_calls; /* the first includes the second */
};

struct pv_count {
	struct pv_function_entry entry;
	struct pv_place place;
	uint64_t calls;
	uint64_t loops; /* its own jumps back to its start, which are not among the calls */
	PV_VEC(struct pv_caller) callers; /* the largest first */
};

/* Starts as {.runtime}. */
struct pv_counts {
	struct pv_runtime *runtime;
	/* Told before the replay how many places need a trap. */
	void (*announce)(void *context, size_t traps);
	void *context;
	PV_VEC(struct pv_count) functions; /* in the end, the most called first */
	bool falls_short;		   /* of the moment */
};

/* A function or a module as the source names it, or else a symbol. */
struct pv_error *pv_counts_add(struct pv_counts *counts, const char *name);
/* From the start up to where the timeline stands. */
struct pv_error *pv_counts_take(struct pv_counts *counts, struct pv_timeline *timeline);
void pv_counts_deinit(struct pv_counts *counts);

#endif
