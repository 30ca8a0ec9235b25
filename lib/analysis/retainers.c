#include "analysis/retainers.h"

#define MAX_INDIRECTIONS 64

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

struct pv_error *pv_path_find(struct pv_graph *graph, pv_addr object, struct pv_path *path)
{
	return pv_graph_route(graph, object, &path->start, &path->objects);
}

static struct pv_error *last_link(struct pv_runtime *runtime, const struct pv_path *path,
				  struct pv_holder *holder)
{
	struct pv_step step;
	struct pv_place place;
	if (path->objects.count < 2) {
		runtime->ops->name_root(runtime, &path->start, NULL, &holder->root);
		return NULL;
	}
	PV_TRY(pv_path_step(runtime, path, path->objects.count - 2, &step));
	holder->address = step.object.address;
	holder->type = runtime->ops->type_name(runtime, step.object.type);
	holder->field = runtime->ops->name_field(runtime, &step.object, &step.onward, &place);
	return NULL;
}

struct pv_error *pv_nearest_holder(struct pv_graph *graph, pv_addr object, struct pv_holder *holder)
{
	struct pv_path path = {0};
	if (pv_graph_node(graph, object) == PV_NO_NODE)
		return NULL;
	struct pv_error *error = pv_path_find(graph, object, &path);
	if (!error)
		error = last_link(graph->runtime, &path, holder);
	pv_vec_deinit(&path.objects);
	return error;
}

static struct pv_error *explain_dead(struct pv_graph *graph, const struct pv_object *object,
				     struct pv_retention *retention)
{
	struct pv_runtime *runtime = graph->runtime;
	struct pv_enclosure enclosure;
	retention->reason = PV_REASON_GARBAGE;
	if (!runtime->ops->enclosure || !runtime->ops->enclosure(runtime, object, &enclosure))
		return NULL;
	pv_addr neighbour = pv_marks_next(&graph->live, enclosure.start);
	bool accompanied = neighbour && neighbour < enclosure.end;
	if (accompanied || enclosure.held)
		retention->reason = object->storage == PV_STORAGE_COMPACT ? PV_REASON_COMPACT_REGION
									  : PV_REASON_PINNED_BLOCK;
	if (!accompanied)
		return NULL;
	PV_TRY(runtime->ops->object_at(runtime, neighbour, &retention->neighbour));
	return pv_path_find(graph, neighbour, &retention->path);
}

void pv_retention_subject(const struct pv_graph *graph, struct pv_object *object)
{
	struct pv_runtime *runtime = graph->runtime;
	struct pv_object value;
	/* The value of a dead global may have been collected, and its place reused. */
	for (int i = 0; i < MAX_INDIRECTIONS && object->indirectee && !object->global; i++) {
		if (pv_marks_has(&graph->live, object->address) ||
		    !pv_succeeded(runtime->ops->object_at(runtime, object->indirectee, &value)))
			return;
		*object = value;
	}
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
	return reached ? pv_path_find(graph, object->address, &retention->path) : NULL;
}

void pv_retention_deinit(struct pv_retention *retention)
{
	pv_vec_deinit(&retention->path.objects);
}
