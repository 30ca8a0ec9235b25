#include "analysis/tree.h"

#include <string.h>

#include "analysis/walk.h"
#include "base/large.h"

#define UNREACHED UINT32_MAX
/* The queue is moved down once this many at its front, and at least half of it, are done with. */
#define MIN_COMPACTION 4096
#define RUN_LENGTH 64

struct searcher {
	struct pv_walk walk;
	struct pv_tree *tree;
	uint32_t reached, followed; /* positions in the tree's order */
	pv_addr_vec queue;	    /* from `head`, the addresses of those in between */
	size_t head;
	pv_node current; /* whose edges are being followed */
	bool heap_changed;
};

static inline void arrive(struct searcher *searcher, pv_addr target, uint32_t link)
{
	struct pv_tree *tree = searcher->tree;
	pv_node node = pv_graph_node(searcher->walk.graph, target);
	if (node == PV_NO_NODE) {
		searcher->heap_changed = true;
	} else if (tree->links[node] == UNREACHED) {
		tree->links[node] = link;
		tree->order[searcher->reached++] = node;
		searcher->walk.out_of_memory |= !pv_vec_push(&searcher->queue, target);
	} else if (!pv_bits_has(tree->statics, node) && tree->links[node] != link && node != link) {
		searcher->walk.out_of_memory |=
			!pv_vec_push(&tree->surplus, (struct pv_arc){link, node});
	}
}

static void reach(struct pv_walk *walk, pv_addr target)
{
	struct searcher *searcher = (struct searcher *)walk;
	arrive(searcher, target, searcher->current);
}

static bool has_reached(const struct pv_walk *walk, pv_addr object)
{
	pv_node node = pv_graph_node(walk->graph, object);
	return node != PV_NO_NODE &&
	       ((const struct searcher *)walk)->tree->links[node] != UNREACHED;
}

static void begin_path(struct pv_walk *walk, const struct pv_start *start, pv_addr object)
{
	struct searcher *searcher = (struct searcher *)walk;
	pv_start_vec *starts = &searcher->tree->starts;
	if (has_reached(walk, object))
		return;
	if (pv_vec_push(starts, *start))
		arrive(searcher, object, PV_TREE_TOP | (uint32_t)(starts->count - 1));
	else
		walk->out_of_memory = true;
}

static void begin(struct pv_walk *walk, const struct pv_start *start)
{
	begin_path(walk, start, start->target);
}

/* Whoever holds a weak pointer does not thereby keep its value, so a path starts again there. */
static void release(struct pv_walk *walk, const struct pv_waiting *edge)
{
	struct pv_start start = {.target = edge->holder, .rank = PV_RANK_INTERNAL};
	if (edge->keyed)
		begin_path(walk, &start, edge->target);
	else
		arrive((struct searcher *)walk, edge->target,
		       pv_graph_node(walk->graph, edge->holder));
}

static void fill(struct pv_walk *walk)
{
	struct searcher *searcher = (struct searcher *)walk;
	pv_addr_vec *queue = &searcher->queue;
	if (searcher->head >= MIN_COMPACTION && searcher->head >= queue->count / 2) {
		queue->count -= searcher->head;
		memmove(queue->items, queue->items + searcher->head,
			queue->count * sizeof(pv_addr));
		searcher->head = 0;
	}
	size_t count = walk->batch->count = PV_MIN(queue->count - searcher->head, PV_BATCH_OBJECTS);
	for (size_t i = 0; i < count; i++)
		walk->batch->addresses[i] = queue->items[searcher->head + i];
	searcher->head += count;
}

static struct pv_error *follow(struct pv_walk *walk)
{
	struct searcher *searcher = (struct searcher *)walk;
	const struct pv_batch *batch = walk->batch;
	const pv_addr *target = batch->targets;
	for (size_t i = 0; i < batch->count; i++) {
		pv_node node = searcher->tree->order[searcher->followed++];
		const struct pv_outline *outline = &batch->outlines[i];
		for (const pv_addr *end = target + outline->targets; target < end; target++)
			arrive(searcher, *target, node);
		if (outline->size)
			continue;
		struct pv_object object;
		searcher->current = node;
		PV_TRY(pv_forgive_damage(pv_walk_scan(walk, batch->addresses[i], &object)));
	}
	return NULL;
}

static struct pv_error *search(struct pv_graph *graph, struct pv_tree *tree)
{
	static const struct pv_walk_ops ops = {reach, begin,  release,	      has_reached,
					       fill,  follow, "Finding paths"};
	tree->count = graph->live.count;
	tree->order = pv_alloc_large(tree->count, sizeof(*tree->order));
	tree->links = pv_alloc_large(tree->count, sizeof(*tree->links));
	tree->statics = pv_bits_create(tree->count);
	if (!tree->order || !tree->links || !tree->statics)
		return pv_error_no_memory();
	memset(tree->links, 0xff, tree->count * sizeof(*tree->links));
	pv_vec_each(object, &graph->statics)
		pv_bits_add(tree->statics, pv_graph_node(graph, *object));

	struct searcher searcher = {.walk = {.ops = &ops, .graph = graph}, .tree = tree};
	struct pv_error *error = pv_walk_run(&searcher.walk);
	pv_vec_deinit(&searcher.queue);
	if (error || (!searcher.heap_changed && searcher.reached == tree->count))
		return error;
	return pv_error(
		PV_ERR_BAD_HEAP,
		"The heap changed while it was being read. Stop every thread and try again.");
}

struct pv_error *pv_graph_tree(struct pv_graph *graph, const struct pv_tree **tree)
{
	if (!graph->tree) {
		struct pv_tree *made = calloc(1, sizeof(*made));
		struct pv_error *error = made ? search(graph, made) : pv_error_no_memory();
		if (error) {
			pv_tree_destroy(made);
			return error;
		}
		graph->tree = made;
	}
	*tree = graph->tree;
	return NULL;
}

void pv_tree_destroy(struct pv_tree *tree)
{
	if (!tree)
		return;
	free(tree->order);
	free(tree->links);
	free(tree->statics);
	pv_vec_deinit(&tree->starts);
	pv_vec_deinit(&tree->surplus);
	free(tree);
}

/* The addresses of a run of nodes. The cells of a long list tend to lie together. */
struct neighbourhood {
	uint32_t run;
	bool known;
	pv_addr addresses[RUN_LENGTH];
};

static pv_addr address_near(const struct pv_graph *graph, struct neighbourhood *last, pv_node node)
{
	if (node / RUN_LENGTH != last->run) {
		last->run = node / RUN_LENGTH;
		last->known = false;
		return pv_graph_address(graph, node);
	}
	pv_node first = node - node % RUN_LENGTH;
	if (!last->known)
		pv_marks_select(&graph->live, first, PV_MIN(RUN_LENGTH, graph->live.count - first),
				last->addresses);
	last->known = true;
	return last->addresses[node - first];
}

struct pv_error *pv_graph_route(struct pv_graph *graph, pv_addr object, struct pv_start *start,
				pv_addr_vec *route)
{
	const struct pv_tree *tree;
	PV_TRY(pv_graph_tree(graph, &tree));
	pv_node node = pv_graph_node(graph, object), top = node;
	size_t length = 1;
	for (; pv_tree_parent(tree, top) != PV_NO_NODE; length++)
		top = tree->links[top];
	*start = *pv_tree_start(tree, top);
	length += start->target != pv_graph_address(graph, top);
	pv_addr *objects = pv_alloc_large(length, sizeof(*objects));
	if (!objects)
		return pv_error_no_memory();
	*route = (pv_addr_vec){objects, length, length};
	objects[0] = start->target;
	struct neighbourhood last = {.run = UINT32_MAX};
	for (; !(node & PV_TREE_TOP); node = tree->links[node])
		objects[--length] = address_near(graph, &last, node);
	return NULL;
}
