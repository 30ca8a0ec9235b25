/*
 * One target being asked about: its symbols, runtime and heap, the moment at which it stands, and
 * the warnings for the answer under way.
 */
#ifndef PV_SESSION_SESSION_H
#define PV_SESSION_SESSION_H

#include "analysis/heap.h"
#include "base/text.h"
#include "timeline/timeline.h"

struct pv_session;

/* What a debugger lends to a session. All of it must outlast the session. */
struct pv_host {
	struct pv_target *target;
	struct pv_timeline *timeline; /* over `target`; NULL if it cannot run backward */
	/* The value of one of the debugger's expressions. May be NULL. */
	struct pv_error *(*evaluate)(void *context, const char *expression, uint64_t *value);
	void *context;
};

/* `name` is a TARGET; `exe` may be NULL. `progress` may be NULL, and must outlast the session. */
struct pv_error *pv_session_open(const char *name, const char *exe, struct pv_progress *progress,
				 struct pv_session **session);
/*
 * A second session on the same recording, so that this one need not move to look at another moment.
 * It is destroyed first.
 */
struct pv_error *pv_session_reopen(struct pv_session *session, struct pv_session **other);
/* The host may move the target between queries: the session notices by its epoch. */
struct pv_error *pv_session_host(const struct pv_host *host, struct pv_progress *progress,
				 struct pv_session **session);
/* Lends a debugger's `evaluate` to a session that opened its own target. */
void pv_session_set_evaluator(struct pv_session *session, const struct pv_host *host);
/* Before the seek, in a session for one query that only replays from the start: saves snapshots. */
void pv_session_only_sweep(struct pv_session *session);

#define PV_ASSUME_LAYOUT_VARIABLE "PROVENANCE_ASSUME_LAYOUT"
/* Between answers: the version to read the runtime as. For NULL, that variable's, if it is set. */
void pv_session_assume_layout(struct pv_session *session, const char *version);
void pv_session_destroy(struct pv_session *session);

/* Goes to a MOMENT of the built-in replayer, or to the default one if `moment` is NULL. */
struct pv_error *pv_session_seek(struct pv_session *session, const char *moment);

/* Whether the session opened a recording, and so has moments. */
bool pv_session_has_moments(const struct pv_session *session);

struct pv_target *pv_session_target(struct pv_session *session);
struct pv_progress *pv_session_progress(struct pv_session *session);
/* PV_ERR_NO_RECORDING, with how to make one, if there is none. */
struct pv_error *pv_session_timeline(struct pv_session *session, struct pv_timeline **timeline);
struct pv_error *pv_session_symbols(struct pv_session *session, struct pv_symbols **symbols);
struct pv_error *pv_session_runtime(struct pv_session *session, struct pv_runtime **runtime);
struct pv_error *pv_session_heap(struct pv_session *session, struct pv_heap **heap);
/* Where either an OBJECT or a TYPE may be written, whether `text` is to be taken for a TYPE. */
struct pv_error *pv_session_is_type(struct pv_session *session, const char *text, bool *is_type);
/* Resolves an OBJECT. */
struct pv_error *pv_session_object(struct pv_session *session, const char *text,
				   struct pv_object *object);
/* The same for TYPE@N. Anything else is only evaluated, and the object's address is left 0. */
struct pv_error *pv_session_pointer(struct pv_session *session, const char *text,
				    struct pv_object *object, uint64_t *pointer);

/* Both are about the answer under way. `partial` also gives its reason as a warning. */
PV_PRINTF(2, 3) void pv_session_warn(struct pv_session *session, const char *format, ...);
PV_PRINTF(2, 3) void pv_session_partial(struct pv_session *session, const char *format, ...);
bool pv_session_is_partial(const struct pv_session *session);
/* Keeps values from the heap out of names, for the answer under way. */
void pv_session_hide_values(struct pv_session *session);
/* Withdraws the warning that the heap is gone by this moment. */
void pv_session_need_no_heap(struct pv_session *session);

/*
 * Every collection of a recording, whatever the moment; NULL for any other target. It may have to
 * replay, and comes back to the same moment.
 */
struct pv_error *pv_session_history(struct pv_session *session, const pv_collection_vec **history);

#define PV_CAUSE_MAX 24

/* The moment that an answer is about. */
struct pv_session_moment {
	const char *name; /* a MOMENT, or "now"; it lasts until the next seek */
	/* Each of these is -1 if unknown, or not of this kind of moment. */
	int64_t collections, event, thread;
	int64_t gc;		  /* the collection that ends here */
	int64_t live_bytes;	  /* at the peak */
	char cause[PV_CAUSE_MAX]; /* of the stop, or empty */
};

struct pv_answer_notes {
	struct pv_session_moment moment;
	struct pv_text warnings;    /* one to a line; the caller's to free */
	const char *assumed_layout; /* a constant, or NULL */
	bool partial;
};

/*
 * Between these two the runtime and the heap stay the same objects, wherever the timeline goes.
 * `moved` says that the answer has left the target at another moment.
 */
void pv_session_begin_answer(struct pv_session *session);
/* What the answer under way has gathered so far. */
void pv_session_notes(struct pv_session *session, struct pv_answer_notes *notes);
void pv_session_end_answer(struct pv_session *session, bool moved, struct pv_answer_notes *notes);

#endif
