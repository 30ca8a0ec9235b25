#include "analysis/flow.h"

#include <string.h>

#include "base/large.h"

#define NONE UINT32_MAX

/* The other ends of vertex V's arcs are in `ends`, from first[V] up to first[V + 1]. */
struct adjacency {
	uint32_t *first, *ends;
};

/* A vertex under its number in depth-first order, as are all the numbers in it. */
struct visit {
	uint32_t parent, semi;
	uint32_t ancestor, best; /* in the forest of those done so far */
	uint32_t bucket;	 /* the first whose semidominator this is */
	uint32_t dominator;	 /* while in a bucket, the next one there */
};

struct flow {
	struct pv_progress *progress;
	uint32_t count, visited;
	uint32_t *numbers; /* by vertex */
	struct visit *visits;
	struct adjacency adjacency;
};

static struct pv_error *tick(const struct flow *flow, uint64_t turn)
{
	return turn % PV_TICK_INTERVAL ? NULL
				       : pv_progress_tick(flow->progress, PV_DOMINATING, 0, 0);
}

static struct pv_error *index_arcs(struct flow *flow, const pv_arc_vec *arcs)
{
	uint32_t *first = flow->adjacency.first, *ends = flow->adjacency.ends;
	memset(first, 0, (flow->count + (size_t)1) * sizeof(*first));
	pv_vec_each(arc, arcs)
		first[arc->from]++;
	for (uint32_t vertex = 0; vertex < flow->count; vertex++)
		first[vertex + 1] += first[vertex];
	for (size_t i = arcs->count; i-- > 0;) {
		PV_TRY(tick(flow, i));
		ends[--first[arcs->items[i].from]] = arcs->items[i].to;
	}
	return NULL;
}

/* Until they are needed, `semi` and `best` hold what is left of the vertex's arcs. */
static uint32_t enter(struct flow *flow, uint32_t vertex, uint32_t parent)
{
	const uint32_t *first = &flow->adjacency.first[vertex];
	flow->numbers[vertex] = flow->visited;
	flow->visits[flow->visited] = (struct visit){.parent = parent,
						     .semi = first[0],
						     .best = first[1],
						     .ancestor = NONE,
						     .bucket = NONE};
	return flow->visited++;
}

static struct pv_error *number_depth_first(struct flow *flow)
{
	memset(flow->numbers, 0xff, flow->count * sizeof(*flow->numbers));
	uint64_t turn = 0;
	for (uint32_t at = enter(flow, 0, NONE); at != NONE;) {
		struct visit *visit = &flow->visits[at];
		PV_TRY(tick(flow, ++turn));
		if (visit->semi == visit->best) {
			visit->semi = visit->best = at;
			at = visit->parent;
			continue;
		}
		uint32_t next = flow->adjacency.ends[visit->semi++];
		if (flow->numbers[next] == NONE)
			at = enter(flow, next, at);
	}
	return NULL;
}

/* Turns each arc round, and gives its ends their new numbers. */
static void renumber_reversed(const struct flow *flow, pv_arc_vec *arcs)
{
	size_t kept = 0;
	pv_vec_each(arc, arcs)
		if (flow->numbers[arc->from] != NONE)
			arcs->items[kept++] =
				(struct pv_arc){flow->numbers[arc->to], flow->numbers[arc->from]};
	arcs->count = kept;
}

/*
 * The vertex of least semidominator on the forest's path up from `at`, which this compresses.
 * The links are reversed on the way up, to find the way back down without a stack.
 */
static uint32_t least_above(struct visit *visits, uint32_t at)
{
	uint32_t below = NONE;
	while (visits[at].ancestor != NONE && visits[visits[at].ancestor].ancestor != NONE) {
		uint32_t above = visits[at].ancestor;
		visits[at].ancestor = below;
		below = at;
		at = above;
	}
	while (below != NONE) {
		struct visit *visit = &visits[below];
		uint32_t next = visit->ancestor;
		if (visits[visits[at].best].semi < visits[visit->best].semi)
			visit->best = visits[at].best;
		visit->ancestor = visits[at].ancestor;
		at = below;
		below = next;
	}
	return visits[at].best;
}

static void settle(struct flow *flow, uint32_t at)
{
	struct visit *visits = flow->visits, *visit = &visits[at], *parent = &visits[visit->parent];
	const struct adjacency *sources = &flow->adjacency;
	for (uint32_t i = sources->first[at]; i < sources->first[at + 1]; i++) {
		uint32_t semi = visits[least_above(visits, sources->ends[i])].semi;
		visit->semi = PV_MIN(visit->semi, semi);
	}
	visit->dominator = visits[visit->semi].bucket;
	visits[visit->semi].bucket = at;
	visit->ancestor = visit->parent;
	while (parent->bucket != NONE) {
		struct visit *member = &visits[parent->bucket];
		uint32_t least = least_above(visits, parent->bucket);
		parent->bucket = member->dominator;
		member->dominator = visits[least].semi < member->semi ? least : visit->parent;
	}
}

/* Leaves each vertex's dominator in `numbers`. */
static void finish(struct flow *flow)
{
	struct visit *visits = flow->visits;
	for (uint32_t at = 1; at < flow->visited; at++)
		if (visits[at].dominator != visits[at].semi)
			visits[at].dominator = visits[visits[at].dominator].dominator;
	uint32_t *numbers = flow->numbers, *vertices = flow->adjacency.first;
	for (uint32_t vertex = 0; vertex < flow->count; vertex++)
		if (numbers[vertex] != NONE)
			vertices[numbers[vertex]] = vertex;
	for (uint32_t vertex = 0; vertex < flow->count; vertex++)
		numbers[vertex] =
			numbers[vertex] == NONE ? 0 : vertices[visits[numbers[vertex]].dominator];
}

static struct pv_error *solve(struct flow *flow, pv_arc_vec *arcs)
{
	if (!flow->numbers || !flow->visits || !flow->adjacency.first || !flow->adjacency.ends ||
	    arcs->count >= NONE)
		return pv_error_no_memory();
	PV_TRY(index_arcs(flow, arcs));
	PV_TRY(number_depth_first(flow));
	renumber_reversed(flow, arcs);
	PV_TRY(index_arcs(flow, arcs));
	for (uint32_t at = flow->visited - 1; at > 0; at--) {
		PV_TRY(tick(flow, at));
		settle(flow, at);
	}
	finish(flow);
	return NULL;
}

struct pv_error *pv_flow_dominators(uint32_t count, pv_arc_vec *arcs, struct pv_progress *progress,
				    uint32_t **dominators)
{
	struct flow flow = {
		.progress = progress,
		.count = count,
		.numbers = pv_alloc_large(count, sizeof(uint32_t)),
		.visits = pv_alloc_large(count, sizeof(struct visit)),
		.adjacency = {pv_alloc_large(count + (size_t)1, sizeof(uint32_t)),
			      pv_alloc_large(arcs->count, sizeof(uint32_t))},
	};
	struct pv_error *error = solve(&flow, arcs);
	pv_vec_deinit(arcs);
	free(flow.visits);
	free(flow.adjacency.first);
	free(flow.adjacency.ends);
	if (error)
		free(flow.numbers);
	else
		*dominators = flow.numbers;
	return error;
}
