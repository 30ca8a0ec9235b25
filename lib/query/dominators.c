/* `dominators [OBJECT]`: who holds the most, or what one object holds. */
#include "analysis/leaders.h"
#include "query/heap.h"
#include "render/heap.h"

#define DEFAULT_LIMIT 20
/* Unless a limit is given, rows after the first few need this fraction of the live bytes. */
#define ALWAYS_LISTED 5
#define LEAST_SHARE 1000

json_t *pv_query_root_of(const struct pv_dominators *dominators, pv_node node)
{
	const struct pv_graph *graph = dominators->graph;
	const struct pv_tree *tree = dominators->tree;
	pv_node parent = dominators->dominance.parents[node];
	if (parent != PV_NO_NODE && !pv_bits_has(tree->statics, parent))
		return json_null();
	pv_node top = parent == PV_NO_NODE ? node : parent;
	if (pv_tree_parent(tree, top) != PV_NO_NODE ||
	    pv_tree_start(tree, top)->target != pv_graph_address(graph, top))
		return json_null();
	struct pv_root root;
	graph->runtime->ops->name_root(graph->runtime, pv_tree_start(tree, top), NULL, &root);
	return pv_json_root(&root);
}

static struct pv_error *add_retained(struct pv_tally retained, json_t *description)
{
	return pv_json_add(description,
			   json_pack("{so so}", "retained", pv_json_count(retained.bytes),
				     "retained_objects", pv_json_count(retained.objects)));
}

static struct pv_error *describe(const struct pv_dominators *dominators, pv_node node,
				 json_t *description)
{
	struct pv_runtime *runtime = dominators->graph->runtime;
	struct pv_object object;
	PV_TRY(runtime->ops->object_at(runtime, pv_graph_address(dominators->graph, node),
				       &object));
	PV_TRY(pv_query_describe(runtime, &object, PV_SHORT_PREVIEW, description));
	return add_retained(pv_retained_by_node(dominators, node), description);
}

static struct pv_error *add_row(const struct pv_dominators *dominators, struct pv_leader leader,
				json_t *document)
{
	const struct pv_graph *graph = dominators->graph;
	json_t *row = json_object();
	PV_TRY(pv_json_append(json_object_get(document, "dominators"), row));
	PV_TRY(pv_progress_tick(graph->progress, "Describing objects", 0, 0));
	PV_TRY(describe(dominators, leader.node, row));
	pv_addr under = leader.under == PV_NO_NODE ? 0 : pv_graph_address(graph, leader.under);
	return pv_json_add(row, json_pack("{so so}", "under", pv_json_address(under), "root",
					  pv_query_root_of(dominators, leader.node)));
}

static struct pv_error *list_leaders(struct pv_dominators *dominators, uint64_t limit,
				     uint64_t least_bytes, json_t *document)
{
	const pv_leader_vec *leaders;
	PV_TRY(pv_leaders_find(dominators, limit, &leaders));
	for (size_t i = 0; i < leaders->count && i < limit; i++) {
		if (i >= ALWAYS_LISTED && dominators->bytes[leaders->items[i].node] < least_bytes)
			break;
		PV_TRY(add_row(dominators, leaders->items[i], document));
	}
	return NULL;
}

static struct pv_error *add_relative(const struct pv_dominators *dominators, const char *key,
				     pv_node node, json_t *document)
{
	if (node == PV_NO_NODE || pv_bits_has(dominators->tree->statics, node))
		return NULL;
	PV_TRY(pv_json_add(document, json_pack("{s{}}", key)));
	return describe(dominators, node, json_object_get(document, key));
}

static struct pv_error *list_dominated(const struct pv_dominators *dominators, pv_node node,
				       struct pv_best *best, json_t *document)
{
	uint64_t total;
	PV_TRY(pv_dominated_find(dominators, node, best, &total));
	pv_vec_each(child, &best->kept)
		PV_TRY(add_row(dominators, (struct pv_leader){child->item, node}, document));
	pv_node parent = dominators->dominance.parents[node];
	pv_node within = pv_leader_above(dominators, node);
	PV_TRY(add_relative(dominators, "dominated_by", parent, document));
	PV_TRY(add_relative(dominators, "within", within == parent ? PV_NO_NODE : within,
			    document));
	return pv_json_add(document, json_pack("{so so}", "total", pv_json_count(total), "root",
					       pv_query_root_of(dominators, node)));
}

static struct pv_error *examine(const struct pv_dominators *dominators,
				const struct pv_object *object, uint64_t limit, json_t *document)
{
	pv_node node = pv_graph_node(dominators->graph, object->address);
	PV_TRY(pv_query_describe(dominators->graph->runtime, object, PV_SHORT_PREVIEW, document));
	PV_TRY(add_retained(pv_retained_by_object(dominators, object->address), document));
	PV_TRY(pv_json_add(document,
			   json_pack("{sb ss si sn sn sn}", "reachable", node != PV_NO_NODE,
				     "storage", pv_storage_name(object->storage), "total", 0,
				     "dominated_by", "within", "root")));
	if (node == PV_NO_NODE)
		return NULL;
	struct pv_best best = {.limit = limit};
	struct pv_error *error = list_dominated(dominators, node, &best, document);
	pv_vec_deinit(&best.kept);
	return error;
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	const char *operand = pv_request_operand(request);
	uint64_t limit = DEFAULT_LIMIT;
	struct pv_object object = {0};
	struct pv_graph *graph;
	struct pv_dominators *dominators;
	PV_TRY(pv_request_number(request, "limit", &limit));
	if (operand && *operand)
		PV_TRY(pv_session_object(session, operand, &object));
	PV_TRY(pv_query_graph(session, &graph));
	PV_TRY(pv_graph_dominators(graph, &dominators));
	PV_TRY(pv_json_add(document, json_pack("{so s[]}", "live_bytes",
					       pv_json_count(graph->total.bytes), "dominators")));
	if (object.address)
		return examine(dominators, &object, limit, document);
	uint64_t least = pv_request_option(request, "limit") ? 0 : graph->total.bytes / LEAST_SHARE;
	return list_leaders(dominators, limit, least, document);
}

const struct pv_query pv_query_dominators = {
	.name = "dominators",
	.operand = "[OBJECT]",
	.summary = "Says which objects hold the most memory, or what one object holds",
	.example = "--limit 10",
	.results = "address dominated_by.address dominators.address",
	.options =
		(const struct pv_option[]){
			{"limit", "N", "list the largest N (default: up to 20)"},
			{0},
		},
	.answer = answer,
	.write_text = pv_write_dominators,
};
