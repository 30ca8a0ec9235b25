/* `roots`: the roots by kind, and those that retain the most. */
#include "analysis/roots.h"
#include "query/heap.h"
#include "render/heap.h"

#define DEFAULT_LIMIT 20

static struct pv_error *add_retained(json_t *description, struct pv_tally retained)
{
	return pv_json_add(description,
			   json_pack("{so so}", "retained", pv_json_count(retained.bytes),
				     "retained_objects", pv_json_count(retained.objects)));
}

static struct pv_error *add_kind(const struct pv_root_kind *kind, json_t *kinds)
{
	json_t *description =
		json_pack("{ss so}", "kind", kind->kind, "count", pv_json_count(kind->count));
	PV_TRY(pv_json_append(kinds, description));
	return add_retained(description, kind->retained);
}

static struct pv_error *add_root(struct pv_runtime *runtime, const struct pv_root_row *row,
				 json_t *rows)
{
	struct pv_root root;
	struct pv_object object;
	runtime->ops->name_root(runtime, row->start, NULL, &root);
	root.kind = row->kind;
	json_t *description = pv_json_root(&root);
	PV_TRY(pv_json_append(rows, description));
	/* If it cannot be read, the graph has said so. */
	bool readable = pv_succeeded(runtime->ops->object_at(runtime, row->object, &object));
	const char *type = readable ? runtime->ops->type_name(runtime, object.type) : NULL;
	PV_TRY(pv_json_add(description,
			   json_pack("{so so}", "address", pv_json_address(row->object), "type",
				     pv_json_string(type))));
	return add_retained(description, row->retained);
}

static struct pv_error *report(const struct pv_graph *graph, const struct pv_roots *roots,
			       uint64_t limit, json_t *document)
{
	PV_TRY(pv_json_add(document,
			   json_pack("{so so s{so so} so s[] s[]}", "objects",
				     pv_json_count(graph->total.objects), "bytes",
				     pv_json_count(graph->total.bytes), "shared", "objects",
				     pv_json_count(roots->shared.objects), "bytes",
				     pv_json_count(roots->shared.bytes), "total",
				     pv_json_count(roots->rows.count), "kinds", "roots")));
	pv_vec_each(kind, &roots->kinds)
		PV_TRY(add_kind(kind, json_object_get(document, "kinds")));
	for (size_t i = 0; i < roots->rows.count && i < limit; i++) {
		PV_TRY(pv_progress_tick(graph->progress, "Naming roots", i, 0));
		PV_TRY(add_root(graph->runtime, &roots->rows.items[i],
				json_object_get(document, "roots")));
	}
	return NULL;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	uint64_t limit = DEFAULT_LIMIT;
	struct pv_graph *graph;
	struct pv_roots roots = {0};
	PV_TRY(pv_request_number(request, "limit", &limit));
	PV_TRY(pv_query_graph(session, &graph));
	struct pv_error *error = pv_roots_find(graph, &roots);
	if (!error)
		error = report(graph, &roots, limit, document);
	pv_roots_deinit(&roots);
	return error;
}

const struct pv_query pv_query_roots = {
	.name = "roots",
	.summary = "Counts the roots by kind, and lists those that retain the most",
	.example = "--limit 5",
	.results = "roots.address",
	.options =
		(const struct pv_option[]){
			{"limit", "N", "list the N largest roots (default: 20)"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_roots,
};
