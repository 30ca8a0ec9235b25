#include "analysis/retainers.h"

#include <string.h>

#define TICK_INTERVAL 8192
#define MAX_PERIOD 12
#define MIN_ROUNDS 3

struct edge_search {
	struct pv_edge_visitor visitor;
	pv_addr target;
	struct pv_edge best;
};

/* The walk took the strongest edge that there was. */
static void try_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct edge_search *search = (struct edge_search *)visitor;
	if (edge->target == search->target &&
	    (!search->best.target || edge->kind < search->best.kind))
		search->best = *edge;
}

struct pv_error *pv_path_step(struct pv_runtime *runtime, const struct pv_path *path, size_t index,
			      struct pv_step *step)
{
	pv_addr address = path->objects.items[index];
	*step = (struct pv_step){0};
	if (index + 1 == path->objects.count)
		return runtime->ops->object_at(runtime, address, &step->object);
	struct edge_search search = {.visitor = {try_edge},
				     .target = path->objects.items[index + 1]};
	struct pv_error *error =
		runtime->ops->scan(runtime, address, &step->object, &search.visitor);
	step->onward = search.best;
	/* A damaged object may still have led here, and the graph has said that it is damaged. */
	if (!error || error->code != PV_ERR_BAD_HEAP || !search.best.target)
		return error;
	pv_error_free(error);
	return NULL;
}

static void reverse(pv_addr_vec *objects)
{
	for (size_t i = 0, j = objects->count; i + 1 < j; i++, j--) {
		pv_addr kept = objects->items[i];
		objects->items[i] = objects->items[j - 1];
		objects->items[j - 1] = kept;
	}
}

/*
 * Whoever holds a weak pointer does not thereby keep its value, so a path starts again at a keyed
 * edge, as it does at a global.
 */
static struct pv_error *start_at_last_root(struct pv_graph *graph, struct pv_path *path)
{
	pv_addr_vec *objects = &path->objects;
	for (size_t i = objects->count; i-- > 1;) {
		struct pv_step step;
		if (i % TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Following the path",
						objects->count - i, objects->count));
		PV_TRY(pv_path_step(graph->runtime, path, i, &step));
		if (step.object.global || step.onward.kind == PV_EDGE_KEYED) {
			path->start = (struct pv_start){.target = objects->items[i],
							.rank = path->start.rank};
			objects->count -= i;
			memmove(objects->items, objects->items + i,
				objects->count * sizeof(pv_addr));
			break;
		}
	}
	return NULL;
}

static struct pv_error *find_path(struct pv_graph *graph, pv_addr object, struct pv_path *path)
{
	PV_TRY(pv_graph_route(graph, object, &path->start, &path->objects));
	reverse(&path->objects);
	return start_at_last_root(graph, path);
}

static struct pv_error *explain_dead(struct pv_graph *graph, const struct pv_object *object,
				     struct pv_retention *retention)
{
	struct pv_runtime *runtime = graph->runtime;
	struct pv_enclosure enclosure;
	retention->reason = PV_REASON_GARBAGE;
	if (!runtime->ops->enclosure(runtime, object, &enclosure))
		return NULL;
	pv_addr neighbour = pv_marks_next(&graph->live, enclosure.start);
	bool accompanied = neighbour && neighbour < enclosure.end;
	if (accompanied || enclosure.held)
		retention->reason = object->storage == PV_STORAGE_COMPACT ? PV_REASON_COMPACT_REGION
									  : PV_REASON_PINNED_BLOCK;
	if (!accompanied)
		return NULL;
	PV_TRY(runtime->ops->object_at(runtime, neighbour, &retention->neighbour));
	return find_path(graph, neighbour, &retention->path);
}

struct pv_error *pv_retention_find(struct pv_graph *graph, const struct pv_object *object,
				   struct pv_retention *retention)
{
	bool reached = pv_marks_has(&graph->live, object->address);
	*retention = (struct pv_retention){.live = reached};
	if (object->storage == PV_STORAGE_STATIC) {
		/* It is always there, but a global that nothing reaches gives up its value. */
		retention->live = reached || !object->global;
		retention->reason = PV_REASON_STATIC;
		reached &= object->global;
	} else if (!reached) {
		return explain_dead(graph, object, retention);
	}
	return reached ? find_path(graph, object->address, &retention->path) : NULL;
}

void pv_retention_deinit(struct pv_retention *retention)
{
	pv_vec_deinit(&retention->path.objects);
}

/* The longest repeat that starts at `first` and ends before `end`; its length is 0 if none. */
static struct pv_repeat repeat_at(const char *const *types, size_t first, size_t end)
{
	struct pv_repeat best = {.first = first};
	for (size_t period = 1; period <= MAX_PERIOD; period++) {
		if (best.period && period % best.period == 0 && best.length > MAX_PERIOD)
			continue;
		size_t at = first + period;
		while (at < end && strcmp(types[at], types[at - period]) == 0)
			at++;
		size_t length = (at - first) / period * period;
		if (length >= MIN_ROUNDS * period && length > best.length)
			best = (struct pv_repeat){first, length, period};
	}
	return best;
}

static struct pv_error *name_types(const struct pv_graph *graph, const struct pv_path *path,
				   const char **types)
{
	struct pv_runtime *runtime = graph->runtime;
	for (size_t i = 0; i < path->objects.count; i++) {
		struct pv_object object;
		PV_TRY(runtime->ops->object_at(runtime, path->objects.items[i], &object));
		types[i] = runtime->ops->type_name(runtime, object.type);
	}
	return NULL;
}

struct pv_error *pv_path_repeats(const struct pv_graph *graph, const struct pv_path *path,
				 pv_repeat_vec *repeats)
{
	size_t count = path->objects.count;
	const char **types = calloc(count + 1, sizeof(*types));
	struct pv_error *error = types ? name_types(graph, path, types) : pv_error_no_memory();
	for (size_t i = 1; !error && i + 1 < count;) {
		struct pv_repeat repeat = repeat_at(types, i, count - 1);
		if (repeat.length && !pv_vec_push(repeats, repeat))
			error = pv_error_no_memory();
		i += PV_MAX(repeat.length, 1);
	}
	free(types);
	return error;
}
