/* The lists that come from a walk of the heap: its roots, and its live objects. */
#include "query/heap.h"

#include "analysis/census.h"
#include "analysis/walk.h"
#include "api/error.h"
#include "api/target.h"
#include "api/views.h"

struct listing {
	struct provenance_target *target;
	struct pv_graph *graph;
	const char *type;
	provenance_root_fn *visit_root;
	provenance_object_fn *visit_object;
	void *context;
	bool stopped;
};

/* A callback may travel in time and back, at which the heap would drop a graph that it still had.
 */
static struct pv_error *walk(struct provenance_target *target, struct listing *listing,
			     struct pv_error *(*list)(struct listing *))
{
	struct pv_heap *heap;
	if (!listing->visit_root && !listing->visit_object)
		return pv_api_missing("visit");
	listing->target = target;
	PV_TRY(pv_query_graph(target->session, &listing->graph));
	PV_TRY(pv_session_heap(target->session, &heap));
	PV_TRY(pv_heap_take_graph(heap, &listing->graph));
	struct pv_error *error = list(listing);
	pv_graph_destroy(listing->graph);
	return error;
}

static struct pv_error *show_root(struct listing *listing, const struct pv_start *start)
{
	struct pv_runtime *runtime = listing->graph->runtime;
	struct pv_root named;
	struct provenance_place place;
	struct pv_api_object view;
	runtime->ops->name_root(runtime, start, NULL, &named);
	struct provenance_root root = {.kind = named.kind,
				       .name = named.name,
				       .place = pv_api_show_place(&named.place, &place),
				       .address = start->target};
	PV_TRY(pv_api_show_address(runtime, start->target, &view, &root.object));
	listing->stopped =
		!pv_api_goes_on(listing->target, listing->visit_root(listing->context, &root));
	return NULL;
}

static struct pv_error *show_roots(struct listing *listing)
{
	const struct pv_graph *graph = listing->graph;
	for (size_t i = 0; i < graph->starts.count && !listing->stopped; i++)
		PV_TRY(show_root(listing, &graph->starts.items[i]));
	for (size_t i = 0; i < graph->globals.count && !listing->stopped; i++)
		PV_TRY(show_root(listing, &graph->globals.items[i].start));
	return NULL;
}

static struct pv_error *list_roots(struct provenance_target *target, void *listing)
{
	return walk(target, listing, show_roots);
}

PV_EXPORT struct provenance_error *provenance_list_roots(struct provenance_target *target,
							 provenance_root_fn *visit, void *context)
{
	struct listing listing = {.visit_root = visit, .context = context};
	return pv_api_call(target, __func__, list_roots, &listing);
}

static void show_object(struct listing *listing, const struct pv_object *object)
{
	struct pv_api_object view;
	pv_api_show_object(listing->graph->runtime, object, &view);
	listing->stopped = !pv_api_goes_on(listing->target,
					   listing->visit_object(listing->context, &view.shown));
}

static struct pv_error *show_all(struct listing *listing)
{
	const struct pv_graph *graph = listing->graph;
	struct pv_runtime *runtime = graph->runtime;
	pv_addr address = 0;
	while (!listing->stopped && (address = pv_marks_next(&graph->live, address + 8))) {
		struct pv_object object;
		struct pv_error *error = runtime->ops->object_at(runtime, address, &object);
		if (!error && object.storage != PV_STORAGE_STATIC)
			show_object(listing, &object);
		/* If it cannot be read, the graph has said so. */
		PV_TRY(pv_forgive_damage(error));
	}
	return NULL;
}

static struct pv_error *show_instances(struct listing *listing)
{
	struct pv_instances instances;
	struct pv_error *error = NULL;
	PV_TRY(pv_instances_init(&instances, listing->graph, listing->type));
	for (uint64_t i = 0; i < instances.total.objects && !error && !listing->stopped; i++) {
		struct pv_object object;
		error = pv_instances_next(&instances, &object);
		if (!error)
			show_object(listing, &object);
	}
	pv_instances_deinit(&instances);
	return error;
}

static struct pv_error *list_objects(struct provenance_target *target, void *arguments)
{
	struct listing *listing = arguments;
	return walk(target, listing, listing->type ? show_instances : show_all);
}

PV_EXPORT struct provenance_error *provenance_list_objects(struct provenance_target *target,
							   const char *type,
							   provenance_object_fn *visit,
							   void *context)
{
	struct listing listing = {.type = type, .visit_object = visit, .context = context};
	return pv_api_call(target, __func__, list_objects, &listing);
}
