/*
 * What the analyses need to know about a garbage-collected runtime, with no knowledge of time.
 * A runtime reads its target wherever that now stands, and drops its caches when the epoch changes.
 * Strings that it hands out last as long as it does.
 */
#ifndef PV_RUNTIME_RUNTIME_H
#define PV_RUNTIME_RUNTIME_H

#include "base/probe.h"
#include "target/target.h"

/* Somewhere in the code. Unknown is NULL or 0. */
struct pv_place {
	const char *function; /* as the source names it */
	const char *file;
	unsigned line;
	pv_addr pc;
	const char *symbol; /* the ELF symbol that covers pc, or failing that the one before it */
	bool in_runtime;    /* part of the runtime system, not of the program or its libraries */
};
typedef PV_VEC(struct pv_place) pv_place_vec;

enum pv_storage {
	PV_STORAGE_MOVABLE,
	PV_STORAGE_LARGE,
	PV_STORAGE_PINNED,
	PV_STORAGE_COMPACT,
	PV_STORAGE_STATIC
};

struct pv_object {
	pv_addr address; /* untagged */
	uint64_t size;	 /* in bytes */
	uint64_t type;	 /* a key for `type_name` */
	enum pv_storage storage;
	int generation;	    /* -1 if it has none */
	pv_addr indirectee; /* if it now only stands for another, as an evaluated thunk does */
};

struct pv_root {
	const char *kind; /* as JSON gives it */
	const char *name;
	struct pv_place place;
};

/* What holds a pointer: a field of an object, a root, both (a stack), or neither that we know. */
struct pv_holder {
	pv_addr address; /* 0 if no object */
	const char *type, *field;
	struct pv_root root; /* `kind` is NULL if no root */
};

enum pv_phase {
	PV_PHASE_STARTING, /* there is no heap yet */
	PV_PHASE_MUTATOR,
	PV_PHASE_COLLECTING,
	PV_PHASE_FINISHED /* the heap has been freed */
};

enum pv_milestone {
	PV_MILESTONE_COLLECTION_END, /* the heap is whole again, and the collection is counted */
	PV_MILESTONE_SHUTDOWN
};

struct pv_runtime;
struct pv_history_ops;

struct pv_runtime_ops {
	void (*destroy)(struct pv_runtime *runtime);
	struct pv_error *(*phase)(struct pv_runtime *runtime, enum pv_phase *phase);

	/*
	 * The object that starts at `address`. The caller vouches that one does; this checks only
	 * that the header makes sense. It also works in the middle of a collection.
	 */
	struct pv_error *(*object_at)(struct pv_runtime *runtime, pv_addr address,
				      struct pv_object *object);
	const char *(*type_name)(struct pv_runtime *runtime, uint64_t type);
	/* What holds the pointer at `slot`, while the collector is updating it. */
	struct pv_error *(*holder)(struct pv_runtime *runtime, const struct pv_thread *collector,
				   pv_addr slot, struct pv_holder *holder);

	void (*place)(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place);
	/* Appends up to `limit` frames of the thread's stack, from its pc outward. */
	struct pv_error *(*stack)(struct pv_runtime *runtime, const struct pv_thread *thread,
				  size_t limit, pv_place_vec *frames);

	struct pv_error *(*milestone)(struct pv_runtime *runtime, enum pv_milestone milestone,
				      struct pv_probe *probe);
	/* How many collections have finished. One that is copying objects is not yet counted. */
	struct pv_error *(*collections)(struct pv_runtime *runtime, uint64_t *count);
	/* At a collection's end: the collector's own figure, which includes any old garbage. */
	struct pv_error *(*live_bytes)(struct pv_runtime *runtime, uint64_t *bytes, bool *exact);

	const struct pv_history_ops *history;
};

/* The first member of each runtime. */
struct pv_runtime {
	const struct pv_runtime_ops *ops;
	const char *name; /* with its version and flavour, for people */
	struct pv_target *target;
	struct pv_symbols *symbols;
	/* Advice for when places have no lines, or NULL if the program has them. */
	const char *no_lines_advice;
};

/*
 * Finds which runtime the program has, from its files alone, so this works before the program has
 * started. PV_ERR_NO_RUNTIME if none. The target and the symbols must outlast it.
 */
struct pv_error *pv_runtime_detect(struct pv_target *target, struct pv_symbols *symbols,
				   struct pv_runtime **runtime);

#endif
