/* The collector's work over time: on a recording all of it, and on a process as it happens. */
#ifndef PV_SESSION_HISTORY_H
#define PV_SESSION_HISTORY_H

#include "analysis/growth.h"
#include "runtime/totals.h"
#include "session/session.h"

struct pv_session_totals {
	struct pv_totals runtime;
	struct pv_times
		process; /* by the kernel's count, up to the present or the end of the run */
};

/*
 * Up to the present moment. On a recording, elapsed times that the runtime does not keep are taken
 * from the recorder's clock. This and the next may replay, as `pv_session_history` does.
 */
struct pv_error *pv_session_totals(struct pv_session *session, struct pv_session_totals *totals);
/* Only for a recording. */
struct pv_error *pv_session_run_totals(struct pv_session *session,
				       struct pv_session_totals *totals);

bool pv_session_is_process(const struct pv_session *session);
/*
 * Lets a process run for a while, and stops it again. The session's runtime and heap are then new
 * objects. After a failure, which is PV_ERR_NO_TARGET if it has ended, the session has no program.
 */
struct pv_error *pv_session_let_run(struct pv_session *session, uint64_t ns, const char *activity);
/* Whether the error came of the process ending, or of its runtime shutting down. */
bool pv_session_has_ended(const struct pv_session *session, const struct pv_error *error);

/* Walks a recording's heap at each of these collections, which are in order, and comes back. */
struct pv_error *pv_session_weigh(struct pv_session *session, pv_weight_vec *weights);

#endif
