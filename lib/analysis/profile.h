/*
 * The allocation profiler: a weighted sample of a recorded program's objects, each with the stack
 * that allocated it, the line to blame, and what the collector did with it.
 *
 * Every object draws a priority, an exponential random number over its size, and a sample is those
 * below some threshold. One replay finds them and follows them through each collection (cohort.c).
 * Another catches the allocations of those that turned out to matter (catch.c).
 */
#ifndef PV_ANALYSIS_PROFILE_H
#define PV_ANALYSIS_PROFILE_H

#include "analysis/blame.h"
#include "analysis/census.h"
#include "analysis/heap.h"

#define PV_MOST_POINTS 64

struct pv_profile_options {
	bool allocated;	  /* everything up to the moment, rather than what is live at it */
	const char *type; /* a TYPE, or NULL for all */
	pv_addr object;	  /* if not 0, just this live one */
	uint64_t samples; /* 0 to take every object */
	uint64_t seed;
	const struct pv_blame_rules *rules;
	bool no_blame;	   /* beyond what each stack says by itself */
	bool over_time;	   /* also sample the live heap at other moments */
	bool needs_stacks; /* of every sample, even where its own instruction is to blame */
	bool keep_moves;
	uint64_t last_gc; /* if it is after the moment, the samples are followed to the end */
	/* Called once the objects are counted, before the long part. May be NULL. */
	void (*announce)(void *context, uint64_t objects);
	void *context;
};

/* An allocating stack. Samples that have the same one share it. */
struct pv_birthplace {
	const char *type;   /* as it was made */
	pv_place_vec stack; /* from the storing instruction outward; `thunk` is only 0 or not */
	bool stack_cut_short;
	size_t allocation;     /* the first frame outside the runtime system, or else 0 */
	struct pv_blame blame; /* as far as this stack alone says */
	bool in_library_thunk; /* the blame lies with whoever made that */
};

struct pv_sample {
	pv_addr address; /* at the moment, if it is live then; else 0 */
	pv_addr born_at, last_at;
	uint64_t size;	 /* at the moment if it is live then, and otherwise as last seen */
	uint64_t extent; /* the size by which it was drawn */
	/* Where sizes vary: as last seen, even past the moment; and at the last point that it had.
	 */
	uint64_t latest_size, point_size;
	uint64_t type;
	uint64_t serial; /* in order of birth within a lane */
	double priority;
	uint64_t points;	       /* a bit for each at which it was live */
	uint32_t born_after, freed_by; /* collections; the second is 0 if it never was */
	uint32_t window, lane;
	bool counts; /* in the main sample, and not only over time */

	const struct pv_birthplace *birthplace; /* NULL if its allocation was not found */
	const struct pv_blame *blame;		/* NULL if nobody is to blame, or nobody known */
	bool is_inferred; /* that is the blame of another with the same stack */
	bool is_untraced; /* its blame lies behind a thunk, and none like it was traced */
	int64_t thread;
};
typedef PV_VEC(struct pv_sample) pv_sample_vec;

/* A moment at which it is known which samples were live. */
struct pv_point {
	uint64_t gc, allocated_bytes, time_ns;
};

struct pv_hop {
	uint64_t serial, gc;
	pv_addr from, to;
};

/* A sample had this size at the points before the one at which so much had been allocated. */
struct pv_former_size {
	uint64_t serial, allocated_bytes, size;
};

/* Starts as {0}. Its strings last as long as the runtime. */
struct pv_profile {
	pv_sample_vec samples; /* by serial */
	double threshold;      /* of those that count; infinite if every object was taken */
	struct pv_tally total; /* of the population, where known; else 0 */
	const char *type;      /* the TYPE's full name, if it has just one */

	struct pv_point points[PV_MOST_POINTS];
	size_t point_count, moment_point;
	double points_threshold;
	PV_VEC(struct pv_former_size) former_sizes; /* by serial, and then in order of time */
	PV_VEC(struct pv_hop) hops; /* in order of time; some are of samples that were dropped */

	struct pv_map birthplaces;
	PV_VEC(struct pv_blame *) traced; /* blames that were followed through thunks */
};

uint64_t pv_sample_size_at(const struct pv_profile *profile, const struct pv_sample *sample,
			   size_t point);
/* How likely an object was to be drawn. */
double pv_sample_chance(const struct pv_sample *sample, double threshold);

struct pv_profiler {
	struct pv_tracer tracer; /* on a timeline that has `cheap_steps` */
	struct pv_heap *heap;
	struct pv_mark *start; /* before anything is allocated */
	struct pv_progress *progress;
	const struct pv_profile_options *options;
	struct pv_profile *profile;
};

/* The timeline comes back to where it was. The profile needs its deinit even after a failure. */
struct pv_error *pv_profile_take(const struct pv_profiler *profiler);
void pv_profile_deinit(struct pv_profile *profile);

#endif
