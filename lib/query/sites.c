/* `sites`: live or allocated bytes, by the line to blame. */
#include "render/sites.h"

#include <string.h>

#include "query/sampling.h"

#define DEFAULT_LIMIT 12

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *by = pv_request_option(request, "by");
	bool allocated = pv_request_option(request, "allocated"), by_pc = by && !strcmp(by, "pc");
	struct pv_sampling sampling = {
		.options = {.allocated = allocated, .over_time = !allocated}};
	uint64_t limit = DEFAULT_LIMIT;
	if (by && !by_pc && strcmp(by, "blame") != 0)
		return pv_error(PV_ERR_USAGE, "--by takes blame or pc, not \"%s\".", by);
	PV_TRY(pv_request_number(request, "limit", &limit));
	PV_TRY(pv_json_add(document, json_pack("{ss so}", "by", by_pc ? "pc" : "blame", "limit",
					       pv_json_count(PV_MIN(limit, INT64_MAX)))));
	struct pv_error *error =
		pv_sampling_take(session, request, by_pc ? PV_BY_PC : PV_BY_BLAME, &sampling);
	if (!error)
		error = pv_sampling_add_sites(&sampling, document);
	pv_sampling_deinit(&sampling);
	return error;
}

const struct pv_query pv_query_sites = {
	.name = "sites",
	.sweeps = true,
	.summary = "Says which lines allocated the live heap, and which of them keep growing",
	.example = "--type Module",
	.results = "sites.example",
	.options =
		(const struct pv_option[]){
			{"allocated", NULL,
			 "everything allocated so far, with churn and lifetimes"},
			{"by", "blame|pc",
			 "by your line (the default), or by allocating instruction"},
			{"limit", "N", "show N sites as text (default: 12)"},
			PV_SAMPLING_OPTIONS,
			{0},
		},
	.answer = answer,
	.write_text = pv_write_sites,
};
