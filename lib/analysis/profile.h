/*
 * The allocation profiler: a weighted sample of a recorded program's objects, each with the stack
 * that allocated it, the line to blame, and what the collector did with it. One replay notes every
 * move, which leads from any object back to its first address. Another catches the allocations.
 */
#ifndef PV_ANALYSIS_PROFILE_H
#define PV_ANALYSIS_PROFILE_H

#include "analysis/blame.h"
#include "analysis/census.h"
#include "analysis/heap.h"

enum pv_population {
	PV_POPULATION_LIVE,	 /* at the moment */
	PV_POPULATION_ALLOCATED, /* from the start of the run up to the moment */
	PV_POPULATION_CHOSEN	 /* just `chosen` */
};

struct pv_profile_options {
	enum pv_population population;
	const char *type;      /* a TYPE, or NULL for all */
	const pv_addr *chosen; /* the objects' own addresses at the moment */
	size_t chosen_count;
	uint64_t samples; /* 0 to take every object */
	uint64_t seed;
	const struct pv_blame_rules *rules; /* NULL for no blame, which may save replays */
	size_t earlier;	 /* of the live heap: also sample it at up to this many earlier collections
			  */
	bool keep_moves; /* fill in each sample's `moves` */
	bool to_the_end; /* follow the samples past the moment, to their deaths */
	/* Called once the objects are counted, before the long part. May be NULL. */
	void (*announce)(void *context, uint64_t objects);
	void *context;
};

/* An allocating stack. Samples that have the same one share it. */
struct pv_birthplace {
	const char *type;   /* as it was made */
	pv_place_vec stack; /* from the storing instruction outward; `thunk` is only 0 or not */
	bool stack_cut_short;
	size_t allocation;	    /* the first frame outside the runtime system, or else 0 */
	struct pv_place blame, via; /* as far as this stack alone says; unknown has no pc */
};

/* Why a sample has no blame. */
enum pv_unknown {
	PV_KNOWN,
	PV_UNKNOWN_NOT_YOURS,  /* no code of the user's had a part in it */
	PV_UNKNOWN_LONG_CHAIN, /* the limit on library thunks was reached */
	PV_UNKNOWN_UNTRACED    /* its allocation, or that of a thunk behind it, was not found */
};

struct pv_hop {
	uint64_t gc;
	pv_addr from, to;
};
typedef PV_VEC(struct pv_hop) pv_hop_vec;

struct pv_sample {
	pv_addr address; /* at its draw's moment; 0 if it had been freed by then */
	uint64_t size;
	const char *type; /* as `census` has it, or for what was allocated, as it was made */
	/* It stands for `bytes` bytes, and so for bytes / size objects. */
	uint64_t bytes;
	uint32_t hits; /* how many random bytes fell in it; 0 if it was taken for certain */

	const struct pv_birthplace *birthplace; /* NULL if its allocation was not found */
	const struct pv_birthplace *blamed;	/* has its blame; NULL if `unknown` says why not */
	enum pv_unknown unknown;
	pv_addr born_at;     /* 0 if not known */
	uint64_t born_after; /* collections completed by then */
	int64_t thread;
	uint64_t freed_by; /* that collection; 0 if none, as far as it was followed */
	pv_hop_vec moves;  /* oldest first */
};

/* The samples of one moment. Their `bytes` add up to `total.bytes`. */
struct pv_draw {
	uint64_t collections;	  /* completed by then */
	uint64_t allocated_bytes; /* by then */
	struct pv_tally total;	  /* of what was allocated, `objects` is an estimate */
	uint64_t hits;		  /* random bytes drawn; 0 if every object was taken */
	uint64_t random_bytes;	  /* how many they were drawn from */
	PV_VEC(struct pv_sample) samples;
	pv_census types; /* exact; only with `earlier` */
};

/* Starts as {0}. Its strings last as long as the runtime. */
struct pv_profile {
	struct pv_draw draw;
	PV_VEC(struct pv_draw) earlier; /* oldest first, each at the end of a collection */
	const char *type;		/* the TYPE's full name, if it has just one */
	struct pv_map birthplaces;
};

/*
 * `start` marks the start of the run, on a timeline that has `cheap_steps`. The timeline comes back
 * to where it was. The profile needs its deinit even after a failure.
 */
struct pv_error *pv_profile_take(const struct pv_tracer *tracer, struct pv_heap *heap,
				 struct pv_mark *start, struct pv_progress *progress,
				 const struct pv_profile_options *options,
				 struct pv_profile *profile);
void pv_profile_deinit(struct pv_profile *profile);

#endif
