/* `census`: the live objects and bytes of each type. */
#include <string.h>

#include "analysis/census.h"
#include "analysis/dead.h"
#include "analysis/duplicates.h"
#include "analysis/texts.h"
#include "query/census_diff.h"
#include "query/heap.h"
#include "query/request.h"
#include "render/heap.h"

#define DEFAULT_GROUPS 1000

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

static struct pv_error *add_dead(struct pv_graph *graph, bool by_name, json_t *document)
{
	struct pv_tally total = {0};
	pv_census census = {0};
	if (!graph->runtime->ops->next_occupant)
		return pv_json_add(document, json_pack("{sn}", "dead"));
	struct pv_error *error = pv_dead_take(graph, !by_name, &census);
	pv_vec_each(row, &census)
		total = (struct pv_tally){total.objects + row->tally.objects,
					  total.bytes + row->tally.bytes};
	if (!error)
		error = pv_json_add(document, json_pack("{s{so so s[]}}", "dead", "objects",
							pv_json_count(total.objects), "bytes",
							pv_json_count(total.bytes), "types"));
	if (!error)
		error = add_rows(graph, &census, by_name,
				 json_object_get(json_object_get(document, "dead"), "types"));
	pv_vec_deinit(&census);
	return error;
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

static void pass_warnings(struct pv_session *session, const char *moment,
			  const struct pv_answer_notes *notes)
{
	for (const char *line = notes->warnings.data; line && *line;) {
		int length = (int)strcspn(line, "\n");
		(notes->partial ? pv_session_partial : pv_session_warn)(session, "At %s: %.*s",
									moment, length, line);
		line += length + (line[length] == '\n');
	}
}

static struct pv_error *take_base(struct pv_session *session, struct pv_session *other,
				  const struct pv_request *request, json_t *base)
{
	const char *moment = pv_request_option(request, "diff");
	struct pv_answer_notes notes;
	struct pv_graph *graph;
	PV_TRY(pv_session_seek(other, moment));
	pv_session_begin_answer(other);
	struct pv_error *error = take(other, request, &graph, base);
	pv_session_end_answer(other, false, &notes);
	pass_warnings(session, moment, &notes);
	pv_text_deinit(&notes.warnings);
	if (error) {
		struct pv_error *named = pv_error(error->code, "At %s: %s", moment, error->message);
		pv_error_free(error);
		return named;
	}
	return pv_json_add(base, json_pack("{so so}", "moment", pv_json_string(notes.moment.name),
					   "moment_details", pv_moment_details(&notes.moment)));
}

static struct pv_error *add_diff(struct pv_session *session, const struct pv_request *request,
				 json_t *document)
{
	struct pv_session *other;
	PV_TRY(pv_json_add(document, json_pack("{s{}}", "diff")));
	json_t *base = json_object_get(document, "diff");
	PV_TRY(pv_session_reopen(session, &other));
	struct pv_error *error = take_base(session, other, request, base);
	pv_session_destroy(other);
	return error ? error : pv_census_subtract(document, base);
}

static struct pv_error *add_group(struct pv_runtime *runtime, const struct pv_duplicate *group,
				  json_t *groups)
{
	struct pv_object example;
	struct pv_text preview = {0};
	PV_TRY(runtime->ops->object_at(runtime, group->example, &example));
	struct pv_error *error =
		runtime->ops->preview(runtime, &example, PV_SHORT_PREVIEW, &preview);
	if (!error)
		error = pv_json_append(
			groups,
			json_pack("{so so so so so}", "type",
				  pv_json_string(runtime->ops->type_name(runtime, group->type)),
				  "count", pv_json_count(group->count), "bytes",
				  pv_json_count(group->saving), "preview",
				  pv_json_string(preview.data), "example",
				  pv_json_address(group->example)));
	pv_text_deinit(&preview);
	return error;
}

static struct pv_error *add_duplicates(struct pv_session *session, struct pv_graph *graph,
				       uint64_t limit, json_t *document)
{
	struct pv_duplicates found = {0};
	struct pv_error *error = pv_duplicates_find(graph, &found);
	if (!error)
		error = pv_json_add(document,
				    json_pack("{so so s[]}", "duplicate_bytes",
					      pv_json_count(found.saving), "duplicate_count",
					      pv_json_count(found.groups.count), "duplicates"));
	for (size_t i = 0; !error && i < found.groups.count && i < limit; i++)
		error = add_group(graph->runtime, &found.groups.items[i],
				  json_object_get(document, "duplicates"));
	if (found.skipped)
		pv_session_partial(session,
				   "%" PRIu64
				   " values were not compared: their memory is missing, or "
				   "they add up to many times the heap. Sharing may save more.",
				   found.skipped);
	pv_vec_deinit(&found.groups);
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
	if (pv_request_option(request, "diff"))
		PV_TRY(add_diff(session, request, document));
	if (pv_request_option(request, "duplicates"))
		PV_TRY(add_duplicates(session, graph, limit == UINT64_MAX ? DEFAULT_GROUPS : limit,
				      document));
	PV_TRY(add_waste(graph, document));
	PV_TRY(add_dead(graph, !pv_request_option(request, "closure-types"), document));
	return apply_limit(limit, document);
}

const struct pv_query pv_query_census = {
	.name = "census",
	.summary = "Counts the live objects and bytes of each type",
	.example = "--limit 10",
	.results = "slices.example duplicates.example",
	.options =
		(const struct pv_option[]){
			{"closure-types", NULL, "group by the runtime's kinds of object instead"},
			{"diff", "MOMENT", "in a recording: show what has changed since MOMENT"},
			{"duplicates", NULL,
			 "list the equal strings, and what sharing them would save"},
			{"limit", "N",
			 "list the N largest (default: 30 in text, all types in JSON)"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_census,
};
