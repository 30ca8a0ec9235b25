/* What the collector has done since the program began, by the runtime's own counters. */
#ifndef PV_RUNTIME_TOTALS_H
#define PV_RUNTIME_TOTALS_H

#include "runtime/runtime.h"

#define PV_MAX_GENERATIONS 64

/* Every time here is -1 if unknown. */
struct pv_times {
	int64_t user_ns, system_ns, cpu_ns, elapsed_ns;
};
#define PV_NO_TIMES ((struct pv_times){-1, -1, -1, -1})

/* Of the collections whose oldest generation was this one. */
struct pv_generation_totals {
	uint64_t collections;
	int64_t cpu_ns, elapsed_ns, longest_ns;
};

#define PV_MAX_COUNTERS 24

/* A runtime may ask the kernel for a figure each time, and so not have it. */
enum pv_counted {
	PV_COUNTED_BY_RUNTIME,
	PV_COUNTED_USER_NS,
	PV_COUNTED_SYSTEM_NS,
	PV_COUNTED_ELAPSED_NS,
	PV_COUNTED_MINOR_FAULTS,
	PV_COUNTED_MAJOR_FAULTS
};

/* A figure that the runtime gives its own programs, by the name that it has there. */
struct pv_counter {
	char name[32]; /* empty past the last */
	uint64_t value;
};

/* Up to the end of the last collection, or of the run once the runtime has shut down. */
struct pv_totals {
	uint64_t collections, allocated_bytes, copied_bytes;
	uint64_t max_live_bytes; /* after a full collection */
	bool lacks_max_live;
	bool lacks_sums; /* `copied_bytes` and the maxima are known only from every collection's own
			  */
	uint64_t max_heap_bytes;
	size_t generation_count;
	/* The last has any older ones too. All are 0 once the runtime has shut down. */
	struct pv_generation_totals generations[PV_MAX_GENERATIONS];
	struct pv_times mutator, collector, total;
	struct pv_counter counters[PV_MAX_COUNTERS];
	/* Any but the first means that the counter's value is not known. */
	enum pv_counted sources[PV_MAX_COUNTERS];
};

#endif
