#include "analysis/texts.h"

#define MAX_INDIRECTIONS 1000

struct pv_error *pv_texts_mark(struct pv_marks *set, pv_addr address)
{
	if (!address)
		return NULL;
	uint64_t *word = pv_marks_word(set, address);
	if (!word)
		return pv_error_no_memory();
	*word |= pv_marks_bit(address);
	return NULL;
}

/* The walk has already counted what cannot be read, and made the answer partial. */
static struct pv_error *unless_damage(struct pv_error *error)
{
	if (error && error->code != PV_ERR_NOT_OBJECT && error->code != PV_ERR_BAD_HEAP)
		return error;
	pv_error_free(error);
	return NULL;
}

struct pv_error *pv_texts_each(struct pv_texts *texts, struct pv_marks *set,
			       struct pv_error *(*visit)(void *context,
							 const struct pv_object *object),
			       void *context)
{
	struct pv_graph *graph = texts->graph;
	uint64_t done = 0;
	if (!set->order.count)
		return NULL;
	if (!set->count && !pv_marks_number(set))
		return pv_error_no_memory();
	for (pv_addr address = 0; (address = pv_marks_next(set, address + 8));) {
		if (++done % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Reading strings", done,
						set->count));
		struct pv_object object;
		struct pv_error *error =
			graph->runtime->ops->object_at(graph->runtime, address, &object);
		PV_TRY(error ? unless_damage(error) : visit(context, &object));
	}
	return NULL;
}

struct sorting {
	struct pv_texts *texts;
	PV_VEC(enum pv_shape) shapes; /* by pv_object.type */
};

static struct pv_error *sort_cell(struct pv_texts *texts, const struct pv_object *object)
{
	struct pv_runtime *runtime = texts->graph->runtime;
	struct pv_cell cell;
	PV_TRY(runtime->ops->contents->cell(runtime, object->address, &cell));
	if (!cell.next)
		return NULL;
	texts->cell_type = object->type;
	texts->cell_total.objects++;
	texts->cell_total.bytes += object->size;
	return pv_texts_mark(&texts->cells, object->address);
}

static struct pv_error *sort_slice(struct pv_texts *texts, const struct pv_object *object)
{
	struct pv_runtime *runtime = texts->graph->runtime;
	struct pv_slice slice;
	bool found;
	PV_TRY(runtime->ops->contents->slice(runtime, object->address, &slice, &found));
	if (!found)
		return NULL;
	PV_TRY(pv_texts_mark(&texts->owners, slice.owner));
	PV_TRY(pv_texts_mark(&texts->buffers, slice.buffer));
	return pv_texts_mark(&texts->slices, object->address);
}

static struct pv_error *sort_object(void *context, const struct pv_object *object)
{
	const struct sorting *sorting = context;
	if (object->storage == PV_STORAGE_STATIC || object->type >= sorting->shapes.count)
		return NULL;
	if (object->indirectee)
		return pv_texts_mark(&sorting->texts->indirections, object->address);
	enum pv_shape shape = sorting->shapes.items[object->type];
	if (shape == PV_SHAPE_CELL)
		return sort_cell(sorting->texts, object);
	return shape == PV_SHAPE_SLICE ? sort_slice(sorting->texts, object) : NULL;
}

static struct pv_error *sort_objects(struct sorting *sorting)
{
	struct pv_graph *graph = sorting->texts->graph;
	bool any = false;
	for (size_t type = 0; type < graph->by_type.count; type++) {
		enum pv_shape shape = PV_SHAPE_OTHER;
		if (graph->by_type.items[type].objects)
			shape = graph->runtime->ops->contents->shape(graph->runtime, type);
		if (!pv_vec_push(&sorting->shapes, shape))
			return pv_error_no_memory();
		any |= shape == PV_SHAPE_CELL || shape == PV_SHAPE_SLICE;
	}
	return any ? pv_texts_each(sorting->texts, &graph->live, sort_object, sorting) : NULL;
}

struct pv_error *pv_texts_of(struct pv_graph *graph, struct pv_texts **texts)
{
	if (!graph->texts) {
		struct sorting sorting = {.texts = calloc(1, sizeof(struct pv_texts))};
		if (!sorting.texts)
			return pv_error_no_memory();
		sorting.texts->graph = graph;
		struct pv_error *error = sort_objects(&sorting);
		pv_vec_deinit(&sorting.shapes);
		if (error) {
			pv_texts_destroy(sorting.texts);
			return error;
		}
		graph->texts = sorting.texts;
	}
	*texts = graph->texts;
	return NULL;
}

void pv_texts_destroy(struct pv_texts *texts)
{
	if (!texts)
		return;
	struct pv_marks *sets[] = {&texts->cells,   &texts->slices,	  &texts->owners,
				   &texts->buffers, &texts->indirections, &texts->held};
	for (size_t i = 0; i < PV_COUNT(sets); i++)
		pv_marks_deinit(sets[i]);
	pv_vec_deinit(&texts->strings);
	free(texts);
}

struct holding {
	struct pv_edge_visitor visitor;
	struct pv_texts *texts;
	pv_addr_vec targets; /* that matter, of the object being scanned */
	bool failed;
};

static bool matters(const struct pv_texts *texts, pv_addr target)
{
	return pv_marks_has(&texts->cells, target) || pv_marks_has(&texts->owners, target) ||
	       pv_marks_has(&texts->buffers, target);
}

static struct pv_error *hold(struct pv_texts *texts, pv_addr target)
{
	struct pv_runtime *runtime = texts->graph->runtime;
	for (int hops = 0; hops < MAX_INDIRECTIONS && pv_marks_has(&texts->indirections, target);
	     hops++) {
		struct pv_object object;
		PV_TRY(runtime->ops->object_at(runtime, target, &object));
		target = object.indirectee;
	}
	return matters(texts, target) ? pv_texts_mark(&texts->held, target) : NULL;
}

static void note_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct holding *holding = (struct holding *)visitor;
	const struct pv_texts *texts = holding->texts;
	if (edge->kind != PV_EDGE_WEAK &&
	    (matters(texts, edge->target) || pv_marks_has(&texts->indirections, edge->target)))
		holding->failed |= !pv_vec_push(&holding->targets, edge->target);
}

static struct pv_error *scan_holder(void *context, const struct pv_object *object)
{
	struct holding *holding = context;
	struct pv_texts *texts = holding->texts;
	struct pv_runtime *runtime = texts->graph->runtime;
	struct pv_object scanned;
	pv_addr address = object->address;
	if (pv_marks_has(&texts->cells, address) || pv_marks_has(&texts->slices, address) ||
	    pv_marks_has(&texts->owners, address) || pv_marks_has(&texts->indirections, address))
		return NULL;
	holding->targets.count = 0;
	PV_TRY(unless_damage(runtime->ops->scan(runtime, address, &scanned, &holding->visitor)));
	pv_vec_each(target, &holding->targets)
		PV_TRY(hold(texts, *target));
	return holding->failed ? pv_error_no_memory() : NULL;
}

struct pv_error *pv_texts_find_holders(struct pv_texts *texts)
{
	if (texts->knows_holders)
		return NULL;
	pv_vec_each(start, &texts->graph->starts)
		PV_TRY(hold(texts, start->target));
	struct holding holding = {.visitor = {note_edge}, .texts = texts};
	struct pv_error *error = pv_texts_each(texts, &texts->graph->live, scan_holder, &holding);
	pv_vec_deinit(&holding.targets);
	texts->knows_holders = !error;
	return error;
}
