/* Where a run's time went: a call graph from stacks that are sampled on its replay. */
#ifndef PV_ANALYSIS_TIMING_H
#define PV_ANALYSIS_TIMING_H

#include "analysis/calls.h"
#include "runtime/pool.h"
#include "timeline/timeline.h"

struct pv_timing_options {
	uint64_t samples, seed;
	uint64_t guess_ns; /* how long the run is; a poor guess costs another replay */
};

/* Starts as {0}. The graph's amounts are nanoseconds. */
struct pv_timing {
	struct pv_call_graph graph;
	struct pv_pool labels; /* of the graph's functions that have no name */
	uint64_t time_ns;
	uint64_t intruded_ns; /* the replayer's own: left out of that, but hard to part from it */
	uint64_t samples;     /* as many as were asked for, unless the run is too short */
	uint64_t cut_short;   /* of them, those whose stacks were too deep to read whole */
	uint64_t unreadable;  /* and those whose stacks the runtime could not follow */
	bool falls_short;     /* of the moment */
};

/* From the start up to where the timeline stands. `timing` needs its deinit even on failure. */
struct pv_error *pv_timing_take(struct pv_timeline *timeline, struct pv_runtime *runtime,
				const struct pv_timing_options *options, struct pv_timing *timing);
void pv_timing_deinit(struct pv_timing *timing);

#endif
