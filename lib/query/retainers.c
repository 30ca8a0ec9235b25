/* `retainers OBJECT|TYPE`: why it is alive, or why they are. */
#include "analysis/shapes.h"
#include "query/heap.h"
#include "query/origin.h"
#include "query/path.h"
#include "render/heap.h"

#define DEFAULT_LIMIT 10

static const char *const reasons[] = {
	[PV_REASON_REACHABLE] = "reachable",
	[PV_REASON_GARBAGE] = "garbage",
	[PV_REASON_PINNED_BLOCK] = "pinned-block",
	[PV_REASON_COMPACT_REGION] = "compact-region",
	[PV_REASON_STATIC] = "static",
};

/* Takes `description`, which may have keys already. */
static struct pv_error *add_path(struct pv_session *session, const struct pv_request *request,
				 const struct pv_graph *graph, const struct pv_path *path,
				 json_t *description, json_t *owner)
{
	PV_TRY(pv_json_append(json_object_get(owner, "paths"), description));
	return pv_query_describe_path(session, request, graph, path, description);
}

static struct pv_error *report(struct pv_session *session, const struct pv_request *request,
			       const struct pv_graph *graph, const struct pv_retention *retention,
			       json_t *document)
{
	PV_TRY(pv_json_add(document, json_pack("{sb ss s[] sn}", "live", retention->live, "reason",
					       reasons[retention->reason], "paths", "neighbour")));
	json_t *owner = document;
	if (retention->neighbour.address) {
		PV_TRY(pv_json_add(document, json_pack("{s{s[]}}", "neighbour", "paths")));
		owner = json_object_get(document, "neighbour");
		PV_TRY(pv_query_describe(graph->runtime, &retention->neighbour, PV_SHORT_PREVIEW,
					 owner));
	}
	if (!retention->path.objects.count)
		return NULL;
	return add_path(session, request, graph, &retention->path, json_object(), owner);
}

static struct pv_error *answer_object(struct pv_session *session, const struct pv_request *request,
				      const char *text, json_t *document)
{
	struct pv_object object;
	struct pv_graph *graph;
	PV_TRY(pv_session_object(session, text, &object));
	PV_TRY(pv_query_graph(session, &graph));
	pv_addr asked = object.address;
	pv_retention_subject(graph, &object);
	PV_TRY(pv_query_describe(graph->runtime, &object, PV_SHORT_PREVIEW, document));
	PV_TRY(pv_json_add(document,
			   json_pack("{so}", "indirection",
				     pv_json_address(asked == object.address ? 0 : asked))));
	struct pv_retention retention;
	struct pv_error *error = pv_retention_find(graph, &object, &retention);
	if (!error)
		error = report(session, request, graph, &retention, document);
	pv_retention_deinit(&retention);
	return error;
}

static struct pv_error *add_merged_path(struct pv_session *session,
					const struct pv_request *request, struct pv_graph *graph,
					const struct pv_merged_path *merged, json_t *document)
{
	struct pv_path path = {0};
	struct pv_error *error = pv_path_find(graph, merged->example, &path);
	if (!error)
		error = add_path(session, request, graph, &path,
				 json_pack("{so so so so so so}", "objects",
					   pv_json_count(merged->tally.objects), "bytes",
					   pv_json_count(merged->tally.bytes), "example",
					   pv_json_address(merged->example), "roots",
					   pv_json_count(merged->roots), "min_length",
					   pv_json_count(merged->shortest), "max_length",
					   pv_json_count(merged->longest)),
				 document);
	pv_vec_deinit(&path.objects);
	return error;
}

static struct pv_error *add_merged_paths(struct pv_session *session,
					 const struct pv_request *request, struct pv_graph *graph,
					 const pv_merged_path_vec *paths, uint64_t limit,
					 json_t *document)
{
	struct pv_tally rest = {0};
	size_t listed = PV_MIN(paths->count, limit);
	for (size_t i = listed; i < paths->count; i++) {
		rest.objects += paths->items[i].tally.objects;
		rest.bytes += paths->items[i].tally.bytes;
	}
	PV_TRY(pv_json_add(document, json_pack("{s[] s{so so so}}", "paths", "omitted", "paths",
					       pv_json_count(paths->count - listed), "objects",
					       pv_json_count(rest.objects), "bytes",
					       pv_json_count(rest.bytes))));
	for (size_t i = 0; i < listed; i++) {
		PV_TRY(pv_progress_tick(graph->progress, "Describing paths", i, listed));
		PV_TRY(add_merged_path(session, request, graph, &paths->items[i], document));
	}
	return NULL;
}

static struct pv_error *answer_type(struct pv_session *session, const struct pv_request *request,
				    const char *type, uint64_t limit, json_t *document)
{
	struct pv_graph *graph;
	struct pv_instances instances;
	PV_TRY(pv_query_graph(session, &graph));
	PV_TRY(pv_instances_init(&instances, graph, type));
	bool live = instances.total.objects > 0;
	pv_merged_path_vec paths = {0};
	struct pv_error *error = pv_json_add(
		document, json_pack("{so so so sb ss?}", "type",
				    pv_json_string(instances.name ? instances.name : type),
				    "objects", pv_json_count(instances.total.objects), "bytes",
				    pv_json_count(instances.total.bytes), "live", live, "reason",
				    live ? reasons[PV_REASON_REACHABLE] : NULL));
	if (!error)
		error = pv_paths_merge(&instances, &paths);
	if (!error)
		error = add_merged_paths(session, request, graph, &paths, limit, document);
	pv_vec_deinit(&paths);
	pv_instances_deinit(&instances);
	return error;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *text = pv_request_operand(request);
	/* A script wants counts that add up, and a person wants a screenful. */
	uint64_t limit = pv_request_option(request, "json") ? UINT64_MAX : DEFAULT_LIMIT;
	bool is_type;
	PV_TRY(pv_request_number(request, "limit", &limit));
	bool sites = pv_request_option(request, "sites");
	PV_TRY(pv_session_is_type(session, text, &is_type));
	PV_TRY(is_type ? answer_type(session, request, text, limit, document)
		       : answer_object(session, request, text, document));
	const json_t *neighbour = json_object_get(document, "neighbour");
	json_t *paths = json_object_get(json_is_object(neighbour) ? neighbour : document, "paths");
	if (!pv_request_option(request, "limit"))
		limit = DEFAULT_LIMIT;
	return sites ? pv_add_sites(session, request, paths, limit) : NULL;
}

const struct pv_query pv_query_retainers = {
	.name = "retainers",
	.operand = "OBJECT|TYPE",
	.summary = "Says why an object is alive, or all of a type: the paths from the roots",
	.example = "Module",
	.results = "address paths.steps.address",
	.options =
		(const struct pv_option[]){
			{"limit", "N",
			 "for a type, list N paths (default: 10 in text, all in JSON)"},
			{"sites", NULL, "also say who built each link; best on a recording"},
			PV_BLAME_OPTIONS,
			{0},
		},
	.answer = answer,
	.write_text = pv_write_retainers,
};
