/*
 * A GDB remote server over the built-in replayer. It speaks rr's dialect, so that what drives it
 * from inside GDB also drives rr. The program can be read and moved, but never changed.
 */
#ifndef PV_REPLAY_REMOTE_REMOTE_H
#define PV_REPLAY_REMOTE_REMOTE_H

#include "replay/remote/packet.h"
#include "timeline/timeline.h"

/* Starts each packet that is a request for the handler. No other server knows it. */
#define PV_REMOTE_REQUEST "qProvenance:"
/* Starts the console output that reports a failed run. */
#define PV_REMOTE_FAILURE "The replay failed. "
/*
 * The place that a query gives for its own checkpoints. They use up none of the user's numbers,
 * and keep their threads listed, since GDB would renumber a thread that it saw vanish and return.
 */
#define PV_REMOTE_QUERY_CHECKPOINT "a Provenance query"

struct pv_remote;

struct pv_remote_handler {
	/*
	 * Answers the rest of a PV_REMOTE_REQUEST packet. True if it left the timeline at another
	 * moment, which GDB's next resume then reports as a stop, as after a restart.
	 */
	bool (*answer)(void *context, const char *request, struct pv_text *reply);
	/* Something for the user to read, where the protocol has no room for it. */
	void (*notify)(void *context, const char *message);
	void *context;
};

/* The descriptors stay the caller's, who should ignore SIGPIPE. */
struct pv_error *pv_remote_create(int in, int out, const struct pv_remote_handler *handler,
				  struct pv_remote **remote);
void pv_remote_destroy(struct pv_remote *remote);

/* Serves a timeline from `pv_replay_open`, where it now stands, until GDB hangs up. */
struct pv_error *pv_remote_serve(struct pv_remote *remote, struct pv_timeline *timeline);

/* For the timeline's progress callback: false if GDB has interrupted a run, or hung up. */
bool pv_remote_may_go_on(struct pv_remote *remote);

/*
 * Within `answer`: sends an interim reply, and gives GDB's next request, to which the next reply is
 * then due. If `at_rest`, packets that only read are served meanwhile. Any other packet gives NULL,
 * and waits until `answer` returns. Earlier requests do not outlast this call.
 */
const char *pv_remote_converse(struct pv_remote *remote, const struct pv_text *reply, bool at_rest);

#endif
