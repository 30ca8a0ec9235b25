#include "analysis/graph.h"

#include "analysis/bits.h"
#include "analysis/dominators.h"
#include "analysis/texts.h"
#include "analysis/walk.h"

/* Those of the largest heap, and some for static objects. Each wild pointer may take another. */
#define MOST_SPANS (PV_LARGEST_HEAP / PV_MARKS_SPAN + 1024)

struct marker {
	struct pv_walk walk;
	pv_addr_vec pending; /* a stack */
};

static inline void reach(struct pv_walk *walk, pv_addr target)
{
	if (walk->out_of_memory)
		return;
	uint64_t *word = pv_marks_word(&walk->graph->live, target), bit = pv_marks_bit(target);
	if (word && *word & bit)
		return;
	if (word && walk->graph->live.spans.count <= MOST_SPANS &&
	    pv_vec_push(&((struct marker *)walk)->pending, target))
		*word |= bit;
	else
		walk->out_of_memory = true;
}

static void begin(struct pv_walk *walk, const struct pv_start *start)
{
	struct pv_graph *graph = walk->graph;
	/* Any other is a global's, which has been reached. */
	if (!pv_marks_has(&graph->live, start->target))
		pv_bits_add(graph->firsts, (size_t)(start - graph->starts.items));
	reach(walk, start->target);
}

static void release(struct pv_walk *walk, const struct pv_waiting *edge)
{
	struct pv_keyed keyed = {edge->key ? edge->key : edge->holder, edge->target};
	walk->out_of_memory |= edge->keyed && !pv_vec_push(&walk->graph->keyed, keyed);
	reach(walk, edge->target);
}

static bool has_reached(const struct pv_walk *walk, pv_addr object)
{
	return pv_marks_has(&walk->graph->live, object);
}

static void fill(struct pv_walk *walk)
{
	pv_addr_vec *pending = &((struct marker *)walk)->pending;
	size_t count = walk->batch->count = PV_MIN(pending->count, PV_BATCH_OBJECTS);
	pending->count -= count;
	for (size_t i = 0; i < count; i++)
		walk->batch->addresses[i] = pending->items[pending->count + i];
}

static bool make_room(struct pv_graph *graph, pv_addr address, uint64_t type,
		      pv_type_counts **counts)
{
	if (!*counts) {
		*counts = calloc(1, sizeof(**counts));
		if (!*counts || !pv_map_put(&graph->by_span, address / PV_MARKS_SPAN, *counts)) {
			free(*counts);
			return false;
		}
	}
	while ((*counts)->count <= type)
		if (!pv_vec_push(*counts, 0))
			return false;
	while (graph->by_type.count <= type)
		if (!pv_vec_push(&graph->by_type, (struct pv_tally){0}))
			return false;
	return true;
}

static inline bool count_object(struct pv_graph *graph, pv_addr address, uint64_t type,
				uint64_t size)
{
	pv_type_counts *counts = pv_map_get(&graph->by_span, address / PV_MARKS_SPAN);
	if ((!counts || counts->count <= type) && !make_room(graph, address, type, &counts))
		return false;
	counts->items[type]++;
	graph->by_type.items[type].objects++;
	graph->by_type.items[type].bytes += size;
	graph->total.bytes += size;
	return true;
}

static bool note_object(struct pv_walk *walk, const struct pv_object *object)
{
	struct pv_graph *graph = walk->graph;
	struct pv_global global = {{.target = object->address, .rank = walk->rank}, walk->stage};
	if (object->global && !pv_vec_push(&graph->globals, global))
		return false;
	if (object->storage == PV_STORAGE_STATIC)
		return pv_vec_push(&graph->statics, object->address);
	graph->external_bytes += object->external;
	return count_object(graph, object->address, object->type, object->size);
}

static struct pv_error *scan_one(struct pv_walk *walk, pv_addr address)
{
	struct pv_object object;
	struct pv_error *error = pv_walk_scan(walk, address, &object);
	if (!error || error->code == PV_ERR_BAD_HEAP)
		walk->out_of_memory |= !note_object(walk, &object);
	if (error && walk->graph->unreadable++ == 0)
		walk->graph->first_unreadable = address;
	return pv_forgive_damage(error);
}

static struct pv_error *follow(struct pv_walk *walk)
{
	const struct pv_batch *batch = walk->batch;
	uint64_t before = walk->graph->total.bytes;
	for (size_t i = 0; i < batch->count; i++) {
		const struct pv_outline *outline = &batch->outlines[i];
		if (!outline->size)
			PV_TRY(scan_one(walk, batch->addresses[i]));
		else if (!count_object(walk->graph, batch->addresses[i], outline->type,
				       outline->size))
			return pv_error_no_memory();
	}
	if (walk->from_guesses)
		walk->graph->guessed_bytes += walk->graph->total.bytes - before;
	for (size_t i = 0; i < batch->target_count; i++)
		reach(walk, batch->targets[i]);
	return NULL;
}

static struct pv_error *mark(struct pv_graph *graph)
{
	static const struct pv_walk_ops ops = {reach, begin,  release,		 has_reached,
					       fill,  follow, "Walking the heap"};
	PV_TRY(graph->runtime->ops->starts(graph->runtime, &graph->starts, &graph->caveat));
	graph->firsts = pv_bits_create(graph->starts.count);
	if (!graph->firsts)
		return pv_error_no_memory();
	struct marker marker = {.walk = {.ops = &ops, .graph = graph}};
	struct pv_error *error = pv_walk_run(&marker.walk);
	pv_vec_deinit(&marker.pending);
	if (graph->live.spans.count > MOST_SPANS) {
		pv_error_free(error);
		return pv_error(
			PV_ERR_BAD_HEAP,
			"The heap is too damaged to walk: tens of thousands of its pointers lead "
			"outside it. Try an earlier moment, or another core.");
	}
	pv_vec_each(tally, &graph->by_type)
		graph->total.objects += tally->objects;
	return error || pv_marks_number(&graph->live) ? error : pv_error_no_memory();
}

struct pv_error *pv_graph_create(struct pv_runtime *runtime, struct pv_progress *progress,
				 struct pv_graph **graph)
{
	struct pv_graph *made = calloc(1, sizeof(*made));
	if (!made)
		return pv_error_no_memory();
	made->runtime = runtime;
	made->progress = progress;
	struct pv_error *error = mark(made);
	if (error)
		pv_graph_destroy(made);
	else
		*graph = made;
	return error;
}

static void destroy_counts(void *counts)
{
	pv_vec_deinit((pv_type_counts *)counts);
	free(counts);
}

void pv_graph_destroy(struct pv_graph *graph)
{
	if (!graph)
		return;
	pv_texts_destroy(graph->texts);
	pv_dominators_destroy(graph->dominators);
	pv_tree_destroy(graph->tree);
	pv_marks_deinit(&graph->live);
	pv_vec_deinit(&graph->starts);
	free(graph->firsts);
	pv_vec_deinit(&graph->globals);
	pv_vec_deinit(&graph->statics);
	pv_vec_deinit(&graph->keyed);
	pv_vec_deinit(&graph->by_type);
	pv_map_deinit(&graph->by_span, destroy_counts);
	free(graph);
}
