/* The allocation profiler, on a session's recording. */
#ifndef PV_SESSION_PROFILE_H
#define PV_SESSION_PROFILE_H

#include "analysis/profile.h"
#include "session/session.h"

/*
 * About the present moment, to which it comes back. It refuses a target that is not a recording of
 * our own, and warns of samples that it could not trace. The profile starts as {0}, and needs its
 * deinit even after a failure.
 */
struct pv_error *pv_session_profile(struct pv_session *session,
				    const struct pv_profile_options *options,
				    struct pv_profile *profile);

#endif
