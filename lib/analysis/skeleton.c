#include "analysis/skeleton.h"

#include <string.h>

#include "analysis/flow.h"
#include "base/map.h"

/*
 * Vertex 0 stands for the roots, and holds every static object directly. Then come the kept nodes,
 * and then a vertex for each start, which tells whether it is the only way in to its target.
 * The values in one stack are one root, so they all leave from the vertex of the first.
 */
struct skeleton {
	const struct pv_graph *graph;
	const struct pv_tree *tree;
	struct pv_dominance *result;
	uint64_t *kept;
	uint64_t *leads;       /* nodes with a way down to a shared one */
	uint32_t *anchors;     /* by node: its vertex, or that of the nearest kept node above */
	PV_VEC(pv_node) nodes; /* by vertex, without the starts' */
	pv_arc_vec arcs;
	uint32_t vertex_count;
};

static struct pv_error *tick(const struct skeleton *skeleton, uint32_t turn)
{
	return turn % PV_TICK_INTERVAL
		       ? NULL
		       : pv_progress_tick(skeleton->graph->progress, PV_DOMINATING, 0, 0);
}

bool pv_is_stack_value(const struct pv_graph *graph, const struct pv_start *start, uint64_t *stack)
{
	const struct pv_runtime_ops *ops = graph->runtime->ops;
	return ops->is_stack_value && ops->is_stack_value(graph->runtime, start) &&
	       !strcmp(ops->root_kind(graph->runtime, start, stack), "stack");
}

/* The node that the start holds in the heap, or PV_NO_NODE. */
static pv_node held_by(const struct skeleton *skeleton, const struct pv_start *start)
{
	const struct pv_tree *tree = skeleton->tree;
	pv_node node = pv_graph_node(skeleton->graph, start->target);
	return pv_bits_has(tree->statics, node) ||
			       !pv_start_counts(tree, skeleton->result, start, node)
		       ? PV_NO_NODE
		       : node;
}

static void add_way_down(struct skeleton *skeleton, pv_node node)
{
	pv_bits_add(pv_bits_has(skeleton->leads, node) ? skeleton->kept : skeleton->leads, node);
}

/* The node by which a shared one is first reached may be its dominator, so it is kept too. */
static void share(struct skeleton *skeleton, pv_node node, pv_node first_reached_from)
{
	pv_bits_add(skeleton->result->shared, node);
	pv_bits_add(skeleton->kept, node);
	if (first_reached_from != PV_NO_NODE)
		pv_bits_add(skeleton->kept, first_reached_from);
}

/* Whether the arc leads from one start to the next, and the runtime's notes make them one root. */
static bool joins_pieces(const struct pv_tree *tree, const struct pv_arc *arc)
{
	if (pv_tree_parent(tree, arc->from) != PV_NO_NODE ||
	    tree->links[arc->to] != tree->links[arc->from] + 1)
		return false;
	const struct pv_start *first = pv_tree_start(tree, arc->from), *second = first + 1;
	return first->detail && first->detail == second->detail && first->sort == second->sort &&
	       first->rank == second->rank;
}

static void find_shared(struct skeleton *skeleton)
{
	const struct pv_graph *graph = skeleton->graph;
	const struct pv_tree *tree = skeleton->tree;
	pv_vec_each(arc, &tree->surplus) {
		bool joins = joins_pieces(tree, arc);
		if (joins)
			pv_bits_add(skeleton->result->pieces, arc->to);
		share(skeleton, arc->to, joins ? arc->from : pv_tree_parent(tree, arc->to));
		add_way_down(skeleton, arc->from);
	}
	pv_vec_each(edge, &graph->keyed) {
		pv_node node = pv_graph_node(graph, edge->target);
		if (pv_bits_has(tree->statics, node))
			continue;
		share(skeleton, node, pv_tree_parent(tree, node));
		pv_bits_add(skeleton->kept, pv_graph_node(graph, edge->keeper));
	}
	pv_vec_each(start, &graph->starts) {
		pv_node node = held_by(skeleton, start);
		if (node != PV_NO_NODE)
			share(skeleton, node, pv_tree_parent(tree, node));
	}
}

static struct pv_error *find_forks(struct skeleton *skeleton)
{
	const struct pv_tree *tree = skeleton->tree;
	for (uint32_t i = tree->count; i-- > 0;) {
		pv_node node = tree->order[i];
		PV_TRY(tick(skeleton, i));
		if ((pv_bits_has(skeleton->leads, node) || pv_bits_has(skeleton->kept, node)) &&
		    !pv_bits_has(tree->statics, node) && pv_tree_parent(tree, node) != PV_NO_NODE)
			add_way_down(skeleton, pv_tree_parent(tree, node));
	}
	return NULL;
}

static bool add_arc(struct skeleton *skeleton, uint32_t from, uint32_t to)
{
	return from == to || pv_vec_push(&skeleton->arcs, (struct pv_arc){from, to});
}

static struct pv_error *number_vertices(struct skeleton *skeleton)
{
	const struct pv_tree *tree = skeleton->tree;
	uint32_t *anchors = skeleton->anchors;
	bool fits = pv_vec_push(&skeleton->nodes, PV_NO_NODE);
	for (uint32_t i = 0; i < tree->count && fits; i++) {
		pv_node node = tree->order[i], parent = pv_tree_parent(tree, node);
		bool is_static = pv_bits_has(tree->statics, node);
		PV_TRY(tick(skeleton, i));
		uint32_t above = is_static || parent == PV_NO_NODE ? 0 : anchors[parent];
		anchors[node] = above;
		if (!pv_bits_has(skeleton->kept, node))
			continue;
		anchors[node] = (uint32_t)skeleton->nodes.count;
		fits = pv_vec_push(&skeleton->nodes, node) &&
		       ((parent == PV_NO_NODE && !is_static) ||
			add_arc(skeleton, above, anchors[node]));
	}
	skeleton->vertex_count = (uint32_t)skeleton->nodes.count;
	return fits ? NULL : pv_error_no_memory();
}

static bool add_starts(struct skeleton *skeleton)
{
	const struct pv_graph *graph = skeleton->graph;
	struct pv_map firsts = {0};
	bool fits = true;
	for (size_t i = 0; i < graph->starts.count && fits; i++) {
		struct pv_start *start = &graph->starts.items[i], *first = NULL;
		pv_node node = held_by(skeleton, start);
		uint32_t vertex = skeleton->vertex_count++;
		uint64_t stack;
		fits = add_arc(skeleton, 0, vertex);
		if (node == PV_NO_NODE)
			continue;
		if (pv_is_stack_value(graph, start, &stack)) {
			first = pv_map_get(&firsts, stack);
			fits = fits && (first || pv_map_put(&firsts, stack, start));
		}
		if (first)
			vertex -= (uint32_t)(start - first);
		fits = fits && add_arc(skeleton, vertex, skeleton->anchors[node]);
	}
	pv_map_deinit(&firsts, NULL);
	return fits;
}

static bool add_other_arcs(struct skeleton *skeleton)
{
	const struct pv_graph *graph = skeleton->graph;
	const uint32_t *anchors = skeleton->anchors;
	bool fits = graph->starts.count < INT32_MAX;
	pv_vec_each(arc, &skeleton->tree->surplus)
		fits = fits && add_arc(skeleton, anchors[arc->from], anchors[arc->to]);
	pv_vec_each(edge, &graph->keyed)
		fits = fits && add_arc(skeleton, anchors[pv_graph_node(graph, edge->keeper)],
				       anchors[pv_graph_node(graph, edge->target)]);
	pv_vec_each(global, &graph->globals)
		fits = fits &&
		       add_arc(skeleton, 0, anchors[pv_graph_node(graph, global->start.target)]);
	return fits && add_starts(skeleton);
}

static bool record(const struct skeleton *skeleton, const uint32_t *dominators)
{
	const struct pv_graph *graph = skeleton->graph;
	const struct pv_tree *tree = skeleton->tree;
	struct pv_dominance *result = skeleton->result;
	for (pv_node node = 0; node < tree->count; node++)
		result->parents[node] = pv_tree_parent(tree, node);
	pv_vec_each(object, &graph->statics)
		result->parents[pv_graph_node(graph, *object)] = PV_NO_NODE;
	for (uint32_t vertex = 1; vertex < skeleton->nodes.count; vertex++) {
		pv_node node = skeleton->nodes.items[vertex];
		uint32_t dominator = dominators[vertex];
		if (!pv_bits_has(result->shared, node))
			continue;
		bool is_start = dominator >= skeleton->nodes.count;
		result->parents[node] = is_start ? PV_NO_NODE : skeleton->nodes.items[dominator];
		if (!is_start)
			continue;
		pv_bits_add(result->solely, node);
		struct pv_stacked stacked = {node, dominator - (uint32_t)skeleton->nodes.count};
		uint64_t stack;
		if (pv_is_stack_value(graph, &graph->starts.items[stacked.start], &stack) &&
		    !pv_vec_push(&result->stacked, stacked))
			return false;
	}
	return true;
}

static struct pv_error *solve(struct skeleton *skeleton)
{
	uint32_t *dominators;
	find_shared(skeleton);
	PV_TRY(find_forks(skeleton));
	PV_TRY(number_vertices(skeleton));
	if (!add_other_arcs(skeleton))
		return pv_error_no_memory();
	PV_TRY(pv_flow_dominators(skeleton->vertex_count, &skeleton->arcs,
				  skeleton->graph->progress, &dominators));
	bool fits = record(skeleton, dominators);
	free(dominators);
	return fits ? NULL : pv_error_no_memory();
}

struct pv_error *pv_skeleton_solve(const struct pv_graph *graph, const struct pv_tree *tree,
				   struct pv_dominance *dominance)
{
	struct skeleton skeleton = {
		.graph = graph,
		.tree = tree,
		.result = dominance,
		.kept = pv_bits_create(tree->count),
		.leads = pv_bits_create(tree->count),
		.anchors = dominance->parents,
	};
	struct pv_error *error =
		skeleton.kept && skeleton.leads ? solve(&skeleton) : pv_error_no_memory();
	free(skeleton.kept);
	free(skeleton.leads);
	pv_vec_deinit(&skeleton.nodes);
	pv_vec_deinit(&skeleton.arcs);
	return error;
}
