/* `calls --by time` */
#include "analysis/timing.h"
#include "query/calls.h"
#include "render/calls.h"
#include "session/profile.h"

#define DEFAULT_SAMPLES 4000
#define MOST_SAMPLES 1000000

static struct pv_error *parse(const struct pv_request *request, struct pv_timing_options *options)
{
	*options = (struct pv_timing_options){.samples = DEFAULT_SAMPLES, .seed = 1};
	PV_TRY(pv_request_number(request, "samples", &options->samples));
	PV_TRY(pv_request_number(request, "seed", &options->seed));
	if (!options->samples || options->samples > MOST_SAMPLES)
		return pv_error(PV_ERR_USAGE, "For time, --samples needs a number from 1 to %d.",
				MOST_SAMPLES);
	return NULL;
}

static void check(struct pv_session *session, const struct pv_timing_options *options,
		  const struct pv_timing *timing)
{
	double percent = 100.0 / (double)PV_MAX(timing->samples, 1);
	if (timing->falls_short)
		pv_session_partial(session,
				   "The samples stop before this moment, which was reached by an "
				   "interrupt or by going backward. Ask at a breakpoint.");
	if (timing->samples < options->samples)
		pv_session_warn(session,
				"The run is too short for %" PRIu64 " samples, and gave %" PRIu64
				". Record a longer one for finer shares.",
				options->samples, timing->samples);
	if (timing->intruded_ns > timing->time_ns / 50)
		pv_session_warn(
			session,
			"The recorder preempted a tight loop, which the replay has to watch with "
			"code of its own. That code's time is left out, and takes some of the "
			"loop's "
			"with it, so the loop may be given several times too little.");
	if (timing->cut_short > timing->samples / 100)
		pv_session_warn(
			session,
			"%.0f%% of the samples have stacks too deep to read whole, so the "
			"outermost functions are given too little. Fewer --samples are read "
			"deeper.",
			percent * (double)timing->cut_short);
	if (timing->unreadable > timing->samples / 100)
		pv_session_warn(session,
				"%.0f%% of the samples have stacks that could not be followed, so "
				"their callers are given too little.",
				percent * (double)timing->unreadable);
}

struct pv_error *pv_calls_add_times(struct pv_session *session, const struct pv_request *request,
				    json_t *document)
{
	struct pv_timing_options options;
	struct pv_timing timing = {0};
	struct pv_timeline *timeline;
	struct pv_runtime *runtime;
	PV_TRY(parse(request, &options));
	PV_TRY(pv_session_require_direct(session));
	PV_TRY(pv_session_timeline(session, &timeline));
	PV_TRY(pv_session_runtime(session, &runtime));
	options.guess_ns = pv_session_busy_ns(session);
	struct pv_error *error = pv_timing_take(timeline, runtime, &options, &timing);
	if (!error) {
		check(session, &options, &timing);
		error = pv_json_add(document,
				    json_pack("{ss sb so so so}", "by", "time", "exact", false,
					      "samples", pv_json_count(timing.samples), "ns",
					      pv_json_count(timing.time_ns), "functions",
					      pv_json_functions(&timing.graph, "ns")));
	}
	pv_timing_deinit(&timing);
	return error;
}
