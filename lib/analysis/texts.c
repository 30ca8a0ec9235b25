#include "analysis/texts.h"

#include "analysis/walk.h"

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
		PV_TRY(error ? pv_forgive_damage(error) : visit(context, &object));
	}
	return NULL;
}

/* A pass over all the live objects. `targets` are those of the outline, if it has a size. */
struct pass {
	struct pv_edge_visitor visitor;
	struct pv_texts *texts;
	struct pv_error *(*visit)(struct pass *pass, pv_addr address, struct pv_outline outline,
				  const pv_addr *targets);
	PV_VEC(enum pv_shape) shapes; /* by pv_object.type */
	pv_addr_vec targets;	      /* of an object that has no outline */
	bool failed;
};

static struct pv_error *visit_batch(struct pass *pass, struct pv_batch *batch, uint32_t first,
				    uint32_t end)
{
	const struct pv_graph *graph = pass->texts->graph;
	if (first % PV_TICK_INTERVAL < PV_BATCH_OBJECTS)
		PV_TRY(pv_progress_tick(graph->progress, "Finding strings", first,
					graph->live.count));
	batch->count = PV_MIN(end - first, PV_BATCH_OBJECTS);
	pv_marks_select(&graph->live, first, batch->count, batch->addresses);
	PV_TRY(graph->runtime->ops->outline(graph->runtime, batch));
	const pv_addr *targets = batch->targets;
	for (size_t i = 0; i < batch->count; i++) {
		PV_TRY(pv_forgive_damage(
			pass->visit(pass, batch->addresses[i], batch->outlines[i], targets)));
		targets += batch->outlines[i].targets;
	}
	return NULL;
}

/* A pass that knows the shapes leaves out memory that has only objects of no shape. */
static bool needs_span(const struct pass *pass, const struct pv_span *span)
{
	const pv_type_counts *counts =
		pv_map_get(&pass->texts->graph->by_span, span->base / PV_MARKS_SPAN);
	for (size_t type = 0; counts && type < counts->count && type < pass->shapes.count; type++)
		if (counts->items[type] && pass->shapes.items[type] != PV_SHAPE_OTHER)
			return true;
	return !pass->shapes.count;
}

static struct pv_error *run_pass(struct pass *pass)
{
	const struct pv_marks *live = &pass->texts->graph->live;
	struct pv_batch *batch = malloc(sizeof(*batch));
	struct pv_error *error = batch ? NULL : pv_error_no_memory();
	for (size_t i = 0; !error && i < live->order.count; i++) {
		const struct pv_span *span = live->order.items[i];
		uint32_t end = i + 1 < live->order.count ? live->order.items[i + 1]->before[0]
							 : live->count;
		if (!needs_span(pass, span))
			continue;
		for (uint32_t first = span->before[0]; !error && first < end;
		     first += PV_BATCH_OBJECTS)
			error = visit_batch(pass, batch, first, end);
	}
	free(batch);
	return error;
}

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

static enum pv_shape shape_of(const struct pass *pass, uint64_t type)
{
	return type < pass->shapes.count ? pass->shapes.items[type] : PV_SHAPE_OTHER;
}

static struct pv_error *sort_object(struct pass *pass, pv_addr address, struct pv_outline outline,
				    const pv_addr *targets)
{
	struct pv_runtime *runtime = pass->texts->graph->runtime;
	struct pv_object object = {.address = address, .size = outline.size, .type = outline.type};
	(void)targets;
	if (!outline.size || shape_of(pass, object.type) == PV_SHAPE_INDIRECTION)
		PV_TRY(runtime->ops->object_at(runtime, address, &object));
	if (object.storage == PV_STORAGE_STATIC)
		return NULL;
	if (object.indirectee)
		return pv_texts_mark(&pass->texts->indirections, address);
	if (shape_of(pass, object.type) == PV_SHAPE_CELL)
		return sort_cell(pass->texts, &object);
	return shape_of(pass, object.type) == PV_SHAPE_SLICE ? sort_slice(pass->texts, &object)
							     : NULL;
}

static struct pv_error *sort_objects(struct pass *sorting)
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
	return any ? run_pass(sorting) : NULL;
}

struct pv_error *pv_texts_of(struct pv_graph *graph, struct pv_texts **texts)
{
	if (!graph->texts) {
		struct pass sorting = {.texts = calloc(1, sizeof(struct pv_texts)),
				       .visit = sort_object};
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
	struct pass *pass = (struct pass *)visitor;
	const struct pv_texts *texts = pass->texts;
	if (edge->kind != PV_EDGE_WEAK &&
	    (matters(texts, edge->target) || pv_marks_has(&texts->indirections, edge->target)))
		pass->failed |= !pv_vec_push(&pass->targets, edge->target);
}

static struct pv_error *scan_holder(struct pass *pass, pv_addr address, struct pv_outline outline,
				    const pv_addr *targets)
{
	struct pv_texts *texts = pass->texts;
	struct pv_runtime *runtime = texts->graph->runtime;
	size_t count = outline.targets;
	if (pv_marks_has(&texts->cells, address) || pv_marks_has(&texts->slices, address) ||
	    pv_marks_has(&texts->owners, address) || pv_marks_has(&texts->indirections, address))
		return NULL;
	if (!outline.size) {
		struct pv_object object;
		pass->targets.count = 0;
		PV_TRY(pv_forgive_damage(
			runtime->ops->scan(runtime, address, &object, &pass->visitor)));
		targets = pass->targets.items;
		count = pass->targets.count;
	}
	for (size_t i = 0; i < count; i++)
		PV_TRY(hold(texts, targets[i]));
	return pass->failed ? pv_error_no_memory() : NULL;
}

struct pv_error *pv_texts_find_holders(struct pv_texts *texts)
{
	if (texts->knows_holders)
		return NULL;
	pv_vec_each(start, &texts->graph->starts)
		PV_TRY(hold(texts, start->target));
	struct pass pass = {.visitor = {note_edge}, .texts = texts, .visit = scan_holder};
	struct pv_error *error = run_pass(&pass);
	pv_vec_deinit(&pass.targets);
	texts->knows_holders = !error;
	return error;
}
