/* The allocation profiler, on a session's recording. */
#ifndef PV_SESSION_PROFILE_H
#define PV_SESSION_PROFILE_H

#include "analysis/profile.h"
#include "session/session.h"

/* Fails, saying why, unless the target is a recording on the built-in replayer. */
struct pv_error *pv_session_require_direct(struct pv_session *session);
/* Of such a recording: a guess, on the high side, at how long it computed up to the moment. */
uint64_t pv_session_busy_ns(struct pv_session *session);
/*
 * About the present moment, to which it comes back. The profile starts as {0}, and needs its deinit
 * even after a failure.
 */
struct pv_error *pv_session_profile(struct pv_session *session, struct pv_profile_options options,
				    struct pv_profile *profile);

#endif
