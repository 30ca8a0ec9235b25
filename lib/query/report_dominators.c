/*
 * The report's dominator tree. A heap has too many objects to give each a row, so the objects of
 * one type under one row share a row, unless they are large. The inner cells of a list or a tree
 * belong to the row above them. Every row's figures are exact.
 */
#include <string.h>
#include <xxhash.h>

#include "analysis/walk.h"
#include "base/large.h"
#include "query/heap.h"
#include "query/report.h"

#define MOST_LISTED 1500
/* Past either of these, what would have had a row counts as not listed under the row above. */
#define MOST_ROWS 200000
#define MOST_DEPTH 48
/* An object with this fraction of the heap has a row to itself. */
#define OWN_ROW_SHARE 50
#define PREVIEW_WIDTH 80
#define ACTIVITY "Grouping objects"
#define NO_TYPE UINT32_MAX
#define UNLISTED 0x80000000U /* with a row's number: somewhere below that row */

struct row {
	struct row *parent;
	uint32_t number, depth; /* row 0 is the whole heap */
	size_t index;		/* in the list */
	uint64_t count;		/* of members, none of which dominates another */
	struct pv_tally retained;
	uint64_t below_bytes; /* retained by whatever is neither a member nor an inner cell */
	pv_node largest;
};

struct grouper {
	const struct pv_dominators *dominators;
	struct pv_batch *batch;
	uint32_t *slots; /* by node: its type, until that gives way to the number of its row */
	PV_VEC(uint64_t)
	name_keys; /* by type, since several may share a name; 0 if not yet known */
	PV_VEC(struct row *) rows;
	struct pv_map by_key;
};

static struct pv_error *read_types(struct grouper *grouper)
{
	const struct pv_graph *graph = grouper->dominators->graph;
	struct pv_runtime *runtime = graph->runtime;
	struct pv_batch *batch = grouper->batch;
	for (pv_node node = 0; node < graph->live.count;) {
		PV_TRY(pv_progress_tick(graph->progress, ACTIVITY, node, graph->live.count));
		batch->count = PV_MIN(graph->live.count - node, PV_BATCH_OBJECTS);
		pv_marks_select(&graph->live, node, batch->count, batch->addresses);
		PV_TRY(runtime->ops->outline(runtime, batch));
		for (size_t i = 0; i < batch->count; i++, node++) {
			struct pv_object object = {.type = batch->outlines[i].type};
			struct pv_error *error =
				batch->outlines[i].size
					? NULL
					: runtime->ops->object_at(runtime, batch->addresses[i],
								  &object);
			grouper->slots[node] = error ? NO_TYPE : (uint32_t)object.type;
			PV_TRY(pv_forgive_damage(error));
		}
	}
	return NULL;
}

/* 0 if memory ran out. */
static uint64_t name_key(struct grouper *grouper, uint32_t type)
{
	struct pv_runtime *runtime = grouper->dominators->graph->runtime;
	while (grouper->name_keys.count <= type)
		if (!pv_vec_push(&grouper->name_keys, 0))
			return 0;
	if (!grouper->name_keys.items[type]) {
		const char *name = runtime->ops->type_name(runtime, type);
		grouper->name_keys.items[type] = XXH3_64bits(name, strlen(name)) | 1;
	}
	return grouper->name_keys.items[type];
}

static struct row *add_row(struct grouper *grouper, struct row *parent, pv_node node)
{
	struct row *row = malloc(sizeof(*row));
	if (!row || !pv_vec_push(&grouper->rows, row)) {
		free(row);
		return NULL;
	}
	*row = (struct row){.parent = parent,
			    .number = (uint32_t)grouper->rows.count - 1,
			    .depth = parent ? parent->depth + 1 : 0,
			    .largest = node};
	return row;
}

/* Makes the node a member of a row under `parent`. False if memory ran out. */
static bool join(struct grouper *grouper, struct row *parent, pv_node node)
{
	const struct pv_dominators *dominators = grouper->dominators;
	uint64_t bytes = dominators->bytes[node], name = name_key(grouper, grouper->slots[node]);
	uint64_t key = name + parent->number * UINT64_C(0x9e3779b97f4a7c16);
	bool is_large = bytes > dominators->graph->total.bytes / OWN_ROW_SHARE;
	struct row *row = is_large ? NULL : pv_map_get(&grouper->by_key, key);
	parent->below_bytes += bytes;
	if (!row &&
	    (parent->depth >= MOST_DEPTH || (!is_large && grouper->rows.count >= MOST_ROWS))) {
		grouper->slots[node] = parent->number | UNLISTED;
		return true;
	}
	if (!row) {
		row = name ? add_row(grouper, parent, node) : NULL;
		if (!row || (!is_large && !pv_map_put(&grouper->by_key, key, row)))
			return false;
	}
	row->count++;
	row->retained.bytes += bytes;
	row->retained.objects += dominators->objects[node];
	row->largest = bytes > dominators->bytes[row->largest] ? node : row->largest;
	grouper->slots[node] = row->number;
	return true;
}

/* The tree's order has each dominator before what it dominates. */
static struct pv_error *group(struct grouper *grouper)
{
	const struct pv_dominators *dominators = grouper->dominators;
	const struct pv_tree *tree = dominators->tree;
	if (!add_row(grouper, NULL, PV_NO_NODE))
		return pv_error_no_memory();
	for (uint32_t i = 0; i < tree->count; i++) {
		pv_node node = tree->order[i], above = dominators->dominance.parents[node];
		uint32_t slot = above == PV_NO_NODE ? 0 : grouper->slots[above];
		if (i % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(dominators->graph->progress, ACTIVITY, i,
						tree->count));
		bool is_inner = slot && pv_bits_has(dominators->repeats, node);
		if (slot & UNLISTED || is_inner || pv_bits_has(tree->statics, node) ||
		    grouper->slots[node] == NO_TYPE || !dominators->bytes[node])
			grouper->slots[node] = slot;
		else if (!join(grouper, grouper->rows.items[slot], node))
			return pv_error_no_memory();
	}
	return NULL;
}

/* A row retains no more than its parent, and was made after it, so it also comes after it here. */
static int largest_first(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;
	if (a->retained.bytes != b->retained.bytes)
		return a->retained.bytes < b->retained.bytes ? 1 : -1;
	return a->number < b->number ? -1 : 1;
}

static struct pv_error *add_example(const struct pv_report *report,
				    const struct pv_dominators *dominators, const struct row *row,
				    json_t *made)
{
	struct pv_runtime *runtime = dominators->graph->runtime;
	struct pv_object object;
	struct pv_text preview = {0};
	PV_TRY(runtime->ops->object_at(runtime, pv_graph_address(dominators->graph, row->largest),
				       &object));
	bool has_preview =
		report->has_values &&
		pv_succeeded(runtime->ops->preview(runtime, &object, PREVIEW_WIDTH, &preview));
	json_t *root = row->count == 1 ? pv_query_root_of(dominators, row->largest) : json_null();
	struct pv_error *error = pv_json_add(
		made, json_pack("{so so so so}", "type",
				pv_report_string(runtime->ops->type_name(runtime, object.type)),
				"address", pv_json_address(object.address), "preview",
				pv_report_string(has_preview ? preview.data : NULL), "root",
				pv_report_root(report, root)));
	json_decref(root);
	pv_text_deinit(&preview);
	return error;
}

static struct pv_error *list_rows(struct pv_report *report, struct grouper *grouper, json_t *part)
{
	struct row **rows = grouper->rows.items + 1;
	size_t count = grouper->rows.count - 1, listed = PV_MIN(count, MOST_LISTED);
	if (grouper->rows.items[0]->below_bytes != grouper->dominators->graph->total.bytes)
		pv_session_partial(report->session,
				   "The dominator tree does not add up to the live heap.");
	qsort(rows, count, sizeof(void *), largest_first);
	PV_TRY(pv_json_add(part, json_pack("{s[]}", "rows")));
	for (size_t i = 0; i < listed; i++) {
		struct row *row = rows[i];
		row->index = i;
		json_t *made = json_pack("{so so so so so}", "parent",
					 row->parent->number ? pv_json_count(row->parent->index)
							     : json_null(),
					 "count", pv_json_count(row->count), "bytes",
					 pv_json_count(row->retained.bytes), "objects",
					 pv_json_count(row->retained.objects), "below_bytes",
					 pv_json_count(row->below_bytes));
		PV_TRY(pv_json_append(json_object_get(part, "rows"), made));
		PV_TRY(pv_progress_tick(grouper->dominators->graph->progress, ACTIVITY, 0, 0));
		PV_TRY(add_example(report, grouper->dominators, row, made));
	}
	return pv_report_omit(report, count - listed, "small row",
			      "the dominator tree gives their bytes as not listed");
}

struct pv_error *pv_report_dominators(struct pv_report *report, json_t *part)
{
	struct pv_graph *graph;
	struct pv_dominators *dominators;
	PV_TRY(pv_report_graph(report, &graph));
	PV_TRY(pv_graph_dominators(graph, &dominators));
	struct grouper grouper = {
		.dominators = dominators,
		.batch = malloc(sizeof(*grouper.batch)),
		.slots = pv_alloc_large(dominators->tree->count, sizeof(uint32_t))};
	struct pv_error *error =
		grouper.batch && grouper.slots ? read_types(&grouper) : pv_error_no_memory();
	if (!error)
		error = group(&grouper);
	if (!error)
		error = list_rows(report, &grouper, part);
	pv_vec_each(row, &grouper.rows)
		free(*row);
	pv_vec_deinit(&grouper.rows);
	pv_vec_deinit(&grouper.name_keys);
	pv_map_deinit(&grouper.by_key, NULL);
	free(grouper.slots);
	free(grouper.batch);
	return error;
}
