#include "analysis/graph.h"

#define TICK_INTERVAL 8192
/* A parent with one of these bits is an index into the graph's starts or globals. */
#define FROM_START 0x80000000U
#define FROM_GLOBAL 0xc0000000U
#define MAX_INDEX 0x3fffffffU

/* An edge that has to wait for its key, or for every exact path to be tried. */
struct deferred {
	pv_addr target, key;
	uint32_t parent;
	bool conservative;
};

struct pv_walk {
	struct pv_edge_visitor visitor;
	struct pv_graph *graph;
	struct pv_marks *marks, own_marks;
	bool breadth_first, failed;
	pv_addr_vec pending;	  /* a stack; or a queue from `head`, with all that it has held */
	PV_VEC(uint32_t) parents; /* of each in the queue */
	size_t head;
	uint32_t current; /* the parent of whatever is reached now */
	PV_VEC(struct deferred) deferred;
	enum pv_rank rank;
	unsigned stage;
	size_t globals_added;
};

static void reach(struct pv_walk *walk, pv_addr target, uint32_t parent)
{
	uint64_t *word = pv_marks_word(walk->marks, target), bit = pv_marks_bit(target);
	if (word && *word & bit)
		return;
	if (!word || walk->pending.count >= FROM_START || !pv_vec_push(&walk->pending, target) ||
	    (walk->breadth_first && !pv_vec_push(&walk->parents, parent)))
		walk->failed = true;
	else
		*word |= bit;
}

static void visit_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct pv_walk *walk = (struct pv_walk *)visitor;
	if (edge->kind == PV_EDGE_STRONG) {
		reach(walk, edge->target, walk->current);
	} else if (edge->kind != PV_EDGE_WEAK) {
		struct deferred deferred = {edge->target, edge->key, walk->current,
					    edge->kind == PV_EDGE_CONSERVATIVE};
		walk->failed |= !pv_vec_push(&walk->deferred, deferred);
	}
}

/* Follows the edges that need wait no longer. False if there are none. */
static bool release_deferred(struct pv_walk *walk)
{
	size_t kept = 0, count = walk->deferred.count;
	pv_vec_each(edge, &walk->deferred) {
		bool ready = edge->conservative
				     ? walk->rank >= PV_RANK_CONSERVATIVE
				     : !edge->key || pv_marks_has(walk->marks, edge->key);
		if (ready)
			reach(walk, edge->target, edge->parent);
		else
			walk->deferred.items[kept++] = *edge;
	}
	walk->deferred.count = kept;
	return kept < count;
}

static void add_globals(struct pv_walk *walk)
{
	const struct pv_graph *graph = walk->graph;
	for (; walk->breadth_first && walk->globals_added < graph->globals.count;
	     walk->globals_added++) {
		const struct pv_global *global = &graph->globals.items[walk->globals_added];
		if (global->stage > walk->stage)
			break;
		reach(walk, global->start.target, FROM_GLOBAL | walk->globals_added);
	}
}

static void add_starts(struct pv_walk *walk)
{
	const pv_start_vec *starts = &walk->graph->starts;
	walk->failed |= starts->count > MAX_INDEX;
	for (size_t i = 0; i < starts->count; i++)
		if (starts->items[i].rank == walk->rank)
			reach(walk, starts->items[i].target, FROM_START | i);
}

/* Called when nothing is pending. False once there is nothing left to try. */
static bool next_stage(struct pv_walk *walk)
{
	if (walk->rank == PV_RANK_DYING)
		return false;
	walk->stage++;
	if (walk->rank == PV_RANK_PROGRAM || !release_deferred(walk)) {
		walk->rank++;
		if (walk->rank == PV_RANK_CONSERVATIVE)
			release_deferred(walk);
		add_starts(walk);
	}
	add_globals(walk);
	return true;
}

static void start_walk(struct pv_walk *walk, struct pv_graph *graph, bool breadth_first)
{
	*walk = (struct pv_walk){.visitor = {visit_edge}, .graph = graph};
	walk->breadth_first = breadth_first;
	walk->marks = breadth_first ? &walk->own_marks : &graph->live;
	add_globals(walk);
	add_starts(walk);
}

static void end_walk(struct pv_walk *walk)
{
	pv_marks_deinit(&walk->own_marks);
	pv_vec_deinit(&walk->pending);
	pv_vec_deinit(&walk->parents);
	pv_vec_deinit(&walk->deferred);
}

/* One bad object makes an answer partial, not impossible. */
static bool is_damage(const struct pv_error *error)
{
	return error->code == PV_ERR_NOT_OBJECT || error->code == PV_ERR_BAD_HEAP;
}

static bool count_object(struct pv_walk *walk, const struct pv_object *object)
{
	struct pv_graph *graph = walk->graph;
	if (object->global) {
		struct pv_global global = {{.target = object->address, .rank = walk->rank},
					   walk->stage};
		if (!pv_vec_push(&graph->globals, global))
			return false;
	}
	if (object->storage == PV_STORAGE_STATIC)
		return true;
	while (graph->by_type.count <= object->type)
		if (!pv_vec_push(&graph->by_type, (struct pv_tally){0}))
			return false;
	graph->by_type.items[object->type].objects++;
	graph->by_type.items[object->type].bytes += object->size;
	graph->total.objects++;
	graph->total.bytes += object->size;
	return true;
}

static struct pv_error *mark_one(struct pv_walk *walk)
{
	struct pv_graph *graph = walk->graph;
	pv_addr address = walk->pending.items[--walk->pending.count];
	struct pv_object object;
	struct pv_error *error =
		graph->runtime->ops->scan(graph->runtime, address, &object, &walk->visitor);
	if (error && !is_damage(error))
		return error;
	if (!error || error->code == PV_ERR_BAD_HEAP)
		walk->failed |= !count_object(walk, &object);
	if (!pv_succeeded(error) && graph->unreadable++ == 0)
		graph->first_unreadable = address;
	return NULL;
}

static struct pv_error *mark(struct pv_walk *walk)
{
	uint64_t done = 0;
	do {
		while (walk->pending.count && !walk->failed) {
			if (++done % TICK_INTERVAL == 0)
				PV_TRY(pv_progress_tick(walk->graph->progress, "Walking the heap",
							done, 0));
			PV_TRY(mark_one(walk));
		}
	} while (!walk->failed && next_stage(walk));
	return walk->failed ? pv_error_no_memory() : NULL;
}

struct pv_error *pv_graph_create(struct pv_runtime *runtime, struct pv_progress *progress,
				 struct pv_graph **graph)
{
	struct pv_graph *made = calloc(1, sizeof(*made));
	if (!made)
		return pv_error_no_memory();
	made->runtime = runtime;
	made->progress = progress;
	struct pv_error *error = runtime->ops->starts(runtime, &made->starts, &made->caveat);
	if (!error) {
		struct pv_walk walk;
		start_walk(&walk, made, false);
		error = mark(&walk);
		end_walk(&walk);
	}
	if (error)
		pv_graph_destroy(made);
	else
		*graph = made;
	return error;
}

static void drop_search(struct pv_graph *graph)
{
	if (graph->search)
		end_walk(graph->search);
	free(graph->search);
	graph->search = NULL;
}

void pv_graph_destroy(struct pv_graph *graph)
{
	if (!graph)
		return;
	drop_search(graph);
	pv_marks_deinit(&graph->live);
	pv_vec_deinit(&graph->starts);
	pv_vec_deinit(&graph->globals);
	pv_vec_deinit(&graph->by_type);
	free(graph);
}

static struct pv_error *search_until(struct pv_walk *walk, pv_addr goal)
{
	struct pv_graph *graph = walk->graph;
	const uint64_t *goal_word = pv_marks_word(walk->marks, goal);
	while (goal_word && !walk->failed && !(*goal_word & pv_marks_bit(goal))) {
		if (walk->head == walk->pending.count) {
			if (next_stage(walk))
				continue;
			return pv_error(PV_ERR_BAD_HEAP,
					"The heap changed while it was being read. "
					"Stop every thread and try again.");
		}
		if (walk->head % TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Finding a path", walk->head,
						graph->total.objects));
		struct pv_object object;
		walk->current = walk->head++;
		struct pv_error *error = graph->runtime->ops->scan(
			graph->runtime, walk->pending.items[walk->current], &object,
			&walk->visitor);
		if (error && !is_damage(error))
			return error;
		pv_error_free(error);
	}
	return goal_word && !walk->failed ? NULL : pv_error_no_memory();
}

struct pv_error *pv_graph_route(struct pv_graph *graph, pv_addr object, struct pv_start *start,
				pv_addr_vec *route)
{
	if (!graph->search) {
		graph->search = malloc(sizeof(*graph->search));
		if (!graph->search)
			return pv_error_no_memory();
		start_walk(graph->search, graph, true);
	}
	const struct pv_walk *walk = graph->search;
	struct pv_error *error = search_until(graph->search, object);
	if (error) {
		drop_search(graph);
		return error;
	}
	uint32_t index = walk->pending.count - 1;
	while (walk->pending.items[index] != object)
		index--;
	for (; index < FROM_START; index = walk->parents.items[index])
		if (!pv_vec_push(route, walk->pending.items[index]))
			return pv_error_no_memory();
	*start = index >= FROM_GLOBAL ? graph->globals.items[index & MAX_INDEX].start
				      : graph->starts.items[index & MAX_INDEX];
	return NULL;
}
