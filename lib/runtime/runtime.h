/*
 * What the analyses need to know about a garbage-collected runtime, with no knowledge of time.
 * A runtime reads its target wherever that now stands, and drops its caches when the epoch changes.
 * Strings that it hands out last as long as it does. In the name of a root, an object or a field, a
 * value from the heap comes after `"`, `[` or ` (`, where `report --no-values` cuts the name.
 */
#ifndef PV_RUNTIME_RUNTIME_H
#define PV_RUNTIME_RUNTIME_H

#include "base/probe.h"
#include "base/text.h"
#include "target/target.h"

/* Somewhere in the code. Unknown is NULL or 0. */
struct pv_place {
	const char *function; /* as the source names it */
	const char *file;
	unsigned line;
	unsigned last_line; /* if the code is known only to be from some line up to this one */
	pv_addr pc;
	const char *module; /* where there is no function, if this much is known */
	const char *symbol; /* the ELF symbol that covers pc, or failing that the one before it */
	bool in_runtime;    /* part of the runtime system, not of the program or its libraries */
	bool is_builtin;    /* part of it that programs call by this name */
	bool is_users;	    /* by the runtime's best guess, written by the user and not a library's
			       author */
	/*
	 * In a stack: the frames before this one are the evaluation of this lazy object. The place
	 * is its code, and has no pc if that is unknown or would only repeat the last frame.
	 */
	pv_addr thunk;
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
	pv_addr address;   /* untagged */
	uint64_t size;	   /* in bytes */
	uint64_t external; /* how many of those lie outside the heap, and are freed with it */
	uint64_t type;	   /* a small key for `type_name`; several keys may share a name */
	enum pv_storage storage;
	int generation;	    /* -1 if it has none */
	pv_addr indirectee; /* if it now only stands for another, as an evaluated thunk does */
	bool global;	    /* once reached, it is itself the root that people know it by */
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

enum pv_edge_kind {
	PV_EDGE_STRONG,
	PV_EDGE_INERT,	      /* strong, but not walked: the target is a root's, or keeps nothing */
	PV_EDGE_KEYED,	      /* keeps its target only while `key` is live */
	PV_EDGE_CONSERVATIVE, /* a word that points at an object, but may be stale or a number */
	PV_EDGE_WEAK
};

struct pv_edge {
	enum pv_edge_kind kind;
	pv_addr target; /* an object's own address */
	pv_addr slot;	/* the word that holds the pointer */
	pv_addr key;	/* 0 for one that never dies */
	bool more_keys; /* the targets of all the holder's weak edges have to be live, too */
	bool implied;	/* `slot` holds code, and it is the code that refers to the target */
};

struct pv_edge_visitor {
	void (*visit)(struct pv_edge_visitor *visitor, const struct pv_edge *edge);
};

#define PV_BATCH_OBJECTS 256
#define PV_BATCH_TARGETS 4096

/* All that a walk needs of a small heap object with only strong edges. */
struct pv_outline {
	uint32_t type;
	uint16_t size;	  /* 0 if it has no outline, and needs `scan` */
	uint16_t targets; /* how many of the batch's are its own */
};

struct pv_batch {
	size_t count, target_count;
	pv_addr addresses[PV_BATCH_OBJECTS];
	struct pv_outline outlines[PV_BATCH_OBJECTS];
	pv_addr targets[PV_BATCH_TARGETS]; /* of each outlined object in turn */
};

/* A path from one rank is a better answer than any from the next, however short. */
enum pv_rank {
	PV_RANK_PROGRAM,  /* what the program holds: stacks, globals, handles given to C */
	PV_RANK_INTERNAL, /* the runtime's own tables */
	PV_RANK_CONSERVATIVE,
	PV_RANK_DYING /* kept only to be finalized, so it revives no key */
};

/* A root before it is named, as there may be millions. */
struct pv_start {
	pv_addr target;
	enum pv_rank rank;
	/* The runtime's own notes. Both are 0 for a global, and for the holder of a keyed edge. */
	uint32_t sort;
	uint64_t detail;
};
typedef PV_VEC(struct pv_start) pv_start_vec;

/* A part of an object that is not a pointer. */
struct pv_scalar {
	const char *name;
	uint64_t value;
};
typedef PV_VEC(struct pv_scalar) pv_scalar_vec;

/* Memory that the collector keeps or frees only as a whole. */
struct pv_enclosure {
	pv_addr start, end;
	bool held; /* kept for now even with nothing live in it */
};

struct pv_type {
	const char *name;
	const char *representation; /* the runtime's own kind of object; NULL if not known */
};

/* How well a TYPE that someone wrote fits a type. The best fit among the live types wins. */
enum pv_match {
	PV_MATCH_NONE,
	PV_MATCH_SHORT,	 /* an abbreviation, which has to fit one name only */
	PV_MATCH_MEMBER, /* a source type, of which this is one of the forms */
	PV_MATCH_FULL	 /* its name, or that of a family that it belongs to */
};

enum pv_phase {
	PV_PHASE_STARTING, /* there is no heap yet */
	PV_PHASE_MUTATOR,
	PV_PHASE_COLLECTING,
	PV_PHASE_FINISHED /* the heap has been freed */
};

/* Where several threads collect, each may pass a collection's start and its end. */
enum pv_milestone {
	PV_MILESTONE_COLLECTION_END, /* the heap is whole again, and the collection is counted */
	PV_MILESTONE_SHUTDOWN,
	PV_MILESTONE_COLLECTION_START, /* the heap is still whole, as the first thread comes */
	PV_MILESTONE_REFILL, /* one symbol that a run passes now and then, with the heap whole */
	PV_MILESTONE_COUNT
};

/* The collector's own figures for one collection. */
struct pv_collection {
	uint64_t number;
	unsigned generation; /* the oldest that it collected */
	bool is_major;	     /* that is the oldest that there is */
	bool is_compaction;  /* it did nothing but slide old objects together */
	bool is_full;	     /* if not, `live_bytes` includes garbage */
	bool frees_old;	     /* though it is not full, that garbage is all new since it began */
	bool is_untold;	     /* only `number` is known: the figures show only at its very end */
	bool is_estimate;  /* `live_bytes` is the guess of a collector that frees at other times */
	bool has_external; /* `live_bytes` includes what objects own outside the heap */
	uint64_t live_bytes, copied_bytes;
	/* Of `live_bytes`: not objects. If it is not 0, the rest may still be a little high. */
	uint64_t overhead_bytes;
	uint64_t allocated_bytes; /* since the one before */
	/* If not 0, `allocated_bytes` or `copied_bytes` is to be worked out from its sum. */
	uint64_t allocated_so_far, copied_so_far;
	/* Where old garbage is freed bit by bit: how much has been, since the program began. */
	uint64_t swept_bytes;
	/* There, at the end of a cycle: all of that was dead just after the Nth such end before it.
	 */
	unsigned sweep_lag;
	uint64_t young_bytes;	  /* of `live_bytes`: in a generation that it left for later */
	uint64_t unmovable_bytes; /* of `live_bytes` */
	uint64_t heap_bytes;
	int64_t cpu_ns, elapsed_ns, end_ns; /* -1 if unknown; the last is since the program began */
	bool is_between_calls; /* a system call follows each of its milestones at once */
	bool at_shutdown;      /* set only in a recording's history */
};
typedef PV_VEC(struct pv_collection) pv_collection_vec;

/* Where the runtime finds that the program has outgrown a limit, before it does anything about it.
 */
struct pv_limit {
	const char *name; /* "heap overflow"; a constant */
	struct pv_probe probe;
	int exit_status; /* of a program that does not recover */
	bool is_memory;	 /* the runtime also exits so, at once, if the system refuses it memory */
};
#define PV_MAX_LIMITS 4

struct pv_function_entry {
	pv_addr address;    /* each call that was not inlined comes here once */
	const char *name;   /* in full */
	const char *caveat; /* a sentence if some calls may go elsewhere, or NULL */
	bool hides_caller;  /* the machine's stack has no return address there */
};
typedef PV_VEC(struct pv_function_entry) pv_function_entry_vec;

/* What an object itself shows of where it was made. Starts as {0}. */
struct pv_birthmark {
	const char *source; /* as JSON gives it; NULL if there is nothing */
	/* A stack, from the innermost place; or some of `candidates` instructions, if that is not
	 * 0. */
	pv_place_vec places;
	uint64_t candidates;
};

struct pv_runtime;
struct pv_contents_ops;
struct pv_dump_ops;
struct pv_history_ops;
struct pv_script_ops;
struct pv_totals;
struct pv_turnover_ops;
struct pv_usage;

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
	/* What holds the pointer at `slot`, while the collector is updating it. NULL if it only
	 * slides. */
	struct pv_error *(*holder)(struct pv_runtime *runtime, const struct pv_thread *collector,
				   pv_addr slot, struct pv_holder *holder);

	void (*place)(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place);
	/*
	 * Appends up to `limit` frames of the thread's stack, from its pc outward. One that cannot
	 * be followed to its end may finish with a frame that has no pc.
	 */
	struct pv_error *(*stack)(struct pv_runtime *runtime, const struct pv_thread *thread,
				  size_t limit, pv_place_vec *frames);

	/* Appends up to four probes, whose meaning is the milestone. */
	struct pv_error *(*milestone)(struct pv_runtime *runtime, enum pv_milestone milestone,
				      struct pv_probe_list *probes);
	/* How many collections have finished. One that is copying objects is not yet counted. */
	struct pv_error *(*collections)(struct pv_runtime *runtime, uint64_t *count);
	struct pv_error *(*last_collection)(struct pv_runtime *runtime, struct pv_collection *last);
	/* This works in any phase. */
	struct pv_error *(*totals)(struct pv_runtime *runtime, struct pv_totals *totals);
	/* Gives their number. Probes that are often hit come only with their own `exit_status`. */
	size_t (*limits)(struct pv_runtime *runtime, int exit_status,
			 struct pv_limit limits[PV_MAX_LIMITS]);
	/*
	 * Where objects are given memory that a collection's figures leave out, and the register
	 * that has its size. False if there is no such place. May be NULL.
	 */
	bool (*external_source)(struct pv_runtime *runtime, struct pv_probe *probe,
				enum pv_reg *bytes);
	/*
	 * By its name in the source, and with `own_only` not in a library. PV_ERR_NO_MOMENT says
	 * why there is none, and PV_ERR_AMBIGUOUS lists several.
	 */
	struct pv_error *(*find_function)(struct pv_runtime *runtime, const char *name,
					  bool own_only, struct pv_function_entry *entry);
	/*
	 * Appends every function that has this name, or is in the module that has. May add none.
	 * NULL with `why_no_calls`.
	 */
	struct pv_error *(*list_functions)(struct pv_runtime *runtime, const char *name,
					   pv_function_entry_vec *entries);

	/*
	 * The rest need a whole heap. `starts` appends every root, or says why there is no heap to
	 * walk. `caveat` becomes a sentence if some roots may be missing, and NULL otherwise.
	 */
	struct pv_error *(*starts)(struct pv_runtime *runtime, pv_start_vec *starts,
				   const char **caveat);
	/* Like `object_at`, and shows each of the object's edges to `visitor`. */
	struct pv_error *(*scan)(struct pv_runtime *runtime, pv_addr address,
				 struct pv_object *object, struct pv_edge_visitor *visitor);
	/* A quicker `scan`, of the batch's `count` addresses. It may pass over any of them. */
	struct pv_error *(*outline)(struct pv_runtime *runtime, struct pv_batch *batch);
	/*
	 * The object that a tagged or interior pointer points into, without walking the heap;
	 * PV_ERR_NOT_OBJECT if there is none. PV_ERR_CANNOT_TELL means that there is one if it is
	 * live, and that dead ones cannot be told from unused space there.
	 */
	struct pv_error *(*locate)(struct pv_runtime *runtime, pv_addr pointer,
				   struct pv_object *object);
	/*
	 * The first object after that one, or after 0, be it live or dead; 0 past the last. NULL
	 * where the dead cannot be told from unused space.
	 */
	struct pv_error *(*next_occupant)(struct pv_runtime *runtime, pv_addr after, pv_addr *next);
	/* The regions are the caller's to free, even after a failure. */
	struct pv_error *(*usage)(struct pv_runtime *runtime, struct pv_usage *usage);
	/* Of objects that are never freed and count as static, though programs can add to them. May
	 * be NULL. */
	struct pv_error *(*permanent_bytes)(struct pv_runtime *runtime, uint64_t *bytes);
	/* False if the object lives and dies alone. NULL if all do. */
	bool (*enclosure)(struct pv_runtime *runtime, const struct pv_object *object,
			  struct pv_enclosure *enclosure);

	/*
	 * The kind of root that a start belongs to, without the cost of naming it. Starts of one
	 * kind and `identity` are parts of one root, as the pieces of a thread's stack are.
	 */
	const char *(*root_kind)(struct pv_runtime *runtime, const struct pv_start *start,
				 uint64_t *identity);
	/* `onward` is the edge by which a path leaves the start's target, or NULL. */
	void (*name_root)(struct pv_runtime *runtime, const struct pv_start *start,
			  const struct pv_edge *onward, struct pv_root *root);
	/*
	 * Gives the name of the field that `edge` leaves by, and the place of the code that the
	 * field belongs to, if any. With no edge: NULL, and the place of the object's own code.
	 */
	const char *(*name_field)(struct pv_runtime *runtime, const struct pv_object *object,
				  const struct pv_edge *edge, struct pv_place *place);
	/*
	 * A number that is equal for the fields of one type that play the same part, such as all
	 * the elements of an array. 0 for a container's inner links, which tell nothing about the
	 * holder.
	 */
	uint64_t (*field_role)(struct pv_runtime *runtime, const struct pv_object *object,
			       const struct pv_edge *edge);
	/* What people call this very object, such as "thread 5, finished". NULL for most. The
	 * operation itself may be NULL, and so may `birthmark`. */
	const char *(*name_object)(struct pv_runtime *runtime, const struct pv_object *object);
	struct pv_error *(*scalars)(struct pv_runtime *runtime, const struct pv_object *object,
				    pv_scalar_vec *scalars);
	/* Appends the value in the language's own notation, cut short at about `width` bytes. */
	struct pv_error *(*preview)(struct pv_runtime *runtime, const struct pv_object *object,
				    size_t width, struct pv_text *out);

	struct pv_error *(*birthmark)(struct pv_runtime *runtime, const struct pv_object *object,
				      struct pv_birthmark *mark);

	const char *(*representation)(struct pv_runtime *runtime, uint64_t type);
	/* Where the code is that all objects of a type have, if they have any. */
	void (*type_place)(struct pv_runtime *runtime, uint64_t type, struct pv_place *place);
	enum pv_match (*match_type)(struct pv_runtime *runtime, const struct pv_type *type,
				    const char *text);
	/* Whether the program could make an object that `text` fits, by its files alone. */
	bool (*has_type)(struct pv_runtime *runtime, const char *text);

	const struct pv_contents_ops *contents;
	const struct pv_history_ops *history;
	const struct pv_turnover_ops *turnover;
	/* These two may be NULL. */
	const struct pv_script_ops *script;
	const struct pv_dump_ops *dump;

	/* Whether a function only passes its caller's call on to another. May be NULL. */
	bool (*is_go_between)(struct pv_runtime *runtime, const struct pv_symbol *function);
	/* Whether a start is one value in a stack, and not the stack itself. May be NULL. */
	bool (*is_stack_value)(struct pv_runtime *runtime, const struct pv_start *start);
	/* Whether the roots would likely be more exact an instant later. May be NULL. */
	bool (*is_unsteady)(struct pv_runtime *runtime);
};

/* The first member of each runtime. */
struct pv_runtime {
	const struct pv_runtime_ops *ops;
	const char *name; /* with its version and flavour, for people */
	struct pv_target *target;
	struct pv_symbols *symbols;
	/* An object's header, whose store makes it, is this many bytes before its address. */
	unsigned header_offset;
	/* A global's start is its value, so its name can stand for an object. */
	bool has_named_variables;
	/* Its collector, too, takes any word on a stack for a pointer. */
	bool is_conservative;
	/* Its heap may grow by half with no collection, and the data is still there at exit. */
	bool collects_seldom;
	/* Advice for when places have no lines, or only rough ones; else NULL. It may come to be
	 * set as such a place is met. */
	const char *lines_advice;
	const char *why_no_calls;   /* sentences, if calls can be neither counted nor timed */
	const char *assumed_layout; /* the version that it is read as, if that is not its own */
	const char *warning;	    /* for every answer, or NULL */
	bool is_partial;	    /* every answer is, for that reason */
	/* For the answer under way: no name may have a value from the heap in it, such as a key. */
	bool hides_values;
	bool has_shown_values; /* some name in it has had one */
};

/*
 * Finds which runtime the program has, from its files alone, so this works before the program has
 * started. PV_ERR_NO_RUNTIME if none, and PV_ERR_HEAP_UNAVAILABLE if it is in a library that is not
 * loaded. `assumed` may name a version to try for one that is unknown. The target and the symbols
 * must outlast it.
 */
struct pv_error *pv_runtime_detect(struct pv_target *target, struct pv_symbols *symbols,
				   const char *assumed, struct pv_runtime **runtime);
/* A quick guess from an executable alone, such as "Haskell". NULL if it has none of the runtimes.
 */
const char *pv_runtime_language_of(const char *path);

#endif
