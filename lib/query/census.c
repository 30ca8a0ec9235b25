/* `census`: the live objects and bytes of each type. */
#include "analysis/census.h"
#include "analysis/texts.h"
#include "query/heap.h"
#include "render/heap.h"

static struct pv_error *add_cells(struct pv_graph *graph, json_t *row)
{
	struct pv_runtime *runtime = graph->runtime;
	struct pv_texts *texts;
	PV_TRY(pv_texts_of(graph, &texts));
	return pv_json_add(
		row, json_pack("{s[{so so so}]}", "constructors", "type",
			       pv_json_string(runtime->ops->type_name(runtime, texts->cell_type)),
			       "objects", pv_json_count(texts->cell_total.objects), "bytes",
			       pv_json_count(texts->cell_total.bytes)));
}

static struct pv_error *add_rows(struct pv_graph *graph, const pv_census *census, bool by_name,
				 json_t *types)
{
	pv_vec_each(row, census) {
		struct pv_place place = {0};
		if (by_name)
			graph->runtime->ops->type_place(graph->runtime, row->key, &place);
		json_t *made =
			json_pack("{so so so so}", "type", pv_json_string(row->type), "objects",
				  pv_json_count(row->tally.objects), "bytes",
				  pv_json_count(row->tally.bytes), "place", pv_json_place(&place));
		PV_TRY(pv_json_append(types, made));
		if (row->key == PV_TYPE_STRING)
			PV_TRY(add_cells(graph, made));
	}
	return NULL;
}

static struct pv_error *add_waste(struct pv_graph *graph, json_t *document)
{
	struct pv_texts *texts;
	PV_TRY(pv_texts_of(graph, &texts));
	PV_TRY(pv_texts_find_waste(texts));
	const struct pv_waste *waste = &texts->waste;
	if (!waste->buffers)
		return pv_json_add(document, json_pack("{sn}", "slices"));
	return pv_json_add(document, json_pack("{s{so so so so so}}", "slices", "objects",
					       pv_json_count(waste->slices), "buffers",
					       pv_json_count(waste->buffers), "bytes_used",
					       pv_json_count(waste->used), "bytes_held",
					       pv_json_count(waste->held), "example",
					       pv_json_address(waste->example)));
}

/* Adds the totals, and a row for every type. */
static struct pv_error *take(struct pv_session *session, const struct pv_request *request,
			     struct pv_graph **graph, json_t *document)
{
	bool by_name = !pv_request_option(request, "closure-types");
	PV_TRY(pv_query_graph(session, graph));
	PV_TRY(pv_json_add(document, json_pack("{so so s[]}", "objects",
					       pv_json_count((*graph)->total.objects), "bytes",
					       pv_json_count((*graph)->total.bytes), "types")));
	pv_census census = {0};
	struct pv_error *error = pv_census_take(*graph, !by_name, &census);
	if (!error)
		error = add_rows(*graph, &census, by_name, json_object_get(document, "types"));
	pv_vec_deinit(&census);
	return error;
}

static struct pv_error *apply_limit(uint64_t limit, json_t *document)
{
	json_t *types = json_object_get(document, "types");
	size_t count = json_array_size(types);
	while (json_array_size(types) > limit)
		json_array_remove(types, json_array_size(types) - 1);
	return pv_json_add(document,
			   json_pack("{so so}", "type_count", pv_json_count(count), "limit",
				     limit > INT64_MAX ? json_null() : pv_json_count(limit)));
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	uint64_t limit = UINT64_MAX;
	struct pv_graph *graph;
	PV_TRY(pv_request_number(request, "limit", &limit));
	PV_TRY(take(session, request, &graph, document));
	PV_TRY(add_waste(graph, document));
	return apply_limit(limit, document);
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
