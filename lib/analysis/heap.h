/*
 * A runtime's heap, wherever its target now stands. The graph of live objects is built when first
 * needed, and dropped when the target moves.
 */
#ifndef PV_ANALYSIS_HEAP_H
#define PV_ANALYSIS_HEAP_H

#include "base/progress.h"
#include "runtime/runtime.h"

struct pv_heap;
struct pv_graph;

struct pv_error *pv_heap_create(struct pv_runtime *runtime, struct pv_progress *progress,
				struct pv_heap **heap);
void pv_heap_destroy(struct pv_heap *heap);
/* It lasts until the target moves. */
struct pv_error *pv_heap_graph(struct pv_heap *heap, struct pv_graph **graph);
/* The same, but it is the caller's to destroy, and to use only with the target at this moment. */
struct pv_error *pv_heap_take_graph(struct pv_heap *heap, struct pv_graph **graph);

/*
 * The object, live or not, that a tagged or interior pointer points into; PV_ERR_NOT_OBJECT says
 * why there is none. Builds the graph only if nothing cheaper can tell for certain.
 */
struct pv_error *pv_heap_resolve(struct pv_heap *heap, pv_addr pointer, struct pv_object *object);
/* Whether `text` names one type or more. */
bool pv_heap_knows_type(struct pv_heap *heap, const char *text);
/* TYPE@N: the Nth live instance in address order, counting from 1. */
struct pv_error *pv_heap_instance(struct pv_heap *heap, const char *type, uint64_t n,
				  struct pv_object *object);
struct pv_error *pv_heap_live_bytes(struct pv_heap *heap, uint64_t *bytes);

#endif
