#include "analysis/roots.h"

#include <string.h>

#include "analysis/dominators.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static void add_to(struct pv_tally *sum, struct pv_tally more)
{
	sum->objects += more.objects;
	sum->bytes += more.bytes;
}

static struct pv_error *add_row(const struct pv_graph *graph, const struct pv_start *start,
				struct pv_tally retained, struct pv_roots *roots)
{
	struct pv_root_row row = {.start = start, .object = start->target, .retained = retained};
	if ((roots->rows.count + 1) % PV_TICK_INTERVAL == 0)
		PV_TRY(pv_progress_tick(graph->progress, "Listing roots", roots->rows.count, 0));
	row.kind = graph->runtime->ops->root_kind(graph->runtime, start, &row.identity);
	return pv_vec_push(&roots->rows, row) ? NULL : pv_error_no_memory();
}

/* An empty queue, or a finalizer that something else still keeps, is no root to speak of. */
static struct pv_error *add_start(const struct pv_dominators *dominators,
				  const struct pv_start *start, struct pv_roots *roots)
{
	const struct pv_graph *graph = dominators->graph;
	pv_node node = pv_graph_node(graph, start->target);
	if (node == PV_NO_NODE)
		return NULL;
	/* What a static object retains belongs to the globals, which are listed in their own right.
	 */
	if (pv_bits_has(dominators->tree->statics, node))
		return start->rank == PV_RANK_PROGRAM
			       ? add_row(graph, start, (struct pv_tally){0}, roots)
			       : NULL;
	uint64_t stack;
	if (pv_is_stack_value(graph, start, &stack))
		return add_row(graph, start, (struct pv_tally){0}, roots);
	bool alone;
	struct pv_tally retained = pv_retained_by_start(dominators, start, &alone);
	if (start->rank == PV_RANK_DYING && !retained.objects)
		return NULL;
	return add_row(graph, start, alone ? retained : (struct pv_tally){0}, roots);
}

/* Each counts once, however many of the stack's values lead to it. */
static struct pv_error *add_stacked(const struct pv_dominators *dominators, struct pv_roots *roots)
{
	const struct pv_graph *graph = dominators->graph;
	const struct pv_tree *tree = dominators->tree;
	pv_vec_each(stacked, &dominators->dominance.stacked) {
		const struct pv_start *start = pv_tree_parent(tree, stacked->node) == PV_NO_NODE
						       ? pv_tree_start(tree, stacked->node)
						       : &graph->starts.items[stacked->start];
		struct pv_tally retained = pv_retained_by_node(dominators, stacked->node);
		struct pv_root_row *last = &roots->rows.items[roots->rows.count - 1];
		if (last->start == start)
			add_to(&last->retained, retained);
		else
			PV_TRY(add_row(graph, start, retained, roots));
	}
	return NULL;
}

static int by_root(const void *a, const void *b)
{
	const struct pv_root_row *left = a, *right = b;
	int order = strcmp(left->kind, right->kind);
	order = order ? order : COMPARE(left->identity, right->identity);
	return order ? order : COMPARE((uintptr_t)left->start, (uintptr_t)right->start);
}

/* Makes one row of the parts of each root. */
static void join_parts(struct pv_roots *roots)
{
	size_t kept = 0;
	uint64_t largest = 0;
	qsort(roots->rows.items, roots->rows.count, sizeof(*roots->rows.items), by_root);
	pv_vec_each(part, &roots->rows) {
		struct pv_root_row *row = kept ? &roots->rows.items[kept - 1] : NULL;
		if (!row || row->identity != part->identity || strcmp(row->kind, part->kind) != 0) {
			largest = part->retained.bytes;
			roots->rows.items[kept++] = *part;
			continue;
		}
		if (part->retained.bytes > largest) {
			largest = part->retained.bytes;
			row->start = part->start;
			row->object = part->object;
		}
		add_to(&row->retained, part->retained);
	}
	roots->rows.count = kept;
}

/* The rows are in order of kind. */
static struct pv_error *add_kinds(const struct pv_graph *graph, struct pv_roots *roots)
{
	struct pv_root_kind *kind = NULL;
	struct pv_tally sum = {0};
	pv_vec_each(row, &roots->rows) {
		if (!kind || strcmp(kind->kind, row->kind) != 0) {
			if (!pv_vec_push(&roots->kinds, (struct pv_root_kind){.kind = row->kind}))
				return pv_error_no_memory();
			kind = &roots->kinds.items[roots->kinds.count - 1];
		}
		kind->count++;
		add_to(&kind->retained, row->retained);
		add_to(&sum, row->retained);
	}
	if (sum.bytes > graph->total.bytes)
		return pv_error(
			PV_ERR_CANNOT_TELL,
			"The roots' figures add up to more than the heap, so they are wrong.");
	roots->shared = (struct pv_tally){graph->total.objects - sum.objects,
					  graph->total.bytes - sum.bytes};
	return NULL;
}

static int larger_row_first(const void *a, const void *b)
{
	const struct pv_root_row *left = a, *right = b;
	int order = COMPARE(right->retained.bytes, left->retained.bytes);
	return order ? order : by_root(a, b);
}

static int larger_kind_first(const void *a, const void *b)
{
	const struct pv_root_kind *left = a, *right = b;
	int order = COMPARE(right->retained.bytes, left->retained.bytes);
	return order ? order : strcmp(left->kind, right->kind);
}

struct pv_error *pv_roots_find(struct pv_graph *graph, struct pv_roots *roots)
{
	struct pv_dominators *dominators;
	PV_TRY(pv_graph_dominators(graph, &dominators));
	pv_vec_each(global, &graph->globals)
		PV_TRY(add_row(graph, &global->start,
			       pv_retained_by_object(dominators, global->start.target), roots));
	pv_vec_each(start, &graph->starts)
		PV_TRY(add_start(dominators, start, roots));
	if (!roots->rows.count)
		return NULL;
	PV_TRY(add_stacked(dominators, roots));
	join_parts(roots);
	PV_TRY(add_kinds(graph, roots));
	qsort(roots->rows.items, roots->rows.count, sizeof(*roots->rows.items), larger_row_first);
	qsort(roots->kinds.items, roots->kinds.count, sizeof(*roots->kinds.items),
	      larger_kind_first);
	return NULL;
}

void pv_roots_deinit(struct pv_roots *roots)
{
	pv_vec_deinit(&roots->rows);
	pv_vec_deinit(&roots->kinds);
}
