/*
 * The handle behind the public API, and the frame around each call on it: which calls may be made
 * now, the moment that they are about, and the notes that they leave.
 */
#ifndef PV_API_TARGET_H
#define PV_API_TARGET_H

#include <sys/types.h>

#include "api/notes.h"

enum pv_api_position {
	PV_API_UNPLACED, /* no moment has been asked for */
	PV_API_PLACED,
	PV_API_LOST /* a failure has left the replay somewhere unknown */
};

struct provenance_target {
	struct pv_session *session;
	pid_t thread; /* ptrace obeys only the one that started the replay */
	enum pv_api_position position;
	struct pv_answer_notes of_moment; /* of the seek, and so of every answer after it */
	struct pv_api_notes notes;

	struct pv_progress progress;
	provenance_progress_fn *report;
	void *report_context;

	unsigned depth;	    /* of calls under way; the inner ones come from callbacks */
	const char *barred; /* the callback under way, if it may make no calls */
	bool closing;
};

/*
 * Does `work` at the target's moment, as one answer with any calls that its callbacks make. So the
 * runtime lasts through all of them, though the heap's graph does not. `function` is for errors.
 */
struct provenance_error *pv_api_call(struct provenance_target *target, const char *function,
				     struct pv_error *(*work)(struct provenance_target *, void *),
				     void *arguments);
/* After a callback that returned `wanted`: whether its list goes on. */
bool pv_api_goes_on(const struct provenance_target *target, bool wanted);

#endif
