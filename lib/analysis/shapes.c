/*
 * Goes down the part of the shortest-path tree that leads to instances, with the shapes so far as
 * a trie. A field may turn out to be recursive after shapes have been made with it, so at the end
 * each shape is replaced by the one without such fields.
 */
#include "analysis/shapes.h"

#include <string.h>
#include <xxhash.h>

#include "analysis/retainers.h"
#include "analysis/texts.h"
#include "analysis/tree.h"
#include "base/random.h"
#include "runtime/turnover.h"

/* The example is deep enough to show its container, and yet has a short path. */
#define EXAMPLE_ORDINAL 16
/* Beside the runtime's roles for fields, these are hops onto a root's object and off the path. */
#define ROLE_OF_ROOT (UINT64_C(1) << 63)
#define ROLE_OF_INSTANCE UINT64_MAX

/* A field of a type. */
struct hop {
	uint64_t type; /* a hash of its name, since several of the runtime's keys may share one */
	uint32_t number;
	bool recursive;
};

struct shape {
	struct shape *parent, *merged;
	struct hop *hop;
	uint32_t number, last_root;
	uint64_t example_weight; /* how many instances the example was chosen among */
	struct pv_merged_path path;
};

struct visit {
	struct shape *shape; /* of the parent */
	struct hop *hop;     /* from the parent; NULL if it does not count */
	pv_node node;
	uint32_t length;
};

struct merger {
	struct pv_edge_visitor visitor;
	struct pv_graph *graph;
	const struct pv_tree *tree;
	/* Sets of nodes: the instances, their ancestors, and those of either that were reached. */
	uint64_t *instances, *ancestors, *reached;
	const struct pv_texts *texts;	 /* if the instances are strings */
	uint64_t *cells;		 /* that some string has been charged for */
	struct pv_map hops, children;	 /* these own the hops and the shapes */
	const struct pv_weighed *chosen; /* the instances, unless they are a type's */
	struct pv_map weights;		 /* those, by address */
	uint64_t count;			 /* of instances */
	struct shape top;
	PV_VEC(struct shape *) shapes; /* each after its parent */
	/* The shapes of each root's instances, with a NULL between roots. */
	PV_VEC(struct shape *) by_root;
	PV_VEC(struct visit) pending;
	PV_VEC(struct pv_edge) edges; /* to the children of `scanned` */
	pv_node scanned;
	uint32_t root;
	uint64_t done;
	bool failed;
};

static uint64_t type_of(const struct merger *merger, const struct pv_object *object)
{
	struct pv_runtime *runtime = merger->graph->runtime;
	const char *name = runtime->ops->type_name(runtime, object->type);
	return XXH3_64bits(name, strlen(name));
}

/* A new item of the map, zeroed. */
static void *add_item(struct merger *merger, struct pv_map *map, uint64_t key, size_t size)
{
	void *item = calloc(1, size);
	if (item && pv_map_put(map, key, item))
		return item;
	free(item);
	merger->failed = true;
	return NULL;
}

static struct hop *find_hop(struct merger *merger, uint64_t type, uint64_t role)
{
	if (!role)
		return NULL;
	uint64_t key = XXH3_64bits_withSeed(&role, sizeof(role), type);
	struct hop *hop = pv_map_get(&merger->hops, key);
	if (hop)
		return hop;
	hop = add_item(merger, &merger->hops, key, sizeof(*hop));
	if (hop)
		*hop = (struct hop){.type = type, .number = merger->hops.count};
	return hop;
}

static bool has_hop(const struct shape *shape, const struct hop *hop)
{
	while (shape && shape->hop != hop)
		shape = shape->parent;
	return shape != NULL;
}

/* The shape of a path that goes on by `hop`. */
static struct shape *extend(struct merger *merger, struct shape *shape, struct hop *hop)
{
	if (!hop || hop->recursive)
		return shape;
	uint64_t key = (uint64_t)hop->number << 32 | shape->number;
	struct shape *child = pv_map_get(&merger->children, key);
	if (child)
		return child;
	hop->recursive = has_hop(shape, hop);
	child = hop->recursive ? NULL : add_item(merger, &merger->children, key, sizeof(*child));
	if (!child)
		return shape;
	*child = (struct shape){.parent = shape, .hop = hop, .number = merger->children.count};
	merger->failed |= !pv_vec_push(&merger->shapes, child);
	return child;
}

static void add_paths(struct pv_merged_path *sum, const struct pv_merged_path *more)
{
	sum->shortest = sum->shortest ? PV_MIN(sum->shortest, more->shortest) : more->shortest;
	sum->longest = PV_MAX(sum->longest, more->longest);
	sum->tally.objects += more->tally.objects;
	sum->tally.bytes += more->tally.bytes;
}

static void count_instance(struct merger *merger, struct shape *shape,
			   const struct pv_object *object, uint32_t length)
{
	add_paths(&shape->path, &(struct pv_merged_path){.tally = {1, object->size},
							 .shortest = length,
							 .longest = length});
	/* Where sizes and keys vary widely, one that is drawn by its size is likelier to be
	 * typical. */
	if (merger->graph->runtime->ops->turnover->sizes_vary
		    ? pv_scramble(object->address) % shape->path.tally.bytes < object->size
		    : shape->path.tally.objects <= EXAMPLE_ORDINAL)
		shape->path.example = object->address;
	if (shape->last_root != merger->root)
		merger->failed |= !pv_vec_push(&merger->by_root, shape);
	shape->last_root = merger->root;
}

/* Gives a string the size of the cells that no other is charged for, so that each counts once. */
static struct pv_error *measure_string(struct merger *merger, struct pv_object *string)
{
	struct pv_runtime *runtime = merger->graph->runtime;
	uint64_t cell_size = string->size;
	struct pv_cell cell;
	for (pv_addr at = string->address;; at = cell.next, string->size += cell_size) {
		PV_TRY(runtime->ops->contents->cell(runtime, at, &cell));
		if (!pv_marks_has(&merger->texts->cells, cell.next))
			return NULL;
		pv_node next = pv_graph_node(merger->graph, cell.next);
		if (pv_bits_has(merger->instances, next) || pv_bits_has(merger->cells, next))
			return NULL;
		pv_bits_add(merger->cells, next);
	}
}

static bool is_needed(const struct merger *merger, pv_node node)
{
	return pv_bits_has(merger->instances, node) || pv_bits_has(merger->ancestors, node);
}

static void visit_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct merger *merger = (struct merger *)visitor;
	if (edge->kind == PV_EDGE_WEAK || edge->kind == PV_EDGE_KEYED)
		return;
	pv_node node = pv_graph_node(merger->graph, edge->target);
	if (node == PV_NO_NODE || !is_needed(merger, node) || pv_bits_has(merger->reached, node) ||
	    merger->tree->links[node] != merger->scanned)
		return;
	pv_bits_add(merger->reached, node);
	merger->failed |= !pv_vec_push(&merger->edges, *edge);
}

static struct pv_error *read_node(struct merger *merger, pv_node node, struct pv_object *object)
{
	struct pv_runtime *runtime = merger->graph->runtime;
	pv_addr address = pv_graph_address(merger->graph, node);
	merger->edges.count = 0;
	merger->scanned = node;
	if (!pv_bits_has(merger->ancestors, node))
		return runtime->ops->object_at(runtime, address, object);
	struct pv_error *error = runtime->ops->scan(runtime, address, object, &merger->visitor);
	/* A damaged object may still lead somewhere, and the graph has said that it is damaged. */
	if (!error || error->code != PV_ERR_BAD_HEAP)
		return error;
	pv_error_free(error);
	return NULL;
}

static struct pv_error *visit_node(struct merger *merger, struct visit visit)
{
	struct pv_runtime *runtime = merger->graph->runtime;
	struct pv_object object;
	PV_TRY(read_node(merger, visit.node, &object));
	uint64_t type = type_of(merger, &object);
	if (visit.hop && visit.hop->type == type)
		visit.hop->recursive = true;
	struct shape *shape = extend(merger, visit.shape, visit.hop);
	if (pv_bits_has(merger->instances, visit.node)) {
		struct pv_object instance = object;
		const struct pv_weighed *chosen = pv_map_get(&merger->weights, object.address);
		instance.size = chosen ? chosen->bytes : instance.size;
		if (merger->texts)
			PV_TRY(measure_string(merger, &instance));
		count_instance(merger,
			       extend(merger, shape, find_hop(merger, type, ROLE_OF_INSTANCE)),
			       &instance, visit.length);
	}
	/* The last is pushed first, so that a list's elements do not wait for its whole spine. */
	for (size_t i = merger->edges.count; i-- > 0;) {
		const struct pv_edge *edge = &merger->edges.items[i];
		uint64_t role = runtime->ops->field_role(runtime, &object, edge);
		struct visit next = {shape, find_hop(merger, type, role),
				     pv_graph_node(merger->graph, edge->target), visit.length + 1};
		merger->failed |= !pv_vec_push(&merger->pending, next);
	}
	return NULL;
}

/* Each global has a role of its own. Other roots share one if they point to the same type. */
static struct pv_error *first_visit(struct merger *merger, pv_node node, struct visit *visit)
{
	struct pv_runtime *runtime = merger->graph->runtime;
	const struct pv_start *start = pv_tree_start(merger->tree, node);
	pv_addr objects[] = {start->target, pv_graph_address(merger->graph, node)};
	struct pv_path path = {.objects = {objects, objects[0] == objects[1] ? 1 : 2}};
	struct pv_step step;
	struct pv_object value;
	PV_TRY(pv_path_step(runtime, &path, 0, &step));
	if (!step.object.indirectee ||
	    !pv_succeeded(runtime->ops->object_at(runtime, step.object.indirectee, &value)))
		value = step.object;
	uint64_t role = ROLE_OF_ROOT | (step.object.global ? start->target : start->sort);
	struct hop *hop = find_hop(merger, type_of(merger, &value), role);
	*visit = (struct visit){extend(merger, &merger->top, hop), NULL, node, path.objects.count};
	if (step.onward.target) {
		role = runtime->ops->field_role(runtime, &step.object, &step.onward);
		visit->hop = find_hop(merger, type_of(merger, &step.object), role);
	}
	return NULL;
}

static struct pv_error *descend(struct merger *merger, pv_node node)
{
	struct visit first;
	PV_TRY(first_visit(merger, node, &first));
	merger->failed |= !pv_vec_push(&merger->pending, first);
	while (merger->pending.count && !merger->failed) {
		if (++merger->done % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(merger->graph->progress, "Merging paths",
						merger->done, 0));
		PV_TRY(visit_node(merger, merger->pending.items[--merger->pending.count]));
	}
	return merger->failed ? pv_error_no_memory() : NULL;
}

/* The parts of one root are next to each other among the starts, and so in the tree's order. */
static struct pv_error *descend_from_roots(struct merger *merger)
{
	struct pv_runtime *runtime = merger->graph->runtime;
	const struct pv_tree *tree = merger->tree;
	const char *last_kind = "";
	uint64_t last_identity = 0, identity;
	for (uint32_t i = 0; i < tree->count; i++) {
		pv_node node = tree->order[i];
		if (!is_needed(merger, node) || pv_tree_parent(tree, node) != PV_NO_NODE)
			continue;
		const char *kind =
			runtime->ops->root_kind(runtime, pv_tree_start(tree, node), &identity);
		if (identity != last_identity || strcmp(kind, last_kind) != 0) {
			merger->root++;
			merger->failed |= !pv_vec_push(&merger->by_root, NULL);
		}
		last_kind = kind;
		last_identity = identity;
		PV_TRY(descend(merger, node));
	}
	return NULL;
}

static struct pv_error *mark_instances(struct merger *merger, struct pv_instances *instances)
{
	for (uint64_t i = 0; i < merger->count; i++) {
		struct pv_object object = {.address = instances ? 0 : merger->chosen[i].address};
		if (instances)
			PV_TRY(pv_instances_next(instances, &object));
		else if (!pv_map_put(&merger->weights, object.address, (void *)&merger->chosen[i]))
			return pv_error_no_memory();
		pv_node node = pv_graph_node(merger->graph, object.address);
		if (node == PV_NO_NODE)
			continue;
		pv_bits_add(merger->instances, node);
		while ((node = pv_tree_parent(merger->tree, node)) != PV_NO_NODE &&
		       !pv_bits_has(merger->ancestors, node))
			pv_bits_add(merger->ancestors, node);
	}
	return NULL;
}

/* The shapes that this makes join the end of the list, and turn out to stand for themselves. */
static void drop_recursive_hops(struct merger *merger)
{
	merger->top.merged = &merger->top;
	for (size_t i = 0; i < merger->shapes.count; i++) {
		struct shape *shape = merger->shapes.items[i];
		shape->merged = extend(merger, shape->parent->merged, shape->hop);
		shape->example_weight = shape->path.tally.objects;
		shape->last_root = 0;
	}
	pv_vec_each(item, &merger->shapes) {
		struct shape *shape = *item, *merged = shape->merged;
		if (merged == shape || !shape->example_weight)
			continue;
		add_paths(&merged->path, &shape->path);
		if (shape->example_weight > merged->example_weight) {
			merged->example_weight = shape->example_weight;
			merged->path.example = shape->path.example;
		}
	}
}

static void count_roots(struct merger *merger)
{
	uint32_t root = 0;
	pv_vec_each(item, &merger->by_root) {
		if (!*item) {
			root++;
		} else if ((*item)->merged->last_root != root) {
			(*item)->merged->last_root = root;
			(*item)->merged->path.roots++;
		}
	}
}

static int larger_first(const void *a, const void *b)
{
	const struct pv_merged_path *left = a, *right = b;
	if (left->tally.bytes != right->tally.bytes)
		return left->tally.bytes < right->tally.bytes ? 1 : -1;
	return (left->example > right->example) - (left->example < right->example);
}

static struct pv_error *merge(struct merger *merger, struct pv_instances *instances,
			      pv_merged_path_vec *paths)
{
	PV_TRY(mark_instances(merger, instances));
	PV_TRY(descend_from_roots(merger));
	drop_recursive_hops(merger);
	count_roots(merger);
	uint64_t counted = 0;
	pv_vec_each(shape, &merger->shapes) {
		if ((*shape)->merged != *shape || !(*shape)->path.tally.objects)
			continue;
		counted += (*shape)->path.tally.objects;
		merger->failed |= !pv_vec_push(paths, (*shape)->path);
	}
	if (merger->failed)
		return pv_error_no_memory();
	if (!paths->count || counted != merger->count)
		return pv_error(PV_ERR_BAD_HEAP, "The heap changed while it was being read. "
						 "Stop every thread and try again.");
	qsort(paths->items, paths->count, sizeof(*paths->items), larger_first);
	return NULL;
}

static struct pv_error *run(struct merger merger, struct pv_instances *instances,
			    pv_merged_path_vec *paths)
{
	merger.visitor.visit = visit_edge;
	if (!merger.count)
		return NULL;
	PV_TRY(pv_graph_tree(merger.graph, &merger.tree));
	merger.instances = pv_bits_create(merger.tree->count);
	merger.ancestors = pv_bits_create(merger.tree->count);
	merger.reached = pv_bits_create(merger.tree->count);
	merger.cells = pv_bits_create(merger.texts ? merger.tree->count : 0);
	struct pv_error *error =
		merger.instances && merger.ancestors && merger.reached && merger.cells
			? merge(&merger, instances, paths)
			: pv_error_no_memory();
	free(merger.instances);
	free(merger.ancestors);
	free(merger.reached);
	free(merger.cells);
	pv_map_deinit(&merger.weights, NULL);
	pv_map_deinit(&merger.hops, free);
	pv_map_deinit(&merger.children, free);
	pv_vec_deinit(&merger.shapes);
	pv_vec_deinit(&merger.by_root);
	pv_vec_deinit(&merger.pending);
	pv_vec_deinit(&merger.edges);
	return error;
}

struct pv_error *pv_paths_merge(struct pv_instances *instances, pv_merged_path_vec *paths)
{
	return run((struct merger){.graph = instances->graph,
				   .texts = instances->texts,
				   .count = instances->total.objects},
		   instances, paths);
}

struct pv_error *pv_paths_merge_some(struct pv_graph *graph, const struct pv_weighed *objects,
				     size_t count, pv_merged_path_vec *paths)
{
	return run((struct merger){.graph = graph, .chosen = objects, .count = count}, NULL, paths);
}
