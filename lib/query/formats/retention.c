/*
 * An object's stack is its root, the distinct types of its dominators from the top down, and last
 * its own type. So a list is one frame however long, a type's own bytes are its row of the census,
 * and the bytes with it anywhere in their stack are those that its instances retain.
 */
#include "analysis/census.h"
#include "analysis/dominators.h"
#include "analysis/walk.h"
#include "base/large.h"
#include "query/formats/labels.h"
#include "query/formats/profile.h"
#include "query/heap.h"

#define MOST_FRAMES 128
#define MOST_STACKS 250000
/* There may be millions of roots, so one needs this fraction of the heap to have its own frame. */
#define NAMED_SHARE 1000

struct retention {
	struct pv_stacks *stacks;
	struct pv_graph *graph;
	struct pv_dominators *dominators;
	struct pv_texts *texts;
	struct pv_instances only; /* has no graph if every type counts */
	uint32_t *below;	  /* by node: the stack under which what it dominates goes */
	struct pv_map locations;  /* by type */
	/* By the stack of an object: 1 more than `below` of it, shifted, and whether that is cut.
	 */
	struct pv_map onward;
	bool is_cut;
};

static uint32_t add_label(struct pv_stacks *stacks, uint32_t caller, const char *label)
{
	return pv_stacks_call(stacks, caller, pv_stacks_label(stacks, label));
}

/* The start that holds a node with no dominator, by the rules of `roots`. NULL if several do. */
static const struct pv_start *sole_start(const struct retention *retention, pv_node node,
					 pv_addr address, const char **kind)
{
	struct pv_runtime *runtime = retention->graph->runtime;
	const struct pv_tree *tree = retention->dominators->tree;
	uint64_t identity;
	bool alone;
	if (pv_tree_parent(tree, node) != PV_NO_NODE ||
	    pv_tree_start(tree, node)->target != address)
		return NULL;
	const struct pv_start *start = pv_tree_start(tree, node);
	*kind = runtime->ops->root_kind(runtime, start, &identity);
	pv_retained_by_start(retention->dominators, start, &alone);
	return alone ? start : NULL;
}

static const char *name_sharers(const struct pv_dominators *dominators, pv_node node)
{
	if (pv_bits_has(dominators->tree->statics, node))
		return "(static objects)";
	return pv_bits_has(dominators->dominance.solely, node) ? "(shared within a stack)"
							       : "(shared between roots)";
}

static uint32_t root_stack(struct retention *retention, pv_node node, pv_addr address)
{
	struct pv_stacks *stacks = retention->stacks;
	struct pv_text text = {0};
	const char *kind;
	const struct pv_start *start = sole_start(retention, node, address, &kind);
	if (!start)
		return add_label(stacks, 0, name_sharers(retention->dominators, node));
	if (retention->dominators->bytes[node] < retention->graph->total.bytes / NAMED_SHARE)
		pv_text_printf(&text, "(small %s roots)", kind);
	else
		pv_label_root(&text, retention->graph->runtime, start);
	uint32_t stack = add_label(stacks, 0, text.data);
	stacks->failed |= text.failed;
	pv_text_deinit(&text);
	return stack;
}

static uint32_t location_of(struct retention *retention, uint64_t type)
{
	struct pv_runtime *runtime = retention->graph->runtime;
	uintptr_t location = (uintptr_t)pv_map_get(&retention->locations, type);
	if (location)
		return (uint32_t)location;
	location = pv_stacks_label(retention->stacks, runtime->ops->type_name(runtime, type));
	retention->stacks->failed |=
		!location || !pv_map_put(&retention->locations, type, (void *)location);
	return (uint32_t)location;
}

/* A type that the stack has already is not a frame again, except as the last. */
static uintptr_t find_onward(struct retention *retention, uint32_t own)
{
	struct pv_stacks *stacks = retention->stacks;
	uintptr_t onward = (uintptr_t)pv_map_get(&retention->onward, own);
	if (onward)
		return onward;
	const struct pv_stack *nodes = stacks->nodes.items;
	uint32_t above = nodes[own].caller, at = above, depth = 0;
	for (; at && nodes[at].location != nodes[own].location; depth++)
		at = nodes[at].caller;
	bool is_cut = !at && (depth >= MOST_FRAMES || stacks->nodes.count > MOST_STACKS);
	onward = ((uintptr_t)(at || is_cut ? above : own) + 1) << 1 | is_cut;
	stacks->failed |= !pv_map_put(&retention->onward, own, (void *)onward);
	return onward;
}

static bool is_wanted(const struct retention *retention, const struct pv_object *object,
		      uint64_t type)
{
	const struct pv_instances *only = &retention->only;
	if (only->texts)
		return type == PV_TYPE_STRING;
	return !only->graph ||
	       (object->type < retention->graph->by_type.count && only->wanted[object->type]);
}

static struct pv_error *add_object(struct retention *retention, pv_node node)
{
	struct pv_stacks *stacks = retention->stacks;
	struct pv_runtime *runtime = retention->graph->runtime;
	pv_addr address = pv_graph_address(retention->graph, node);
	pv_node parent = retention->dominators->dominance.parents[node];
	struct pv_object object;
	uint32_t above = parent == PV_NO_NODE ? root_stack(retention, node, address)
					      : retention->below[parent];
	retention->below[node] = above;
	struct pv_error *error = runtime->ops->object_at(runtime, address, &object);
	if (error || object.storage == PV_STORAGE_STATIC)
		return pv_forgive_damage(error);
	uint64_t type = pv_census_type(retention->texts, &object);
	uint32_t location = location_of(retention, type), own = above;
	if (stacks->nodes.items[above].location != location)
		own = pv_stacks_call(stacks, above, location);
	uintptr_t onward = find_onward(retention, own);
	retention->below[node] = (uint32_t)((onward >> 1) - 1);
	retention->is_cut |= onward & 1 && retention->dominators->bytes[node] > object.size;
	if (!is_wanted(retention, &object, type))
		return NULL;
	pv_stacks_add(stacks, own, NULL, PV_LIVE, (struct pv_amount){1, (double)object.size});
	return NULL;
}

static struct pv_error *add_objects(struct pv_export *export, struct retention *retention)
{
	const char *type = pv_request_option(export->request, "type");
	PV_TRY(pv_query_graph(export->session, &retention->graph));
	struct pv_graph *graph = retention->graph;
	if (type)
		PV_TRY(pv_instances_init(&retention->only, graph, type));
	PV_TRY(pv_texts_of(graph, &retention->texts));
	PV_TRY(pv_graph_dominators(graph, &retention->dominators));
	const struct pv_tree *tree = retention->dominators->tree;
	retention->below = pv_alloc_large(tree->count, sizeof(*retention->below));
	if (!retention->below)
		return pv_error_no_memory();
	for (uint32_t i = 0; i < tree->count; i++) {
		if (i % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Adding up retainers", i,
						tree->count));
		PV_TRY(add_object(retention, tree->order[i]));
		PV_TRY(pv_stacks_check(retention->stacks));
	}
	return NULL;
}

struct pv_error *pv_add_retainer_stacks(struct pv_export *export, struct pv_stacks *stacks)
{
	struct retention retention = {.stacks = stacks};
	struct pv_error *error = add_objects(export, &retention);
	if (!error && retention.is_cut)
		pv_session_warn(
			export->session,
			"The heap has too many shapes to keep them all, so its deepest "
			"stacks lack some inner frames. Each type's own bytes are right, but "
			"it may retain more than is shown.");
	stacks->has[PV_LIVE] = true;
	pv_text_printf(&export->content, "live bytes by what retains them");
	free(retention.below);
	pv_instances_deinit(&retention.only);
	pv_map_deinit(&retention.locations, NULL);
	pv_map_deinit(&retention.onward, NULL);
	return error;
}
