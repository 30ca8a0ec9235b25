#include "analysis/heap.h"

#include "analysis/selection.h"

struct pv_heap {
	struct pv_runtime *runtime;
	struct pv_progress *progress;
	struct pv_graph *graph;
	uint64_t epoch; /* of the graph */
};

struct pv_error *pv_heap_create(struct pv_runtime *runtime, struct pv_progress *progress,
				struct pv_heap **heap)
{
	*heap = malloc(sizeof(**heap));
	if (!*heap)
		return pv_error_no_memory();
	**heap = (struct pv_heap){.runtime = runtime, .progress = progress};
	return NULL;
}

void pv_heap_destroy(struct pv_heap *heap)
{
	if (heap)
		pv_graph_destroy(heap->graph);
	free(heap);
}

struct pv_error *pv_heap_graph(struct pv_heap *heap, struct pv_graph **graph)
{
	if (!heap->graph || heap->epoch != heap->runtime->target->epoch) {
		pv_graph_destroy(heap->graph);
		heap->graph = NULL;
		heap->epoch = heap->runtime->target->epoch;
		PV_TRY(pv_graph_create(heap->runtime, heap->progress, &heap->graph));
	}
	*graph = heap->graph;
	return NULL;
}

struct pv_error *pv_heap_take_graph(struct pv_heap *heap, struct pv_graph **graph)
{
	PV_TRY(pv_heap_graph(heap, graph));
	heap->graph = NULL;
	return NULL;
}

struct pv_error *pv_heap_resolve(struct pv_heap *heap, pv_addr pointer, struct pv_object *object)
{
	struct pv_runtime *runtime = heap->runtime;
	struct pv_error *doubt = runtime->ops->locate(runtime, pointer, object);
	if (!doubt || doubt->code != PV_ERR_CANNOT_TELL)
		return doubt;
	struct pv_graph *graph;
	struct pv_error *error = pv_heap_graph(heap, &graph);
	if (!error) {
		pointer += runtime->header_offset;
		pv_addr nearest = pv_marks_previous(&graph->live, pointer);
		if (!pv_succeeded(runtime->ops->object_at(runtime, nearest, object)) ||
		    pointer - nearest >=
			    PV_MAX(object->size - object->external, 2 * sizeof(pv_addr))) {
			doubt->code = PV_ERR_NOT_OBJECT;
			return doubt;
		}
	}
	pv_error_free(doubt);
	return error;
}

bool pv_heap_knows_type(struct pv_heap *heap, const char *text)
{
	return heap->runtime->ops->has_type(heap->runtime, text);
}

struct pv_error *pv_heap_instance(struct pv_heap *heap, const char *type, uint64_t n,
				  struct pv_object *object)
{
	struct pv_graph *graph;
	struct pv_instances instances;
	PV_TRY(pv_heap_graph(heap, &graph));
	PV_TRY(pv_instances_init(&instances, graph, type));
	struct pv_error *error = NULL;
	if (n == 0 || n > instances.total.objects)
		error = pv_error(
			PV_ERR_NOT_OBJECT,
			"There is no %s@%" PRIu64 ": instances count from 1, and %" PRIu64
			" are live at this moment. List them with `provenance objects %s`.",
			type, n, instances.total.objects, type);
	else
		error = pv_select_nth(&instances, n, object);
	pv_instances_deinit(&instances);
	/* As an OBJECT, a string is only its first cell. */
	return error ? error
		     : heap->runtime->ops->object_at(heap->runtime, object->address, object);
}

struct pv_error *pv_heap_live_bytes(struct pv_heap *heap, uint64_t *bytes)
{
	struct pv_graph *graph;
	PV_TRY(pv_heap_graph(heap, &graph));
	*bytes = graph->total.bytes;
	return NULL;
}
