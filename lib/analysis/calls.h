/* A call graph from weighted stacks, as gprof has it: each function's own and inclusive share. */
#ifndef PV_ANALYSIS_CALLS_H
#define PV_ANALYSIS_CALLS_H

#include "base/map.h"
#include "runtime/runtime.h"

struct pv_call {
	struct pv_function *function;
	double amount;
	uint64_t last_stack;
};
typedef PV_VEC(struct pv_call) pv_call_vec;

struct pv_function {
	struct pv_place place; /* the first at which it was seen */
	double self, inclusive;
	pv_call_vec callers, callees;
	uint64_t last_stack, number;
};

/* Starts as {0}. */
struct pv_call_graph {
	PV_VEC(struct pv_function *) functions;
	struct pv_map by_name;
	uint64_t stacks;
	double total;
};

/*
 * The frames are innermost first. A function that recurs counts once for the stack, and so does a
 * call. Frames in the runtime system are left out unless `with_runtime`, or unless there is no
 * other.
 */
struct pv_error *pv_call_graph_add(struct pv_call_graph *graph, const pv_place_vec *stack,
				   double amount, bool with_runtime);
/* Puts the largest first in every list. */
void pv_call_graph_sort(struct pv_call_graph *graph);
void pv_call_graph_deinit(struct pv_call_graph *graph);

#endif
