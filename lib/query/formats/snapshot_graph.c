#include "query/formats/snapshot_graph.h"

#include <string.h>

#include "analysis/bits.h"
#include "analysis/walk.h"
#include "query/formats/labels.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static size_t root_count(const struct pv_graph *graph)
{
	return graph->starts.count + graph->globals.count;
}

static const struct pv_start *root_at(const struct pv_graph *graph, size_t index)
{
	return index < graph->starts.count
		       ? &graph->starts.items[index]
		       : &graph->globals.items[index - graph->starts.count].start;
}

/* NULL if it holds nothing. */
static const char *kind_of(const struct pv_graph *graph, const struct pv_start *start)
{
	uint64_t identity;
	return pv_marks_has(&graph->live, start->target)
		       ? graph->runtime->ops->root_kind(graph->runtime, start, &identity)
		       : NULL;
}

static bool count_root(struct pv_snapshot_graph *snapshot, const char *kind)
{
	pv_vec_each(group, &snapshot->groups) {
		if (!strcmp(group->kind, kind)) {
			group->count++;
			return true;
		}
	}
	return pv_vec_push(&snapshot->groups, (struct pv_root_group){kind, 1});
}

struct search {
	struct pv_edge_visitor visitor;
	pv_addr target;
	bool found;
};

static void try_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct search *search = (struct search *)visitor;
	search->found |= edge->target == search->target &&
			 (edge->kind == PV_EDGE_STRONG || edge->kind == PV_EDGE_CONSERVATIVE);
}

static struct pv_error *continues(struct pv_runtime *runtime, const struct pv_start *before,
				  const struct pv_start *start, bool *does)
{
	struct search search = {{try_edge}, start->target, false};
	struct pv_object object;
	if (before && before->detail && before->detail == start->detail &&
	    before->sort == start->sort)
		PV_TRY(pv_forgive_damage(
			runtime->ops->scan(runtime, before->target, &object, &search.visitor)));
	*does = search.found;
	return NULL;
}

/* What `pv_start_counts` goes by, without the memory that the dominators take. */
static struct pv_error *sort_starts(struct pv_snapshot_graph *snapshot)
{
	const struct pv_graph *graph = snapshot->graph;
	const struct pv_start *last[PV_RANK_DYING + 1] = {0};
	for (size_t i = 0; i < graph->starts.count; i++) {
		const struct pv_start *start = &graph->starts.items[i];
		bool is_piece;
		if (!pv_bits_has(graph->firsts, i))
			continue;
		PV_TRY(continues(graph->runtime, last[start->rank], start, &is_piece));
		last[start->rank] = start;
		if ((is_piece && !pv_map_put(&snapshot->pieces, start->target, snapshot)) ||
		    (start->rank == PV_RANK_DYING &&
		     !pv_map_put(&snapshot->dying, start->target, snapshot)))
			return pv_error_no_memory();
	}
	return NULL;
}

static bool counts(const struct pv_snapshot_graph *snapshot, const struct pv_start *start)
{
	return !pv_map_get(&snapshot->pieces, start->target) &&
	       (start->rank != PV_RANK_DYING || pv_map_get(&snapshot->dying, start->target));
}

static int by_keeper(const void *left, const void *right)
{
	const struct pv_keyed *a = left, *b = right;
	return a->keeper != b->keeper ? COMPARE(a->keeper, b->keeper)
				      : COMPARE(a->target, b->target);
}

struct pv_error *pv_snapshot_graph_init(struct pv_snapshot_graph *snapshot)
{
	struct pv_graph *graph = snapshot->graph;
	bool fits = true;
	for (size_t i = 0; fits && i < root_count(graph); i++) {
		const char *kind = kind_of(graph, root_at(graph, i));
		fits = !kind || count_root(snapshot, kind);
	}
	if (fits && graph->statics.count)
		fits = pv_vec_push(&snapshot->groups,
				   (struct pv_root_group){NULL, graph->statics.count});
	pv_vec_each(edge, &graph->keyed)
		fits = fits && pv_vec_push(&snapshot->keyed, *edge);
	if (!fits)
		return pv_error_no_memory();
	if (snapshot->keyed.count)
		qsort(snapshot->keyed.items, snapshot->keyed.count, sizeof(struct pv_keyed),
		      by_keeper);
	return sort_starts(snapshot);
}

void pv_snapshot_graph_deinit(struct pv_snapshot_graph *snapshot)
{
	pv_vec_deinit(&snapshot->groups);
	pv_vec_deinit(&snapshot->keyed);
	pv_map_deinit(&snapshot->pieces, NULL);
	pv_map_deinit(&snapshot->dying, NULL);
}

static struct pv_error *show_root(const struct pv_snapshot_graph *snapshot, size_t index,
				  struct pv_link_visitor *visitor)
{
	const struct pv_graph *graph = snapshot->graph;
	const struct pv_start *start = root_at(graph, index);
	struct pv_text name = {0};
	pv_label_root(&name, graph->runtime, start);
	struct pv_link link = {.target = pv_graph_node(graph, start->target),
			       .is_weak = index < graph->starts.count && !counts(snapshot, start),
			       .is_conservative = start->rank == PV_RANK_CONSERVATIVE,
			       .name = name.data};
	struct pv_error *error =
		name.failed ? pv_error_no_memory() : visitor->visit(visitor, &link);
	pv_text_deinit(&name);
	return error;
}

struct pv_error *pv_snapshot_roots(const struct pv_snapshot_graph *snapshot,
				   const struct pv_root_group *group,
				   struct pv_link_visitor *visitor)
{
	const struct pv_graph *graph = snapshot->graph;
	for (size_t i = 0; !group->kind && i < graph->statics.count; i++)
		PV_TRY(visitor->visit(
			visitor,
			&(struct pv_link){.target = pv_graph_node(graph, graph->statics.items[i]),
					  .name = "static"}));
	for (size_t i = 0; group->kind && i < root_count(graph); i++) {
		const char *kind = kind_of(graph, root_at(graph, i));
		if (i % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Writing roots", i,
						root_count(graph)));
		if (kind && !strcmp(kind, group->kind))
			PV_TRY(show_root(snapshot, i, visitor));
	}
	return NULL;
}

struct reading {
	struct pv_edge_visitor visitor;
	const struct pv_graph *graph;
	uint64_t count;
	struct pv_edge first[PV_NAMED_LINKS];
	struct pv_link_visitor *rest; /* sees those after them, unless it is NULL */
	struct pv_error *error;
};

/* It is the key that keeps the target of a keyed edge, so that has a link of its own. */
static struct pv_link link_of(const struct pv_graph *graph, const struct pv_edge *edge,
			      const char *name)
{
	return (struct pv_link){.target = pv_graph_node(graph, edge->target),
				.is_weak =
					edge->kind == PV_EDGE_WEAK || edge->kind == PV_EDGE_KEYED,
				.is_conservative = edge->kind == PV_EDGE_CONSERVATIVE,
				.name = name ? name : "(unnamed field)"};
}

static void note_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct reading *reading = (struct reading *)visitor;
	if (!pv_marks_has(&reading->graph->live, edge->target))
		return;
	if (reading->count < PV_NAMED_LINKS) {
		reading->first[reading->count] = *edge;
	} else if (reading->rest && !reading->error) {
		struct pv_link link = link_of(reading->graph, edge, "(later field)");
		reading->error = reading->rest->visit(reading->rest, &link);
	}
	reading->count++;
}

static struct pv_error *scan(struct reading *reading, pv_addr address, struct pv_object *object)
{
	struct pv_runtime *runtime = reading->graph->runtime;
	reading->count = 0;
	struct pv_error *error = runtime->ops->scan(runtime, address, object, &reading->visitor);
	/* As in the graph's own walk, one whose fields are damaged still counts. */
	if (error && error->code != PV_ERR_BAD_HEAP)
		*object = (struct pv_object){0};
	if (!reading->error)
		return pv_forgive_damage(error);
	pv_error_free(error);
	return reading->error;
}

/* A runtime may not be asked anything in the middle of a scan, so the first links wait. */
static struct pv_error *show_fields(struct reading *reading, pv_addr address,
				    struct pv_object *object, struct pv_link_visitor *visitor)
{
	struct pv_runtime *runtime = reading->graph->runtime;
	for (size_t i = 0; i < PV_MIN(reading->count, PV_NAMED_LINKS); i++) {
		const struct pv_edge *edge = &reading->first[i];
		struct pv_place place;
		struct pv_link link = link_of(
			reading->graph, edge,
			object->address ? runtime->ops->name_field(runtime, object, edge, &place)
					: NULL);
		PV_TRY(visitor->visit(visitor, &link));
	}
	reading->rest = visitor;
	return reading->count > PV_NAMED_LINKS ? scan(reading, address, object) : NULL;
}

static size_t first_kept_by(const struct pv_snapshot_graph *snapshot, pv_addr keeper)
{
	size_t low = 0, high = snapshot->keyed.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (snapshot->keyed.items[middle].keeper < keeper)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct pv_error *pv_snapshot_object(const struct pv_snapshot_graph *snapshot, pv_addr address,
				    struct pv_object *object, uint64_t *count,
				    struct pv_link_visitor *visitor)
{
	/* No initializer, which would clear the edges for every object. */
	struct reading reading;
	reading.visitor.visit = note_edge;
	reading.graph = snapshot->graph;
	reading.rest = NULL;
	reading.error = NULL;
	PV_TRY(scan(&reading, address, object));
	if (visitor)
		PV_TRY(show_fields(&reading, address, object, visitor));
	*count = reading.count;
	for (size_t i = first_kept_by(snapshot, address);
	     i < snapshot->keyed.count && snapshot->keyed.items[i].keeper == address; i++) {
		struct pv_link link = {
			.target = pv_graph_node(snapshot->graph, snapshot->keyed.items[i].target),
			.name = "(kept while this lives)"};
		++*count;
		if (visitor)
			PV_TRY(visitor->visit(visitor, &link));
	}
	return NULL;
}
