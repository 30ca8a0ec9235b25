/* One replay that stops at collections spread over a run, up to the present moment. */
#ifndef PV_SESSION_TOUR_H
#define PV_SESSION_TOUR_H

#include "session/session.h"

/* Starts as {0}. Of a target with no past, it has only the present moment. */
struct pv_tour {
	PV_VEC(uint64_t) collections; /* in order; the caller's to free */
	bool is_recorded;
	bool is_timed;	   /* the recorder's clock tells them all apart */
	bool ends_at_exit; /* in place of the present moment, which is after that */
};

struct pv_sight {
	const char *moment; /* a MOMENT, or NULL for the present one */
	uint64_t time_ns;   /* since the recording began */
};

struct pv_tourist {
	struct pv_error *(*visit)(struct pv_tourist *tourist, const struct pv_sight *sight);
};

/*
 * Chooses `most` collections evenly, and the two that may have left the most. For 0, it chooses as
 * many as it is cheap to walk the heap at.
 */
struct pv_error *pv_tour_plan(struct pv_session *session, uint64_t most, struct pv_tour *tour);
/* Visits the end of each, and then the present moment or the exit. The session comes back. */
struct pv_error *pv_tour_run(struct pv_session *session, const struct pv_tour *tour,
			     struct pv_tourist *tourist);

#endif
