/*
 * One pass over a recording, up to the runtime's shutdown. It notes all that `stop` and `peak`
 * need, so that choosing between them costs no second replay.
 */
#ifndef PV_SESSION_SURVEY_H
#define PV_SESSION_SURVEY_H

#include "session/internal.h"

/* The end of a collection that may be the peak. */
struct pv_candidate {
	struct pv_mark *mark; /* NULL if it is reached from an earlier one */
	uint64_t gc, cycle;
	uint64_t figure;  /* the collector's, with all that it has swept put back */
	uint64_t young;	  /* the part of that which may drop out of later figures */
	uint64_t bound;	  /* on the live bytes */
	uint64_t in_heap; /* a bound on those of them that a walk has to read */
	bool settled;	  /* the bound is the live bytes */
	bool is_rough;	  /* or is so near that only the peak is worth a walk */
};

/* How far a run has come. */
struct pv_mileage {
	uint64_t time_ns, allocated_bytes;
};

/* Something that may have cut the run short: a signal, or else one of the runtime's limits. */
struct pv_blow {
	struct pv_mark *mark;
	struct pv_mileage at;
	int signal;
	const struct pv_limit *limit;
};

struct pv_survey {
	struct pv_session *session;
	struct pv_timeline *timeline;
	struct pv_limit limits[PV_MAX_LIMITS];
	size_t limit_count;

	PV_VEC(struct pv_candidate) candidates; /* in order of time */
	size_t next_marked;
	int64_t collection_start_ns;
	uint64_t cycle, last_gc, last_figure;
	uint64_t sweep_ends[2]; /* where sweeping lags: the last cycles' ends, the latest first */
	uint64_t best;		/* the most that a settled candidate has */
	/* What objects have been given outside the heap so far, freed or not. */
	struct {
		enum pv_reg size;
		uint64_t bytes, hits;
		uint64_t uncounted_from; /* the first collection for which that is too little, or 0
					  */
	} external;

	PV_VEC(struct pv_blow) blows; /* in order of time */
	struct pv_mileage reached;
	bool shuts_down; /* it ended there, and not at the end of the recording */
};

/*
 * At the end of a collection, which may have been seen before: adds it to the session's history.
 * `start_ns` is the recorder's time at its start, or -1.
 */
struct pv_error *pv_note_collection(struct pv_session *session, int64_t start_ns, bool at_shutdown,
				    struct pv_collection *last);

/* Appends the ends and starts of collections, and the shutdown. */
struct pv_error *pv_life_milestones(struct pv_runtime *runtime, struct pv_probe_list *probes);

/* From the start of the recording. The survey needs its deinit even after a failure. */
struct pv_error *pv_survey_take(struct pv_session *session, struct pv_survey *survey);
void pv_survey_deinit(struct pv_survey *survey);

/* These start where the survey ended. */
bool pv_survey_has_stop(const struct pv_survey *survey);
struct pv_error *pv_seek_stop(const struct pv_survey *survey, struct pv_session_moment *moment);
/* With no collection there is no peak, and `moment` is renamed for what stands in for it. */
struct pv_error *pv_seek_peak(struct pv_survey *survey, struct pv_session_moment *moment);
/* For a run with no collection: goes back to a fuller heap than this, if it had one. */
struct pv_error *pv_seek_fullest(struct pv_session *session, struct pv_session_moment *moment);
/* At the peak of a short run: says so if a far fuller heap came after the last collection. */
struct pv_error *pv_warn_of_late_growth(const struct pv_survey *survey);

#endif
