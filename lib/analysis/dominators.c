#include "analysis/dominators.h"

#include <string.h>

#include "analysis/flow.h"
#include "analysis/walk.h"
#include "base/large.h"

/* How many dominators up to look for an object's own type. */
#define REPEAT_REACH 8
#define NO_TYPE UINT32_MAX

static struct pv_error *tick(const struct pv_dominators *dominators, uint32_t turn)
{
	return turn % PV_TICK_INTERVAL
		       ? NULL
		       : pv_progress_tick(dominators->graph->progress, PV_DOMINATING, 0, 0);
}

static struct pv_error *measure_one(struct pv_runtime *runtime, pv_addr address, uint64_t *size,
				    uint32_t *type)
{
	struct pv_object object;
	struct pv_error *error = runtime->ops->object_at(runtime, address, &object);
	bool counts = !error && object.storage != PV_STORAGE_STATIC;
	*size = counts ? object.size : 0;
	*type = counts ? (uint32_t)object.type : NO_TYPE;
	return pv_forgive_damage(error);
}

static struct pv_error *measure(struct pv_dominators *dominators, struct pv_batch *batch,
				uint32_t *types)
{
	const struct pv_graph *graph = dominators->graph;
	for (pv_node node = 0; node < graph->live.count;) {
		PV_TRY(tick(dominators, node));
		batch->count = PV_MIN(graph->live.count - node, PV_BATCH_OBJECTS);
		pv_marks_select(&graph->live, node, batch->count, batch->addresses);
		PV_TRY(graph->runtime->ops->outline(graph->runtime, batch));
		for (size_t i = 0; i < batch->count; i++, node++) {
			dominators->bytes[node] = batch->outlines[i].size;
			types[node] = batch->outlines[i].type;
			if (!batch->outlines[i].size)
				PV_TRY(measure_one(graph->runtime, batch->addresses[i],
						   &dominators->bytes[node], &types[node]));
		}
	}
	return NULL;
}

static struct pv_error *find_repeats(struct pv_dominators *dominators, const uint32_t *types)
{
	const pv_node *parents = dominators->dominance.parents;
	for (pv_node node = 0; node < dominators->tree->count; node++) {
		pv_node above = parents[node];
		PV_TRY(tick(dominators, node));
		for (int i = 0; i < REPEAT_REACH && above != PV_NO_NODE; i++) {
			if (types[above] == types[node]) {
				pv_bits_add(dominators->repeats, node);
				break;
			}
			above = parents[above];
		}
	}
	return NULL;
}

/* A dominator is on every path to what it dominates, so the tree's order has it first. */
static struct pv_error *add_up(struct pv_dominators *dominators)
{
	const struct pv_tree *tree = dominators->tree;
	for (pv_node node = 0; node < tree->count; node++)
		dominators->objects[node] = dominators->bytes[node] != 0;
	for (uint32_t i = tree->count; i-- > 0;) {
		pv_node node = tree->order[i], parent = dominators->dominance.parents[node];
		PV_TRY(tick(dominators, i));
		if (parent == PV_NO_NODE)
			continue;
		dominators->bytes[parent] += dominators->bytes[node];
		dominators->objects[parent] += dominators->objects[node];
	}
	return NULL;
}

/* The counts' array holds the types until it is needed. */
static struct pv_error *weigh(struct pv_dominators *dominators)
{
	uint32_t count = dominators->tree->count;
	dominators->bytes = pv_alloc_large(count, sizeof(*dominators->bytes));
	dominators->objects = pv_alloc_large(count, sizeof(*dominators->objects));
	dominators->repeats = pv_bits_create(count);
	struct pv_batch *batch = malloc(sizeof(*batch));
	struct pv_error *error =
		dominators->bytes && dominators->objects && dominators->repeats && batch
			? measure(dominators, batch, dominators->objects)
			: pv_error_no_memory();
	free(batch);
	PV_TRY(error);
	PV_TRY(find_repeats(dominators, dominators->objects));
	return add_up(dominators);
}

static struct pv_error *find(struct pv_graph *graph, struct pv_dominators *dominators)
{
	struct pv_dominance *dominance = &dominators->dominance;
	dominators->graph = graph;
	PV_TRY(pv_graph_tree(graph, &dominators->tree));
	uint32_t count = dominators->tree->count;
	*dominance = (struct pv_dominance){.parents = pv_alloc_large(count, sizeof(pv_node)),
					   .shared = pv_bits_create(count),
					   .solely = pv_bits_create(count),
					   .pieces = pv_bits_create(count)};
	if (!dominance->parents || !dominance->shared || !dominance->solely || !dominance->pieces)
		return pv_error_no_memory();
	PV_TRY(pv_skeleton_solve(graph, dominators->tree, dominance));
	return weigh(dominators);
}

struct pv_error *pv_graph_dominators(struct pv_graph *graph, struct pv_dominators **dominators)
{
	if (!graph->dominators) {
		struct pv_dominators *made = calloc(1, sizeof(*made));
		struct pv_error *error = made ? find(graph, made) : pv_error_no_memory();
		if (error) {
			pv_dominators_destroy(made);
			return error;
		}
		graph->dominators = made;
	}
	*dominators = graph->dominators;
	return NULL;
}

void pv_dominators_destroy(struct pv_dominators *dominators)
{
	if (!dominators)
		return;
	free(dominators->dominance.parents);
	free(dominators->dominance.shared);
	free(dominators->dominance.solely);
	free(dominators->dominance.pieces);
	pv_vec_deinit(&dominators->dominance.stacked);
	free(dominators->bytes);
	free(dominators->objects);
	free(dominators->repeats);
	pv_vec_deinit(&dominators->leaders);
	free(dominators);
}

struct pv_tally pv_retained_by_object(const struct pv_dominators *dominators, pv_addr object)
{
	pv_node node = pv_graph_node(dominators->graph, object);
	return node == PV_NO_NODE ? (struct pv_tally){0} : pv_retained_by_node(dominators, node);
}

/* Whatever else points to a thread or its stack, that is not why it lives. */
static bool is_whole_stack(const struct pv_graph *graph, const struct pv_start *start)
{
	uint64_t identity;
	return !strcmp(graph->runtime->ops->root_kind(graph->runtime, start, &identity), "stack") &&
	       !pv_is_stack_value(graph, start, &identity);
}

struct pv_tally pv_retained_by_start(const struct pv_dominators *dominators,
				     const struct pv_start *start, bool *alone)
{
	pv_node node = pv_graph_node(dominators->graph, start->target);
	*alone = is_whole_stack(dominators->graph, start);
	if (node == PV_NO_NODE ||
	    !pv_start_counts(dominators->tree, &dominators->dominance, start, node))
		return (struct pv_tally){0};
	*alone |= pv_bits_has(dominators->dominance.solely, node) ||
		  pv_bits_has(dominators->tree->statics, node);
	return pv_retained_by_node(dominators, node);
}

struct pv_error *pv_retained_set(const struct pv_dominators *dominators, pv_node holder,
				 uint64_t **nodes)
{
	const struct pv_tree *tree = dominators->tree;
	uint64_t *set = *nodes = pv_bits_create(tree->count);
	if (!set)
		return pv_error_no_memory();
	uint32_t missing = dominators->objects[holder] - !pv_bits_has(tree->statics, holder);
	pv_bits_add(set, holder);
	for (uint32_t i = 0; i < tree->count && missing; i++) {
		pv_node node = tree->order[i], parent = dominators->dominance.parents[node];
		PV_TRY(tick(dominators, i));
		if (parent == PV_NO_NODE || !pv_bits_has(set, parent))
			continue;
		pv_bits_add(set, node);
		missing -= dominators->bytes[node] != 0;
	}
	return NULL;
}
