/* `objects TYPE`: the live instances, in the order in which TYPE@N counts them. */
#include "analysis/census.h"
#include "query/heap.h"
#include "render/heap.h"

#define DEFAULT_LIMIT 20

static struct pv_error *list(struct pv_instances *instances, const char *type, uint64_t limit,
			     json_t *document)
{
	PV_TRY(pv_json_add(document,
			   json_pack("{so so so s[]}", "type",
				     pv_json_string(instances->name ? instances->name : type),
				     "total", pv_json_count(instances->total.objects), "bytes",
				     pv_json_count(instances->total.bytes), "objects")));
	json_t *objects = json_object_get(document, "objects");
	for (uint64_t i = 0; i < instances->total.objects && i < limit; i++) {
		struct pv_object object;
		PV_TRY(pv_instances_next(instances, &object));
		PV_TRY(pv_json_append(objects, json_object()));
		PV_TRY(pv_query_describe(instances->graph->runtime, &object, PV_SHORT_PREVIEW,
					 json_array_get(objects, i)));
	}
	return NULL;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *type = pv_request_operand(request);
	uint64_t limit = DEFAULT_LIMIT;
	struct pv_graph *graph;
	struct pv_instances instances;
	PV_TRY(pv_request_number(request, "limit", &limit));
	PV_TRY(pv_query_graph(session, &graph));
	PV_TRY(pv_instances_init(&instances, graph, type));
	struct pv_error *error = list(&instances, type, limit, document);
	pv_instances_deinit(&instances);
	return error;
}

const struct pv_query pv_query_objects = {
	.name = "objects",
	.operand = "TYPE",
	.summary = "Lists the live instances of a type, with their values",
	.example = "Module --limit 5",
	.options =
		(const struct pv_option[]){
			{"limit", "N", "list the first N, in address order (default: 20)"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_objects,
};
