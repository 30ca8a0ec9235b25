#include "analysis/calls.h"

#include <string.h>
#include <xxhash.h>

/* Code with no name is told apart by the symbol that it follows. */
static uint64_t name_key(const struct pv_place *place)
{
	const char *name = place->function ? place->function : place->symbol;
	return name ? XXH3_64bits(name, strlen(name)) + !place->function : 0;
}

static struct pv_function *function_at(struct pv_call_graph *graph, const struct pv_place *place)
{
	uint64_t key = name_key(place);
	struct pv_function *function = pv_map_get(&graph->by_name, key);
	if (function) {
		function->place = function->place.line || !place->line ? function->place : *place;
		return function;
	}
	function = calloc(1, sizeof(*function));
	if (!function || !pv_vec_push(&graph->functions, function)) {
		free(function);
		return NULL;
	}
	function->place = *place;
	function->number = graph->functions.count;
	return pv_map_put(&graph->by_name, key, function) ? function : NULL;
}

static bool add_call(pv_call_vec *calls, struct pv_function *other, double amount, uint64_t stack)
{
	pv_vec_each(call, calls) {
		if (call->function != other)
			continue;
		call->amount += call->last_stack == stack ? 0 : amount;
		call->last_stack = stack;
		return true;
	}
	return pv_vec_push(calls, (struct pv_call){other, amount, stack});
}

static bool has_own_frames(const pv_place_vec *stack)
{
	pv_vec_each(frame, stack)
		if (frame->pc && !frame->in_runtime)
			return true;
	return false;
}

struct pv_error *pv_call_graph_add(struct pv_call_graph *graph, const pv_place_vec *stack,
				   double amount, bool with_runtime)
{
	struct pv_function *callee = NULL;
	uint64_t number = ++graph->stacks;
	with_runtime = with_runtime || !has_own_frames(stack);
	graph->total += amount;
	pv_vec_each(frame, stack) {
		if (!frame->pc || (frame->in_runtime && !with_runtime))
			continue;
		struct pv_function *function = function_at(graph, frame);
		if (!function || (callee && callee != function &&
				  (!add_call(&function->callees, callee, amount, number) ||
				   !add_call(&callee->callers, function, amount, number))))
			return pv_error_no_memory();
		function->self += callee ? 0 : amount;
		function->inclusive += function->last_stack == number ? 0 : amount;
		function->last_stack = number;
		callee = function;
	}
	return NULL;
}

static int largest_first(double a, double b)
{
	return (a < b) - (a > b);
}

static int by_amount(const void *left, const void *right)
{
	const struct pv_call *a = left, *b = right;
	int order = largest_first(a->amount, b->amount);
	return order ? order : a->function->number < b->function->number ? -1 : 1;
}

static int by_self(const void *left, const void *right)
{
	const struct pv_function *a = *(struct pv_function *const *)left,
				 *b = *(struct pv_function *const *)right;
	int order = a->self == b->self ? largest_first(a->inclusive, b->inclusive)
				       : largest_first(a->self, b->self);
	return order ? order : a->number < b->number ? -1 : 1;
}

static void sort_calls(pv_call_vec *calls)
{
	if (calls->count)
		qsort(calls->items, calls->count, sizeof(*calls->items), by_amount);
}

void pv_call_graph_sort(struct pv_call_graph *graph)
{
	if (graph->functions.count)
		qsort(graph->functions.items, graph->functions.count, sizeof(void *), by_self);
	pv_vec_each(function, &graph->functions) {
		sort_calls(&(*function)->callers);
		sort_calls(&(*function)->callees);
	}
}

void pv_call_graph_deinit(struct pv_call_graph *graph)
{
	pv_vec_each(function, &graph->functions) {
		pv_vec_deinit(&(*function)->callers);
		pv_vec_deinit(&(*function)->callees);
		free(*function);
	}
	pv_vec_deinit(&graph->functions);
	pv_map_deinit(&graph->by_name, NULL);
}
