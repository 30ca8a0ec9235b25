/* `census`: the live objects and bytes of each type. */
#include "analysis/census.h"
#include "query/heap.h"
#include "render/heap.h"

static struct pv_error *add_rows(const pv_census *census, uint64_t limit, json_t *types)
{
	for (size_t i = 0; i < census->count && i < limit; i++) {
		const struct pv_census_row *row = &census->items[i];
		PV_TRY(pv_json_append(types,
				      json_pack("{so so so}", "type", pv_json_string(row->type),
						"objects", pv_json_count(row->tally.objects),
						"bytes", pv_json_count(row->tally.bytes))));
	}
	return NULL;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	uint64_t limit = UINT64_MAX;
	struct pv_graph *graph;
	PV_TRY(pv_request_number(request, "limit", &limit));
	PV_TRY(pv_query_graph(session, &graph));
	pv_census census = {0};
	struct pv_error *error =
		pv_census_take(graph, pv_request_option(request, "closure-types"), &census);
	if (!error)
		error = pv_json_add(
			document,
			json_pack("{so so so so s[]}", "objects",
				  pv_json_count(graph->total.objects), "bytes",
				  pv_json_count(graph->total.bytes), "type_count",
				  pv_json_count(census.count), "limit",
				  limit > INT64_MAX ? json_null() : pv_json_count(limit), "types"));
	if (!error)
		error = add_rows(&census, limit, json_object_get(document, "types"));
	pv_vec_deinit(&census);
	return error;
}

const struct pv_query pv_query_census = {
	.name = "census",
	.summary = "Counts the live objects and bytes of each type",
	.example = "--limit 10",
	.options =
		(const struct pv_option[]){
			{"closure-types", NULL, "group by the runtime's kinds of object instead"},
			{"limit", "N",
			 "list the N largest types (default: 30 in text, all in JSON)"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_census,
};
