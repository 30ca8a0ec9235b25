#include "session/profile.h"

#include "replay/play/replay.h"
#include "session/internal.h"

/* Rough, and only for saying how long to wait. */
#define NS_PER_OBJECT 50000
#define REPLAYS 3
#define SECOND_NS 1000000000

struct pv_error *pv_session_require_direct(struct pv_session *session)
{
	struct pv_timeline *timeline;
	PV_TRY(pv_session_timeline(session, &timeline));
	if (pv_session_has_moments(session))
		return NULL;
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"This needs the direct timeline, which only the built-in replayer has. Record "
		"the program with `provenance record`, without `--engine rr`.");
}

uint64_t pv_session_busy_ns(struct pv_session *session)
{
	const struct pv_recording_info *info = pv_replay_info(session->host.timeline);
	uint64_t elapsed_ns = 0, cpu_ns = info->user_ns + info->system_ns;
	pv_error_free(pv_session_time(session, &elapsed_ns));
	return cpu_ns ? PV_MIN(elapsed_ns, cpu_ns) : elapsed_ns;
}

static void announce(void *context, uint64_t objects)
{
	struct pv_session *session = context;
	uint64_t run_ns = 0;
	pv_error_free(pv_session_time(session, &run_ns));
	pv_progress_notice(session->progress,
			   "Tracing %" PRIu64 " object%s will take about %" PRIu64
			   " s. Ctrl-C cancels.",
			   objects, objects == 1 ? "" : "s",
			   (objects * NS_PER_OBJECT + REPLAYS * run_ns) / SECOND_NS + 1);
}

struct pv_error *pv_session_profile(struct pv_session *session, struct pv_profile_options options,
				    struct pv_profile *profile)
{
	struct pv_profiler profiler = {.tracer.timeline = session->host.timeline,
				       .start = session->start,
				       .progress = session->progress,
				       .options = &options,
				       .profile = profile};
	PV_TRY(pv_session_require_direct(session));
	PV_TRY(pv_session_runtime(session, &profiler.tracer.runtime));
	PV_TRY(pv_session_heap(session, &profiler.heap));
	if (!options.samples && !options.object) {
		options.announce = announce;
		options.context = session;
	}
	PV_TRY(pv_profile_take(&profiler));
	if (profiler.tracer.runtime->lines_advice)
		pv_session_warn(session, "%s", profiler.tracer.runtime->lines_advice);
	return NULL;
}
