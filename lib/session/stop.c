/*
 * The moment `stop`. A program may catch a signal or an overflow, so each is only a blow, until
 * the way in which the run ended says which of them ended it.
 */
#include <stdio.h>
#include <string.h>

#include "session/survey.h"

/* A program that does no more than this after a blow was only tidying up. */
#define TIDYING_NS UINT64_C(5000000000)
#define TIDYING_BYTES ((uint64_t)16 << 20)
#define TIDYING_SHARE 10 /* or one part in this many of what it had allocated, if that is more */

static bool soon_after(const struct pv_blow *blow, const struct pv_mileage *later)
{
	uint64_t allowed = PV_MAX(TIDYING_BYTES, blow->at.allocated_bytes / TIDYING_SHARE);
	return later->time_ns <= blow->at.time_ns + TIDYING_NS &&
	       later->allocated_bytes <= blow->at.allocated_bytes + allowed;
}

/* Whether the program ended as it does when it leaves such a blow uncaught. */
static bool explains_ending(const struct pv_blow *blow, struct pv_run_ending ending)
{
	if (blow->limit)
		return ending.how == PV_ENDING_EXIT && ending.status == blow->limit->exit_status;
	return ending.how == PV_ENDING_SIGNAL && ending.status == blow->signal;
}

/* Of several in quick succession the first counts, since it may have unwound the stack. */
static const struct pv_blow *final_blow(const struct pv_survey *survey)
{
	const struct pv_blow *found = NULL;
	pv_vec_each(blow, &survey->blows)
		if (explains_ending(blow, pv_session_ending(survey->session)))
			found = blow;
	const struct pv_mileage *end = found ? &found->at : &survey->reached;
	pv_vec_each(blow, &survey->blows)
		if (soon_after(blow, end))
			return blow;
	return NULL;
}

bool pv_survey_has_stop(const struct pv_survey *survey)
{
	return final_blow(survey);
}

static void name_blow(const struct pv_blow *blow, char name[PV_CAUSE_MAX])
{
	if (blow->limit)
		snprintf(name, PV_CAUSE_MAX, "%s", blow->limit->name);
	else if (sigabbrev_np(blow->signal))
		snprintf(name, PV_CAUSE_MAX, "SIG%s", sigabbrev_np(blow->signal));
	else
		snprintf(name, PV_CAUSE_MAX, "signal %d", blow->signal);
}

static struct pv_error *no_stop(const struct pv_survey *survey)
{
	char name[PV_CAUSE_MAX];
	if (!survey->blows.count)
		return pv_error(PV_ERR_NO_MOMENT,
				"There is no `stop`: no signal or overflow cut this run short "
				"before %s. Use `peak`, or `%s`.",
				survey->shuts_down ? "the runtime shut down"
						   : "the recording ended",
				survey->shuts_down ? "exit" : "end");
	name_blow(&survey->blows.items[survey->blows.count - 1], name);
	return pv_error(PV_ERR_NO_MOMENT,
			"There is no `stop`: the program caught the %s and carried on. Use `peak`, "
			"or break:PLACE with its handler.",
			name);
}

/* The program does not run during a collection, so its start has the same live objects. */
static struct pv_error *leave_collection(struct pv_session *session)
{
	struct pv_timeline *timeline = session->host.timeline;
	struct pv_runtime *runtime;
	enum pv_phase phase;
	struct pv_probe_list starts = {0};
	struct pv_stop stop = {.reason = PV_STOP_PROBE};
	PV_TRY(pv_session_runtime(session, &runtime));
	PV_TRY(runtime->ops->phase(runtime, &phase));
	if (phase != PV_PHASE_COLLECTING)
		return NULL;
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_START, &starts));
	const struct pv_run run = {
		.direction = PV_BACKWARD, .probes = starts.probes, .probe_count = starts.count};
	while (phase == PV_PHASE_COLLECTING && stop.reason == PV_STOP_PROBE) {
		PV_TRY(timeline->ops->run(timeline, &run, &stop));
		PV_TRY(runtime->ops->phase(runtime, &phase));
	}
	return NULL;
}

struct pv_error *pv_seek_stop(const struct pv_survey *survey, struct pv_session_moment *moment)
{
	const struct pv_blow *blow = final_blow(survey);
	if (!blow)
		return no_stop(survey);
	moment->name = "stop";
	name_blow(blow, moment->cause);
	PV_TRY(survey->timeline->ops->seek(survey->timeline, blow->mark));
	return leave_collection(survey->session);
}
