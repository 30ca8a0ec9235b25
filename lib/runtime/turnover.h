/*
 * What a runtime knows about its objects in bulk: where the new ones are, and what a collection
 * does with each. Time is cut into windows, such as from one collection to the next.
 */
#ifndef PV_RUNTIME_TURNOVER_H
#define PV_RUNTIME_TURNOVER_H

#include "runtime/history.h"

/* What can happen at a stop, in this order. */
enum {
	PV_TURN_CLOSE = 1,  /* the window ends, and `young` can list what it made */
	PV_TURN_SETTLE = 2, /* a collection has decided fates, and has destroyed no evidence */
	PV_TURN_OPEN = 4    /* a window begins: a store to free memory is now an allocation */
};

#define PV_MOST_TURN_PROBES 24
#define PV_GENERATIONS 4

struct pv_turn_probe {
	struct pv_probe probe;
	unsigned turns; /* those that it may mean */
};

struct pv_turn {
	unsigned turns;
	bool heap_is_whole; /* it can be walked */
	/*
	 * A turn may come with the wish for survivors alone. A runtime may grant it by closing the
	 * window late, once its collection is counted, and leaving the dead out of `young`.
	 */
	bool wants_survivors, is_late;
	uint64_t dead_bytes;
	/* Of a collection that settles. */
	uint64_t gc;
	unsigned youngest, oldest; /* the generations whose fates it decides */
	bool is_full;		   /* only live objects are left */
	/* Of a collector that marks while the program runs. It may end and begin at one stop. */
	bool ends_marking;   /* it frees just those that were dead when marking began */
	bool begins_marking; /* every object is old, and the number of this moment is `gc` */
};

/* The objects of one lane get their headers in order, extent by extent. Lanes interleave. */
struct pv_extent {
	pv_addr start, end;
	uint32_t lane;
	uint64_t external; /* the bytes that its objects have outside the heap */
};
typedef PV_VEC(struct pv_extent) pv_extent_vec;

/* An object at the end of the window that it was made in. */
struct pv_newborn {
	pv_addr address;
	uint64_t size; /* all that was handed out for it, with any padding */
	uint64_t type;
	bool overwritten; /* it no longer shows what it was made as */
	unsigned generation;
};
typedef PV_VEC(struct pv_newborn) pv_newborn_vec;

/* An object that is being followed. */
struct pv_whereabouts {
	pv_addr address; /* 0 once it is freed */
	unsigned generation;
	uint64_t size; /* may be brought up to date */
};

enum pv_birth_order {
	PV_BORN_AFTER,
	PV_BORN_EITHER_WAY,
	PV_BORN_TOGETHER /* it has been made already, by this same call */
};

/* A runtime's notes, from one turn to the next. */
struct pv_turnover;

struct pv_turnover_ops {
	/* An object's size is not known from its extent: it owns other memory, which may grow. */
	bool sizes_vary;
	/* Sentences on what is live but never a newborn. */
	const char *unborn;

	/* Works before the program has started, but not before its runtime is loaded. */
	struct pv_error *(*probes)(struct pv_runtime *runtime,
				   struct pv_turn_probe probes[PV_MOST_TURN_PROBES], size_t *count);
	struct pv_error *(*create)(struct pv_runtime *runtime, struct pv_turnover **turnover);
	void (*destroy)(struct pv_turnover *turnover);

	/* At one of the probes. `turn` comes with all that the probe may mean, and may lose some.
	 */
	struct pv_error *(*turn)(struct pv_turnover *turnover, size_t probe,
				 const struct pv_thread *thread, struct pv_turn *turn);
	struct pv_error *(*open)(struct pv_turnover *turnover);
	/* As a window closes, or earlier with a whole heap: what it has handed out, lane by lane.
	 */
	struct pv_error *(*young)(struct pv_turnover *turnover, const pv_extent_vec **extents);
	/* Appends an extent's objects in the order of their making. Their sizes add up to its own,
	 * with `external`.
	 */
	struct pv_error *(*newborns)(struct pv_turnover *turnover, const struct pv_extent *extent,
				     pv_newborn_vec *newborns);
	/* As a collection settles. */
	struct pv_error *(*fate)(struct pv_turnover *turnover, struct pv_whereabouts *object);

	/* Whether a newborn of one type may later be of the other. */
	bool (*may_become)(struct pv_runtime *runtime, uint64_t first, uint64_t later);
	/* Whether newborns of this TYPE may be `overwritten`. May be NULL. */
	bool (*is_lazy_type)(struct pv_runtime *runtime, const char *text);

	/*
	 * Just after a store to a newborn's header: whether it made the object. `type` comes as the
	 * newborn's, and may be corrected.
	 */
	bool (*is_birth)(struct pv_runtime *runtime, const struct pv_thread *thread,
			 const struct pv_store *store, uint64_t *type);
	/* Just after the birth at `address`: how it is with `later`, which follows it in its lane.
	 */
	enum pv_birth_order (*birth_order)(struct pv_runtime *runtime,
					   const struct pv_thread *thread, pv_addr address,
					   pv_addr later);

	/*
	 * Whether a type's objects come to be in no window, as a stack's frames do, and yet each
	 * shows the place that it is for. Both are NULL if there are none.
	 */
	bool (*is_unborn)(struct pv_runtime *runtime, uint64_t type);
	void (*unborn_place)(struct pv_runtime *runtime, pv_addr address, struct pv_place *place);
};

#endif
