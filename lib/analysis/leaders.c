#include "analysis/leaders.h"

#include "analysis/walk.h"

#define ACTIVITY "Ranking objects"

static bool is_static(const struct pv_dominators *dominators, pv_node node)
{
	return pv_bits_has(dominators->tree->statics, node);
}

pv_node pv_leader_above(const struct pv_dominators *dominators, pv_node node)
{
	do
		node = dominators->dominance.parents[node];
	while (node != PV_NO_NODE && pv_bits_has(dominators->repeats, node));
	return node != PV_NO_NODE && is_static(dominators, node) ? PV_NO_NODE : node;
}

static struct pv_error *rank(struct pv_dominators *dominators, struct pv_best *best)
{
	uint32_t count = dominators->tree->count;
	for (pv_node node = 0; node < count; node++) {
		if (node % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(dominators->graph->progress, ACTIVITY, node,
						count));
		if (!pv_bits_has(dominators->repeats, node) && !is_static(dominators, node) &&
		    dominators->bytes[node])
			pv_best_offer(best, (struct pv_scored){dominators->bytes[node], node, {0}});
	}
	if (!pv_best_finish(best))
		return pv_error_no_memory();
	pv_vec_each(scored, &best->kept) {
		struct pv_leader leader = {scored->item, pv_leader_above(dominators, scored->item)};
		PV_TRY(pv_progress_tick(dominators->graph->progress, ACTIVITY, 0, 0));
		if (!pv_vec_push(&dominators->leaders, leader))
			return pv_error_no_memory();
	}
	dominators->leaders_sought = best->limit;
	return NULL;
}

struct pv_error *pv_leaders_find(struct pv_dominators *dominators, uint64_t limit,
				 const pv_leader_vec **leaders)
{
	*leaders = &dominators->leaders;
	if (limit <= dominators->leaders_sought)
		return NULL;
	dominators->leaders_sought = dominators->leaders.count = 0;
	struct pv_best best = {.limit = PV_MAX(limit, 100)};
	struct pv_error *error = rank(dominators, &best);
	pv_vec_deinit(&best.kept);
	return error;
}

struct child_search {
	struct pv_edge_visitor visitor;
	const struct pv_dominators *dominators;
	pv_node holder;
	uint64_t *seen; /* as one object may point to another many times */
	struct pv_best *best;
	uint64_t count;
};

static void consider(struct child_search *search, pv_node node)
{
	const struct pv_dominators *dominators = search->dominators;
	if (node == PV_NO_NODE || dominators->dominance.parents[node] != search->holder ||
	    !dominators->bytes[node] || pv_bits_has(search->seen, node))
		return;
	pv_bits_add(search->seen, node);
	search->count++;
	pv_best_offer(search->best, (struct pv_scored){dominators->bytes[node], node, {0}});
}

static void consider_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct child_search *search = (struct child_search *)visitor;
	consider(search, pv_graph_node(search->dominators->graph, edge->target));
}

/* What an object dominates directly is either shared, or something that it points to. */
struct pv_error *pv_dominated_find(const struct pv_dominators *dominators, pv_node holder,
				   struct pv_best *best, uint64_t *count)
{
	const struct pv_graph *graph = dominators->graph;
	const uint64_t *shared = dominators->dominance.shared;
	uint32_t nodes = dominators->tree->count;
	struct child_search search = {.visitor = {consider_edge},
				      .dominators = dominators,
				      .holder = holder,
				      .seen = pv_bits_create(nodes),
				      .best = best};
	if (!search.seen)
		return pv_error_no_memory();
	for (size_t node = 0; (node = pv_bits_next(shared, node, nodes)) < nodes; node++)
		consider(&search, (pv_node)node);
	struct pv_object object;
	struct pv_error *error = pv_forgive_damage(graph->runtime->ops->scan(
		graph->runtime, pv_graph_address(graph, holder), &object, &search.visitor));
	free(search.seen);
	*count = search.count;
	return error || pv_best_finish(best) ? error : pv_error_no_memory();
}
