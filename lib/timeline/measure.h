/* Measurements of a run, from its start up to where the timeline stands. */
#ifndef PV_TIMELINE_MEASURE_H
#define PV_TIMELINE_MEASURE_H

#include "timeline/timeline.h"

/* Stops the program at random, evenly over the time that it spends in its own instructions. */
struct pv_time_sampler {
	uint64_t mean_gap_ns; /* so each sample stands for this much of that time */
	uint64_t seed;
	/* The timeline's target is at the sample while this runs. */
	struct pv_error *(*take)(void *context, const struct pv_thread *thread);
	void *context;

	/* Ticks that were dropped in code of the timeline's own, which runs amid the program's. */
	uint64_t intrusions;
	bool falls_short; /* it ended at an earlier moment, as this one has no way to it */
};

struct pv_counted {
	pv_addr address;
	bool hides_caller; /* there is no return address on top of the stack */
};

enum pv_arrival {
	PV_ARRIVAL_CALL,      /* `from` is in the call instruction */
	PV_ARRIVAL_TAIL_CALL, /* `from` is the jump */
	PV_ARRIVAL_LOOP,      /* no call, but a jump of the function's own back to its start */
	PV_ARRIVAL_UNKNOWN    /* `from` is 0, or in a call of something else that led here */
};

struct pv_arrivals {
	size_t function; /* its index among those counted */
	enum pv_arrival arrival;
	pv_addr from;
	uint64_t count;
};

struct pv_call_counter {
	struct pv_symbols *symbols;
	const struct pv_counted *functions; /* in rising order of address, each once */
	size_t function_count;
	/* A call that such a function passes on is its caller's. */
	bool (*is_go_between)(void *context, const struct pv_symbol *function);
	/* Before the run: how many places need a trap, which is a thousand times as slow. */
	void (*announce)(void *context, size_t traps);
	void *context;

	PV_VEC(struct pv_arrivals) tallies; /* the result, which the caller frees */
	bool falls_short;		    /* as for a sampler */
};

#endif
