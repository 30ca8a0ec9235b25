/* `calls`: the call graph, of what was allocated or of time, and counts of calls. */
#include "query/calls.h"

#include <string.h>

#include "query/sampling.h"
#include "render/calls.h"

#define DEFAULT_LIMIT 12

static struct pv_error *add_graph(struct pv_session *session, const struct pv_sampling *sampling,
				  struct pv_call_graph *graph, json_t *document)
{
	double cut_short = 0;
	pv_vec_each(sample, &sampling->profile.samples) {
		if (!sample->counts || !sample->birthplace)
			continue;
		double bytes = pv_sites_weight(&sampling->sites, &sampling->profile, sample);
		PV_TRY(pv_call_graph_add(graph, &sample->birthplace->stack, bytes, false));
		cut_short += sample->birthplace->stack_cut_short ? bytes : 0;
	}
	if (cut_short > graph->total / 100)
		pv_session_warn(session,
				"%.0f%% of the bytes have stacks too deep to keep whole, so the "
				"outermost functions are given too little.",
				100 * cut_short / graph->total);
	pv_call_graph_sort(graph);
	PV_TRY(pv_sampling_describe(sampling, document));
	return pv_json_add(document, json_pack("{ss so}", "by", "bytes", "functions",
					       pv_json_functions(graph, "bytes")));
}

static struct pv_error *add_bytes(struct pv_session *session, const struct pv_request *request,
				  json_t *document)
{
	struct pv_sampling sampling = {.options = {.allocated = true, .needs_stacks = true}};
	struct pv_call_graph graph = {0};
	struct pv_error *error = pv_sampling_take(session, request, PV_BY_PC, &sampling);
	if (!error)
		error = add_graph(session, &sampling, &graph, document);
	pv_call_graph_deinit(&graph);
	pv_sampling_deinit(&sampling);
	return error;
}

static bool is_by(const struct pv_request *request, const char *measure)
{
	const char *by = pv_request_option(request, "by");
	if (!by && !pv_request_option(request, "count"))
		by = "bytes";
	return by && !strcmp(by, measure);
}

static struct pv_error *check_options(const struct pv_request *request)
{
	static const char *const for_bytes[] = {"type", "exact", "mine", "thunks"};
	const char *by = pv_request_option(request, "by");
	if (is_by(request, "bytes"))
		return NULL;
	if (by && !is_by(request, "time"))
		return pv_error(PV_ERR_USAGE, "--by takes bytes or time, not \"%s\".", by);
	for (size_t i = 0; i < PV_COUNT(for_bytes); i++)
		if (pv_request_option(request, for_bytes[i]))
			return pv_error(PV_ERR_USAGE, "--%s is only for --by bytes. Leave it out.",
					for_bytes[i]);
	if (!by && (pv_request_option(request, "samples") || pv_request_option(request, "seed")))
		return pv_error(PV_ERR_USAGE,
				"--count takes no samples: it counts every call. Add --by time for "
				"a profile as well.");
	return NULL;
}

static struct pv_error *announce(struct pv_session *session, const struct pv_request *request,
				 enum pv_journey journey)
{
	PV_TRY(check_options(request));
	return pv_request_option(request, "count") ? pv_calls_announce_counts(session, journey)
						   : NULL;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	uint64_t limit = DEFAULT_LIMIT;
	struct pv_runtime *runtime;
	if ((pv_request_option(request, "count") || is_by(request, "time")) &&
	    pv_succeeded(pv_session_runtime(session, &runtime)) && runtime->why_no_calls)
		return pv_error(PV_ERR_UNSUPPORTED, "%s", runtime->why_no_calls);
	PV_TRY(pv_request_number(request, "limit", &limit));
	PV_TRY(pv_json_add(document, json_pack("{so sn}", "limit",
					       pv_json_count(PV_MIN(limit, INT64_MAX)), "by")));
	if (pv_request_option(request, "count"))
		PV_TRY(pv_calls_add_counts(session, request, document));
	if (is_by(request, "time"))
		return pv_calls_add_times(session, request, document);
	return is_by(request, "bytes") ? add_bytes(session, request, document) : NULL;
}

static bool spans_run(const struct pv_request *request)
{
	return !is_by(request, "bytes");
}

const struct pv_query pv_query_calls = {
	.name = "calls",
	.sweeps = true,
	.summary = "Gives each function's bytes, time or calls, with its callers and callees",
	.example = "--by time",
	.options =
		(const struct pv_option[]){
			{"by", "bytes|time",
			 "what to measure (default: bytes, unless --count is given)"},
			{"count", "FUNCTION...", "count every call of these functions or modules"},
			{"limit", "N", "show N functions as text (default: 12)"},
			PV_SAMPLING_OPTIONS,
			{0},
		},
	.announce = announce,
	.answer = answer,
	.write_text = pv_write_calls,
	.spans_run = spans_run,
};
