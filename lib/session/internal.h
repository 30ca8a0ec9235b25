/* What the files of this folder share. */
#ifndef PV_SESSION_INTERNAL_H
#define PV_SESSION_INTERNAL_H

#include "session/history.h"
#include "session/hosted.h"

enum pv_origin {
	PV_ORIGIN_HOST,
	PV_ORIGIN_RECORDING,
	PV_ORIGIN_CORE,
	PV_ORIGIN_PROCESS
};

struct pv_cache {
	bool is_tried, is_usable;
	uint64_t key;
};

struct pv_session {
	enum pv_origin origin;
	struct pv_host host; /* the session's own, unless its origin is a host */
	struct pv_progress *progress;

	/* Each is made when first needed, from the one before. */
	struct pv_symbols *symbols;
	struct pv_runtime *runtime;
	struct pv_heap *heap;
	uint64_t symbols_epoch;
	char assumed_layout[PV_CAUSE_MAX]; /* empty for none */
	bool answering;
	bool only_sweeps;	    /* its one query replays from the start, if at all */
	struct pv_results *results; /* lent; may be NULL */

	int pid;	       /* of a process */
	char *directory;       /* of a recording */
	struct pv_mark *start; /* of a recording */
	uint64_t start_epoch;
	struct pv_cache cache;
	struct pv_hosted_run run; /* of a host's recording */
	/* If this session has borrowed another's timeline: whose, and where that one stood. */
	struct pv_session *lender;
	struct pv_mark *lenders_place;
	char *moment_name;
	struct pv_session_moment moment;
	uint64_t moment_epoch; /* once the target has left this, the moment is only "now" */

	pv_collection_vec history;	     /* as far as it has been seen */
	struct pv_mark *surveyed;	     /* it is known at least up to here; may be NULL */
	bool has_history;		     /* all of it */
	struct pv_session_totals run_totals; /* with `has_history` */

	struct pv_text target_warnings, warnings;
	bool partial;
};

/* hosted.c: these three are for either kind of recording. */
struct pv_run_ending pv_session_ending(const struct pv_session *session);
struct pv_error *pv_session_time(const struct pv_session *session, uint64_t *time_ns);
int64_t pv_session_event(const struct pv_session *session);
/* A host has only one timeline, which `other` puts back when it is destroyed. */
struct pv_error *pv_session_share_run(struct pv_session *session, struct pv_session **other);

/* A whole number from 1 up, or 0 if `text` is anything else. */
uint64_t pv_parse_ordinal(const char *text);

/* Of a recording. False if it cannot be told, as when this build has no build id. */
bool pv_cache_key(struct pv_session *session, uint64_t *key);
/* `moment` is NULL for the default. The session's warnings must be those of finding it. */
void pv_remember_moment(struct pv_session *session, const char *moment,
			const struct pv_session_moment *found);
/* It may move the timeline even if it does not recall the moment. */
struct pv_error *pv_recall_moment(struct pv_session *session, const char *moment,
				  struct pv_session_moment *found, bool *recalled);

/* Drops the symbols, the runtime and the heap. */
void pv_forget_program(struct pv_session *session);
/* Makes the target a copy of the process as it now is. */
struct pv_error *pv_session_capture(struct pv_session *session);
/* Each is -1 if unknown. */
struct pv_kernel_counts {
	struct pv_times times;
	int64_t minor_faults, major_faults;
};
#define PV_NO_KERNEL_COUNTS ((struct pv_kernel_counts){PV_NO_TIMES, -1, -1})

/* Of a process that the session has opened, or that the debugger it lives in is tracing. */
struct pv_kernel_counts pv_process_counts(const struct pv_session *session);
/* kernel_counts.c. The first goes back to when the program last asked for its own. */
struct pv_error *pv_recall_kernel_counts(struct pv_session *session, void *counts);
bool pv_needs_kernel_counts(const struct pv_totals *totals);
void pv_add_kernel_counts(const struct pv_kernel_counts *counts, struct pv_totals *totals);

/* Runs forward to the end of a collection. */
struct pv_error *pv_run_to_collection(struct pv_session *session, uint64_t number);
/* Runs forward from the start of a recording. `place` is what follows "break:". */
struct pv_error *pv_seek_break(struct pv_session *session, const char *place);
/* Ends where `hits` has come to `wanted`, if it does. `exists` says that there is such a place. */
struct pv_script_place;
struct pv_error *pv_seek_in_script(struct pv_session *session, const struct pv_script_place *place,
				   uint64_t wanted, uint64_t *hits, bool *exists);

/* A probe that is reached whenever libraries are loaded or unloaded. False if there is none. */
bool pv_loader_probe(struct pv_symbols *symbols, struct pv_probe *probe);
/* Runs forward until the runtime's code is mapped, which may be at once. */
struct pv_error *pv_seek_runtime(struct pv_session *session, struct pv_runtime **runtime);
/* Whether a run to the moment need leave no snapshots behind. */
bool pv_session_may_sweep(struct pv_session *session);

#endif
