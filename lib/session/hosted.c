/* What a session knows of its recording, whether it opened that itself or a host did. */
#include <string.h>

#include "replay/play/replay.h"
#include "session/internal.h"

struct pv_error *pv_session_host_run(struct pv_session *session, const struct pv_hosted_run *run)
{
	struct pv_timeline *timeline;
	PV_TRY(pv_session_timeline(session, &timeline));
	PV_TRY(timeline->ops->mark(timeline, &session->start));
	session->start_epoch = timeline->target->epoch;
	session->run = *run;
	if (run->ending.how == PV_ENDING_CUT_SHORT)
		pv_text_printf(&session->target_warnings,
			       "The recording stops before the program did.\n");
	return NULL;
}

void pv_session_end_run(struct pv_session *session)
{
	struct pv_timeline *timeline = session->host.timeline;
	if (session->origin != PV_ORIGIN_HOST)
		return;
	if (session->surveyed)
		timeline->ops->release(timeline, session->surveyed);
	if (session->lender) {
		/* The lender's answer is already taken, so a failure here spoils none of it. */
		pv_error_free(timeline->ops->seek(timeline, session->lenders_place));
		timeline->ops->release(timeline, session->lenders_place);
	} else if (session->start) {
		timeline->ops->release(timeline, session->start);
	}
	session->start = session->surveyed = NULL;
	session->lender = NULL;
}

struct pv_error *pv_session_share_run(struct pv_session *session, struct pv_session **other)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_mark *here;
	PV_TRY(timeline->ops->mark(timeline, &here));
	struct pv_error *error = pv_session_host(&session->host, session->progress, other);
	if (error) {
		timeline->ops->release(timeline, here);
		return error;
	}
	(*other)->run = session->run;
	(*other)->start = session->start;
	(*other)->start_epoch = session->start_epoch;
	(*other)->lender = session;
	(*other)->lenders_place = here;
	return NULL;
}

struct pv_error *pv_session_adopt_moment(struct pv_session *session,
					 const struct pv_session_moment *moment,
					 const char *warnings)
{
	char *name = strdup(moment->name);
	if (!name)
		return pv_error_no_memory();
	free(session->moment_name);
	session->moment = *moment;
	session->moment.name = session->moment_name = name;
	session->moment_epoch = session->host.target->epoch;
	pv_text_printf(&session->warnings, "%s", warnings);
	return NULL;
}

struct pv_run_ending pv_session_ending(const struct pv_session *session)
{
	if (!pv_session_has_moments(session))
		return session->run.ending;
	const struct pv_recording_info *info = pv_replay_info(session->host.timeline);
	return (struct pv_run_ending){info->ending, info->status};
}

struct pv_error *pv_session_time(const struct pv_session *session, uint64_t *time_ns)
{
	return (pv_session_has_moments(session) ? pv_replay_time : session->run.time)(
		session->host.timeline, time_ns);
}

int64_t pv_session_event(const struct pv_session *session)
{
	if (pv_session_has_moments(session))
		return (int64_t)pv_replay_event(session->host.timeline);
	return session->run.event ? session->run.event(session->host.timeline)
				  : session->moment.event;
}
