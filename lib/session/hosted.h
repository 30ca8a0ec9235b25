/*
 * Named moments on a timeline that a debugger lends, as GDB lends rr's. Such a session has no
 * built-in replayer behind it, so `pv_session_has_moments` stays false.
 */
#ifndef PV_SESSION_HOSTED_H
#define PV_SESSION_HOSTED_H

#include "replay/format/reader.h"
#include "session/session.h"

struct pv_run_ending {
	enum pv_ending how;
	int status; /* the exit status or the signal */
};

/* What a timeline does not say of its recording. */
struct pv_hosted_run {
	struct pv_run_ending ending;
	/* The event under way, or -1; and its time since the recording began. */
	int64_t (*event)(struct pv_timeline *timeline);
	struct pv_error *(*time)(struct pv_timeline *timeline, uint64_t *time_ns);
};

/* The host stands at the start of its recording. From here on `pv_session_seek` works. */
struct pv_error *pv_session_host_run(struct pv_session *session, const struct pv_hosted_run *run);
/* Gives back the host's marks. The session keeps the name of its moment, but finds no other. */
void pv_session_end_run(struct pv_session *session);
/* Says which moment the host already stands at. */
struct pv_error *pv_session_adopt_moment(struct pv_session *session,
					 const struct pv_session_moment *moment,
					 const char *warnings);

/* Whether the directory holds an rr trace, or a `latest-trace` that is one. */
bool pv_is_rr_trace(const char *directory);

#endif
