/*
 * Provenance's C API: the roots and objects of a garbage-collected heap, and where they came from.
 * Build with `pkg-config --cflags --libs provenance`. The manual's api.md has the rest.
 *
 * A program that uses this header keeps working with every later release. To allow for that, the
 * library makes every struct, and may add members at the end: never make one, or use its size.
 *
 * What is unknown is NULL or 0, unless a member says otherwise. Addresses are the target's.
 */
#ifndef PROVENANCE_H
#define PROVENANCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Goes up when something is added. The function gives the level of the library in use. */
#define PROVENANCE_API_LEVEL 1
int provenance_api_level(void);

/* A call that can fail returns NULL, or an error that is the caller's to free. */
struct provenance_error {
	const char *code;    /* as in JSON, such as "no-recording"; later releases may add some */
	const char *message; /* the cause and the next step, for people */
};

void provenance_free_error(struct provenance_error *error);

/* A recording, a core file or a process. Only the thread that opened it may use it. */
struct provenance_target;

/* `name` is a TARGET. `exe` is NULL, or a core file's program if that has moved. */
struct provenance_error *provenance_open(const char *name, const char *exe,
					 struct provenance_target **target);
/* In a callback, this stops the call under way, which closes the target as it returns. */
void provenance_close(struct provenance_target *target);

/*
 * Takes a recording to a MOMENT, or for NULL to the default one, where it also goes if this is
 * never called. If a recording's moment is not reached, it answers nothing until one is.
 */
struct provenance_error *provenance_seek(struct provenance_target *target, const char *moment);

/* Called now and then during long work. `total` is 0 if unknown. False fails it as "cancelled". */
typedef bool provenance_progress_fn(void *context, const char *activity, uint64_t done,
				    uint64_t total);
/* NULL for none. */
void provenance_set_progress(struct provenance_target *target, provenance_progress_fn *report,
			     void *context);

/* What qualifies an answer. A call that succeeds may still be partial. */
struct provenance_notes {
	const char *moment;  /* a MOMENT, or "now"; NULL if the call did not get to one */
	int64_t collections; /* finished by then; -1 if unknown */
	bool partial;	     /* the answer is incomplete, and a warning says why */
	size_t warning_count;
	const char *const *warnings;
};

/* Of the last call and any that its callbacks made. Valid until the next. NULL in a callback. */
const struct provenance_notes *provenance_last_notes(const struct provenance_target *target);

/* Somewhere in the code. */
struct provenance_place {
	const char *function; /* as the source names it */
	const char *module;   /* where there is no function, if this much is known */
	const char *file;
	uint32_t line;
	uint32_t last_line; /* if the code may be from any line up to this one */
	uint64_t pc;
};

struct provenance_object {
	uint64_t address; /* untagged; a header may lie before it */
	const char *id;	  /* an OBJECT that names it at this moment */
	const char *type;
	uint64_t size;	     /* in bytes, as `census` has it: some may lie outside the heap */
	const char *storage; /* "movable", "large", "pinned", "compact", "static" or a later one */
	uint64_t indirectee; /* what it now only stands for, as an evaluated thunk does */
};

/* `object` is an OBJECT, such as "0x4200012340", "$rdi" or "Module@3". It need not be live. */
struct provenance_error *provenance_find_object(struct provenance_target *target,
						const char *object,
						struct provenance_object **found);
/* Only for what `provenance_find_object` gave, which may outlast its target. */
void provenance_free_object(struct provenance_object *object);

/*
 * Each list calls `visit` for one item after another. An item, with all that it points to, lasts
 * until `visit` returns. False stops the list, which then succeeds. Except in the list of events,
 * `visit` may make any call on the target but `provenance_seek`.
 */

/* One pointer that a root holds. A root that holds several, as a stack may, comes several times. */
struct provenance_root {
	const char *kind; /* "stack", "register", "global", "stable-pointer", and others */
	const char *name;
	const struct provenance_place *place;
	uint64_t address;
	const struct provenance_object *object; /* NULL if there is none to be read there */
};

typedef bool provenance_root_fn(void *context, const struct provenance_root *root);
struct provenance_error *provenance_list_roots(struct provenance_target *target,
					       provenance_root_fn *visit, void *context);

/* The live heap objects of a TYPE, or all of them for NULL, in address order. */
typedef bool provenance_object_fn(void *context, const struct provenance_object *object);
struct provenance_error *provenance_list_objects(struct provenance_target *target, const char *type,
						 provenance_object_fn *visit, void *context);

struct provenance_referent {
	const char *kind; /* "strong", "conservative", "weak", "keyed" or a later one */
	const char *field;
	uint64_t address;
	const struct provenance_object *object; /* NULL if there is none to be read there */
	uint64_t key; /* if not 0, a "keyed" one is kept only while this is live */
};

/* What an OBJECT points to. */
typedef bool provenance_referent_fn(void *context, const struct provenance_referent *referent);
struct provenance_error *provenance_list_referents(struct provenance_target *target,
						   const char *object,
						   provenance_referent_fn *visit, void *context);

struct provenance_move {
	uint64_t gc; /* the collection that made it, counting from 1 */
	uint64_t from, to;
	/* How the collector reached the object: by another's field, by a root, or by both. */
	uint64_t holder;
	const char *holder_type, *holder_field;
	const char *root_kind, *root_name;
};

struct provenance_trace {
	uint64_t address; /* at the moment */
	const char *type;
	uint64_t indirectee; /* if not 0, this is the trace of a thunk and not of its value */
	/*
	 * "replay" for a recording. With none, the object's own record of its origin, such as
	 * "cost-centre" or "ipe", or else "candidates", which gives no place. NULL if it is static.
	 */
	const char *source;
	const struct provenance_place *allocation; /* the first frame outside the runtime system */
	const struct provenance_place *blame;	   /* the user's own code that built it */
	const struct provenance_place *forced_by;  /* the user's code that demanded a lazy value */
	size_t frame_count;
	const struct provenance_place *const *frames; /* from the allocation outward */
	bool frames_truncated;
	bool has_history; /* whether the rest is known, which takes a recording and a heap object */
	uint64_t born_at; /* its first address */
	uint64_t born_after; /* how many collections had finished by then */
	size_t move_count;
	const struct provenance_move *const *moves; /* oldest first */
};

/*
 * Who allocated an OBJECT, and its moves up to the moment. `options` is NULL, or ends with NULL:
 * "--mine=PATTERN", "--thunks=N". The trace is the caller's to free, and may outlast its target.
 */
struct provenance_error *provenance_trace_object(struct provenance_target *target,
						 const char *object, const char *const *options,
						 struct provenance_trace **trace);
void provenance_free_trace(struct provenance_trace *trace);

/* Pass over a kind that is not here: a later release may add some. */
enum provenance_event_kind {
	PROVENANCE_EVENT_BIRTH = 1,
	PROVENANCE_EVENT_MOVE = 2,
	PROVENANCE_EVENT_DEATH = 3, /* its memory is freed, maybe long after it became garbage */
	PROVENANCE_EVENT_GC_START = 4,
	PROVENANCE_EVENT_GC_END = 5
};

struct provenance_birth {
	const char *type; /* as it was made */
	uint64_t size;
	double weight; /* the bytes that it stands for, as one of a sample */
	const struct provenance_place *allocation, *blame;
	bool blame_inferred; /* from another object with the same stack */
	uint64_t at_moment;  /* its address at the target's moment, if it is live then */
};

/* The collector's own figures. */
struct provenance_collection {
	uint32_t generation; /* the oldest that it collected */
	bool full;	     /* if not, `live_bytes` includes garbage that it left for later */
	bool live_estimated; /* `live_bytes` is only the collector's guess */
	uint64_t live_bytes, copied_bytes, heap_bytes;
	uint64_t allocated_bytes;   /* since the one before */
	int64_t elapsed_ns, end_ns; /* -1 if unknown; the second is since the program began */
};

struct provenance_event {
	uint32_t kind;	 /* an enum provenance_event_kind */
	uint64_t gc;	 /* the collection's number; for a birth, how many had finished */
	uint64_t object; /* a number from 1, the same in each of one object's events */
	uint64_t from;	 /* where it was, for a move or a death */
	uint64_t to;	 /* where it then is, for a birth or a move */
	const struct provenance_birth *birth;		/* for a birth */
	const struct provenance_collection *collection; /* for a collection's start and its end */
};

/*
 * Every collection of a recording, and chosen objects from birth to death. By default these are
 * only a sample of those live at the moment. `options` is NULL, or ends with NULL:
 *   "--exact", "--allocated", "--type=TYPE", "--object=OBJECT", "--samples=N", "--seed=N",
 *   "--mine=PATTERN", "--thunks=N"
 * The target is not at the time of the event, so `visit` may not ask it anything.
 */
typedef bool provenance_event_fn(void *context, const struct provenance_event *event);
struct provenance_error *provenance_list_events(struct provenance_target *target,
						const char *const *options,
						provenance_event_fn *visit, void *context);

#ifdef __cplusplus
}
#endif

#endif
