#include <string.h>

#include "base/vec.h"
#include "render/heap.h"
#include "render/table.h"

#define MAX_INDENT 12
#define NONE SIZE_MAX

static void write_retained(struct pv_text *out, const json_t *object)
{
	pv_write_size(out, pv_json_get_count(object, "retained"));
	pv_text_printf(out, " in ");
	pv_write_counted(out, pv_json_get_count(object, "retained_objects"), "object");
}

static void write_row(struct pv_table *table, const json_t *row, size_t depth, uint64_t whole)
{
	uint64_t retained = pv_json_get_count(row, "retained");
	pv_write_size(pv_table_cell(table), retained);
	pv_text_printf(pv_table_cell(table), "%.1f%%",
		       100.0 * (double)retained / (double)PV_MAX(whole, 1));
	pv_write_count(pv_table_cell(table), pv_json_get_count(row, "retained_objects"));
	struct pv_text *out = pv_table_cell(table);
	pv_text_printf(out, "%*s", 2 * (int)PV_MIN(depth, MAX_INDENT), "");
	pv_write_object(out, row);
	if (json_is_object(json_object_get(row, "root"))) {
		pv_text_printf(out, ", held by ");
		pv_write_root(out, json_object_get(row, "root"));
	} else if (!pv_json_get_string(row, "under")) {
		pv_text_printf(out, ", shared by several roots");
	}
}

/* A row's place in the tree, as indexes of rows. */
struct relatives {
	size_t parent, first_child, next;
};

/* Gives the first row at the top. A row's parent is larger, so it is listed earlier. */
static size_t relate(const json_t *rows, json_t *indexes, struct relatives *relatives)
{
	size_t top = NONE, count = json_array_size(rows);
	for (size_t i = 0; i < count; i++) {
		const json_t *row = json_array_get(rows, i);
		const char *under = pv_json_get_string(row, "under");
		const json_t *parent = under ? json_object_get(indexes, under) : NULL;
		relatives[i] = (struct relatives){
			parent ? (size_t)json_integer_value(parent) : NONE, NONE, NONE};
		json_object_set_new(indexes, pv_json_get_string(row, "address"), pv_json_count(i));
	}
	for (size_t i = count; i-- > 0;) {
		size_t parent = relatives[i].parent;
		size_t *first = parent == NONE ? &top : &relatives[parent].first_child;
		relatives[i].next = *first;
		*first = i;
	}
	return top;
}

static void write_tree(const json_t *rows, uint64_t whole, struct pv_text *out)
{
	struct pv_table table = {.columns = "rrrl", .indent = 2};
	struct relatives *relatives = calloc(json_array_size(rows) + 1, sizeof(*relatives));
	json_t *indexes = json_object();
	out->failed |= !relatives || !indexes;
	pv_table_headings(&table, (const char *[]){"retained", "share", "objects", "object"});
	size_t at = relatives && indexes ? relate(rows, indexes, relatives) : NONE;
	for (size_t depth = 0; at != NONE;) {
		write_row(&table, json_array_get(rows, at), depth, whole);
		if (relatives[at].first_child != NONE) {
			at = relatives[at].first_child;
			depth++;
			continue;
		}
		for (; relatives[at].next == NONE && relatives[at].parent != NONE; depth--)
			at = relatives[at].parent;
		at = relatives[at].next;
	}
	pv_table_finish(&table, out);
	json_decref(indexes);
	free(relatives);
}

static void write_relative(const char *phrase, const json_t *relative, struct pv_text *out)
{
	if (!json_is_object(relative))
		return;
	pv_text_printf(out, "%s ", phrase);
	pv_write_object(out, relative);
	pv_text_printf(out, ", which retains ");
	write_retained(out, relative);
	pv_text_printf(out, ".\n");
}

static void write_holder(const json_t *document, struct pv_text *out)
{
	const json_t *root = json_object_get(document, "root");
	if (json_is_object(json_object_get(document, "dominated_by"))) {
		write_relative("It is dominated by", json_object_get(document, "dominated_by"),
			       out);
		write_relative("Both are within", json_object_get(document, "within"), out);
	} else if (json_is_object(root)) {
		pv_text_printf(out, "No heap object dominates it. Its root: ");
		pv_write_root(out, root);
		pv_text_printf(out, ".\n");
	} else if (strcmp(pv_json_get_string(document, "storage"), "static") == 0) {
		pv_text_printf(out, "It is static, so nothing dominates it.\n");
	} else {
		pv_text_printf(out, "No object dominates it: several roots share it.\n");
	}
}

static void write_one(const json_t *document, const json_t *rows, struct pv_text *out)
{
	pv_write_object(out, document);
	if (!json_is_true(json_object_get(document, "reachable"))) {
		pv_text_printf(out, " retains nothing, as no root was found to reach it.\n");
		return;
	}
	pv_text_printf(out, " retains ");
	write_retained(out, document);
	pv_text_printf(out, ".\n");
	write_holder(document, out);
	uint64_t total = pv_json_get_count(document, "total");
	if (!total)
		return;
	pv_text_printf(out, "It directly dominates ");
	pv_write_counted(out, total, "object");
	pv_text_printf(out, json_array_size(rows) ? ":\n" : ".\n");
	if (json_array_size(rows))
		write_tree(rows, pv_json_get_count(document, "retained"), out);
	if (json_array_size(rows) < total) {
		pv_text_printf(out, "  and ");
		pv_write_count(out, total - json_array_size(rows));
		pv_text_printf(out, " more; --limit N lists more.\n");
	}
}

void pv_write_dominators(const json_t *document, struct pv_text *out)
{
	const json_t *rows = json_object_get(document, "dominators");
	if (json_object_get(document, "address")) {
		write_one(document, rows, out);
		return;
	}
	pv_text_printf(out, "Of the ");
	pv_write_size(out, pv_json_get_count(document, "live_bytes"));
	pv_text_printf(
		out,
		" that is live, these hold the most. Each includes those indented under it.\n");
	write_tree(rows, pv_json_get_count(document, "live_bytes"), out);
}
