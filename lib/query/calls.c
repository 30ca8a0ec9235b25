/* `calls`: the call graph of what was allocated. */
#include "render/calls.h"

#include <string.h>

#include "query/sampling.h"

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

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *by = pv_request_option(request, "by");
	struct pv_sampling sampling = {.options = {.allocated = true, .needs_stacks = true}};
	struct pv_call_graph graph = {0};
	uint64_t limit = DEFAULT_LIMIT;
	if (by && strcmp(by, "bytes") != 0 && strcmp(by, "time") != 0)
		return pv_error(PV_ERR_USAGE, "--by takes bytes or time, not \"%s\".", by);
	if ((by && !strcmp(by, "time")) || pv_request_option(request, "count"))
		return pv_error(PV_ERR_UNSUPPORTED,
				"Times and call counts are not built yet. Use --by bytes.");
	PV_TRY(pv_request_number(request, "limit", &limit));
	PV_TRY(pv_json_add(document,
			   json_pack("{so}", "limit", pv_json_count(PV_MIN(limit, INT64_MAX)))));
	struct pv_error *error = pv_sampling_take(session, request, PV_BY_PC, &sampling);
	if (!error)
		error = add_graph(session, &sampling, &graph, document);
	pv_call_graph_deinit(&graph);
	pv_sampling_deinit(&sampling);
	return error;
}

const struct pv_query pv_query_calls = {
	.name = "calls",
	.summary = "Gives the bytes that each function allocated, with its callers and callees",
	.example = "--by bytes --at exit",
	.options =
		(const struct pv_option[]){
			{"by", "bytes|time", "what to measure (default: bytes)"},
			{"count", "FUNCTION", "not built yet"},
			{"limit", "N", "show N functions as text (default: 12)"},
			PV_SAMPLING_OPTIONS,
			{0},
		},
	.answer = answer,
	.write_text = pv_write_calls,
};
