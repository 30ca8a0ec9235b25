/* `objects TYPE`: the live instances, by default in the order in which TYPE@N counts them. */
#include <string.h>

#include "analysis/dominators.h"
#include "analysis/selection.h"
#include "query/heap.h"
#include "render/heap.h"

#define DEFAULT_LIMIT 20
#define DRAWN_SEEDS 1000000000

static const char *const sorts[] = {
	[PV_SORT_ADDRESS] = "address", [PV_SORT_SIZE] = "size", [PV_SORT_RETAINED] = "retained"};

static struct pv_error *parse_sort(const char *text, enum pv_sort *sort)
{
	for (*sort = 0; *sort < PV_COUNT(sorts); ++*sort)
		if (!text || !strcmp(text, sorts[*sort]))
			return NULL;
	return pv_error(PV_ERR_USAGE, "--sort takes size, retained or address, not \"%s\".", text);
}

static struct pv_error *parse(const struct pv_request *request, struct pv_criteria *criteria)
{
	*criteria = (struct pv_criteria){.limit = DEFAULT_LIMIT,
					 .random = pv_request_option(request, "random") != NULL,
					 .seed = pv_now_ns() % DRAWN_SEEDS};
	if (!criteria->random && pv_request_option(request, "seed"))
		return pv_error(PV_ERR_USAGE, "--seed is for a sample. Add --random.");
	PV_TRY(pv_request_number(request, "limit", &criteria->limit));
	PV_TRY(pv_request_number(request, "seed", &criteria->seed));
	if (criteria->seed > INT64_MAX)
		return pv_error(PV_ERR_USAGE, "--seed needs a number below 2^63.");
	return parse_sort(pv_request_option(request, "sort"), &criteria->sort);
}

static struct pv_error *add_object(const struct pv_graph *graph, const struct pv_criteria *criteria,
				   const struct pv_chosen *chosen, json_t *objects)
{
	json_t *description = json_pack("{so}", "index", pv_json_count(chosen->ordinal));
	PV_TRY(pv_json_append(objects, description));
	PV_TRY(pv_progress_tick(graph->progress, "Describing objects", 0, 0));
	PV_TRY(pv_query_describe(graph->runtime, &chosen->object, PV_SHORT_PREVIEW, description));
	if (criteria->sort != PV_SORT_RETAINED)
		return NULL;
	struct pv_tally retained = pv_retained_by_object(graph->dominators, chosen->object.address);
	return pv_json_add(description,
			   json_pack("{so}", "retained", pv_json_count(retained.bytes)));
}

static struct pv_error *list(const struct pv_graph *graph, const struct pv_criteria *criteria,
			     const struct pv_selection *selection, json_t *document)
{
	PV_TRY(pv_json_add(
		document,
		json_pack("{so so ss so so s[]}", "total", pv_json_count(selection->total.objects),
			  "bytes", pv_json_count(selection->total.bytes), "sort",
			  sorts[criteria->sort], "seed",
			  criteria->random ? pv_json_count(criteria->seed) : json_null(),
			  "retained_by", pv_json_address(criteria->retained_by), "objects")));
	pv_vec_each(chosen, &selection->chosen)
		PV_TRY(add_object(graph, criteria, chosen, json_object_get(document, "objects")));
	return NULL;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *type = pv_request_operand(request);
	const char *holder_text = pv_request_option(request, "retained-by");
	struct pv_criteria criteria;
	struct pv_object holder = {0};
	struct pv_graph *graph;
	struct pv_instances instances;
	PV_TRY(parse(request, &criteria));
	if (holder_text)
		PV_TRY(pv_session_object(session, holder_text, &holder));
	criteria.retained_by = holder.address;
	PV_TRY(pv_query_graph(session, &graph));
	if (holder_text && !pv_marks_has(&graph->live, holder.address))
		pv_session_warn(session, "No root reaches 0x%" PRIx64 ", so it retains nothing.",
				holder.address);
	PV_TRY(pv_instances_init(&instances, graph, type));
	struct pv_selection selection = {0};
	struct pv_error *error = pv_json_add(
		document,
		json_pack("{so}", "type", pv_json_string(instances.name ? instances.name : type)));
	if (!error)
		error = pv_select(&instances, &criteria, &selection);
	if (!error)
		error = list(graph, &criteria, &selection, document);
	pv_vec_deinit(&selection.chosen);
	pv_instances_deinit(&instances);
	return error;
}

const struct pv_query pv_query_objects = {
	.name = "objects",
	.operand = "TYPE",
	.summary = "Lists the live instances of a type, with their values",
	.example = "Module --limit 5",
	.results = "objects.address",
	.options =
		(const struct pv_option[]){
			{"limit", "N", "list N of them (default: 20)"},
			{"sort", "size|retained", "largest first, instead of in address order"},
			{"random", NULL, "list a uniform sample, instead of the first"},
			{"seed", "N", "with --random: draw the same sample again"},
			{"retained-by", "OBJECT", "only those that OBJECT alone keeps alive"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_objects,
};
