#include "render/heap.h"
#include "render/table.h"

#define DEFAULT_ROWS 30
#define DEFAULT_DEAD_ROWS 10

static size_t rows_to_show(const json_t *document, const char *key)
{
	size_t rows = json_array_size(json_object_get(document, key));
	return json_is_null(json_object_get(document, "limit")) ? PV_MIN(rows, DEFAULT_ROWS) : rows;
}

/* The name of a thunk or a function has only a part of its place. */
static void add_type(struct pv_table *table, const json_t *row)
{
	const json_t *place = json_object_get(row, "place");
	struct pv_text *cell = pv_table_cell(table);
	bool has_function = pv_json_get_string(place, "function");
	bool has_line = pv_json_get_count(place, "line");
	pv_write_key(cell, row, "type");
	if (has_function && has_line) {
		pv_text_printf(cell, "  in ");
		pv_write_key(cell, place, "function");
	} else if (!has_line && pv_has_telling_module(place)) {
		pv_text_printf(cell, "  in ");
		pv_write_key(cell, place, "module");
	} else if (!has_function && !has_line && pv_json_get_string(place, "symbol")) {
		pv_text_printf(cell, "  (nearest symbol: ");
		pv_write_key(cell, place, "symbol");
		pv_text_printf(cell, ")");
	}
}

static void write_rest(uint64_t bytes, uint64_t count, const char *noun, struct pv_text *out)
{
	if (!count)
		return;
	pv_text_printf(out, "  and ");
	pv_write_size(out, bytes);
	pv_text_printf(out, " in ");
	pv_write_counted(out, count, noun);
	pv_text_printf(out, "; --limit N lists more.\n");
}

static void write_types(const json_t *document, struct pv_text *out)
{
	uint64_t total = pv_json_get_count(document, "bytes"), listed = 0;
	pv_write_size(out, total);
	pv_text_printf(out, " live, in ");
	pv_write_counted(out, pv_json_get_count(document, "objects"), "object");
	pv_text_printf(out, ".\n");

	size_t rows = rows_to_show(document, "types");
	struct pv_table table = {.columns = "rrrl", .indent = 2};
	if (rows)
		pv_table_headings(&table, (const char *[]){"bytes", "share", "objects", "type"});
	for (size_t i = 0; i < rows; i++) {
		const json_t *row = json_array_get(json_object_get(document, "types"), i);
		uint64_t bytes = pv_json_get_count(row, "bytes");
		pv_write_size(pv_table_cell(&table), bytes);
		pv_text_printf(pv_table_cell(&table), "%.1f%%", 100.0 * bytes / PV_MAX(total, 1));
		pv_write_count(pv_table_cell(&table), pv_json_get_count(row, "objects"));
		add_type(&table, row);
		if (json_object_get(row, "constructors"))
			pv_text_printf(&table.text, "  (an object for each character)");
		listed += bytes;
	}
	pv_table_finish(&table, out);
	write_rest(total - listed, pv_json_get_count(document, "type_count") - rows, "other type",
		   out);
}

static void write_dead(const json_t *dead, size_t most, struct pv_text *out)
{
	const json_t *types = json_object_get(dead, "types");
	uint64_t total = pv_json_get_count(dead, "bytes"), listed = 0;
	pv_write_size(out, total);
	pv_text_printf(out, " dead but not yet swept, in ");
	pv_write_counted(out, pv_json_get_count(dead, "objects"), "object");
	pv_text_printf(out, ".\n");
	size_t rows = PV_MIN(json_array_size(types), most);
	struct pv_table table = {.columns = "rrl", .indent = 2};
	if (rows)
		pv_table_headings(&table, (const char *[]){"bytes", "objects", "type"});
	for (size_t i = 0; i < rows; i++) {
		const json_t *row = json_array_get(types, i);
		pv_write_size(pv_table_cell(&table), pv_json_get_count(row, "bytes"));
		pv_write_count(pv_table_cell(&table), pv_json_get_count(row, "objects"));
		add_type(&table, row);
		listed += pv_json_get_count(row, "bytes");
	}
	pv_table_finish(&table, out);
	write_rest(total - listed, json_array_size(types) - rows, "other type", out);
}

static void write_slices(const json_t *slices, struct pv_text *out)
{
	pv_text_printf(out, "Slices hold far more than they use: ");
	pv_write_size(out, pv_json_get_count(slices, "bytes_used"));
	pv_text_printf(out, " used of ");
	pv_write_size(out, pv_json_get_count(slices, "bytes_held"));
	pv_text_printf(out, " held, by ");
	pv_write_counted(out, pv_json_get_count(slices, "objects"), "slice");
	pv_text_printf(out, " of ");
	pv_write_counted(out, pv_json_get_count(slices, "buffers"), "buffer");
	pv_text_printf(out, ".\n  One is at %s. A copy of a slice lets its buffer go.\n",
		       pv_json_get_string(slices, "example"));
}

static void write_change(struct pv_text *out, const json_t *object, const char *key,
			 void (*write)(struct pv_text *out, uint64_t amount))
{
	json_int_t change = json_integer_value(json_object_get(object, key));
	pv_text_printf(out, "%s", change > 0 ? "+" : change < 0 ? "-" : "");
	write(out, (uint64_t)llabs(change));
}

/* "gc:3", "peak (gc:7)" */
static void write_moment_of(const json_t *census, struct pv_text *out)
{
	const json_t *details = json_object_get(census, "moment_details");
	pv_write_key(out, census, "moment");
	if (json_is_integer(json_object_get(details, "live_bytes")))
		pv_text_printf(out, " (gc:%" PRIu64 ")", pv_json_get_count(details, "gc"));
}

static uint64_t event_of(const json_t *census)
{
	return pv_json_get_count(json_object_get(census, "moment_details"), "event");
}

static void write_diff_heading(const json_t *document, const json_t *base, struct pv_text *out)
{
	write_change(out, base, "bytes_change", pv_write_size);
	pv_text_printf(out, " live: from ");
	pv_write_size(out, pv_json_get_count(base, "bytes"));
	pv_text_printf(out, " at ");
	write_moment_of(base, out);
	pv_text_printf(out, " to ");
	pv_write_size(out, pv_json_get_count(document, "bytes"));
	pv_text_printf(out, " at ");
	write_moment_of(document, out);
	pv_text_printf(out, "%s.\n",
		       event_of(base) > event_of(document) ? ", which is earlier" : "");
}

static void write_diff(const json_t *document, const json_t *base, struct pv_text *out)
{
	write_diff_heading(document, base, out);
	uint64_t changed = pv_json_get_count(base, "changed_types");
	size_t rows = PV_MIN(rows_to_show(document, "types"), changed);
	struct pv_table table = {.columns = "rrrl", .indent = 2};
	if (rows)
		pv_table_headings(&table, (const char *[]){"change", "objects", "to", "type"});
	for (size_t i = 0; i < rows; i++) {
		const json_t *row = json_array_get(json_object_get(document, "types"), i);
		write_change(pv_table_cell(&table), row, "bytes_change", pv_write_size);
		write_change(pv_table_cell(&table), row, "objects_change", pv_write_count);
		pv_write_size(pv_table_cell(&table), pv_json_get_count(row, "bytes"));
		add_type(&table, row);
	}
	pv_table_finish(&table, out);
	if (rows < changed) {
		pv_text_printf(out, "  and ");
		pv_write_counted(out, changed - rows, "other type");
		pv_text_printf(out, " changed; --limit N lists more.\n");
	}
}

static void write_duplicates(const json_t *document, struct pv_text *out)
{
	uint64_t total = pv_json_get_count(document, "duplicate_bytes"), listed = 0;
	uint64_t count = pv_json_get_count(document, "duplicate_count");
	if (!count) {
		pv_text_printf(out, "Sharing equal strings would save nothing.\n");
		return;
	}
	pv_text_printf(out, "Sharing equal strings would save ");
	pv_write_size(out, total);
	pv_text_printf(out, " of the ");
	pv_write_size(out, pv_json_get_count(document, "bytes"));
	pv_text_printf(out, " live.\n");
	size_t rows = rows_to_show(document, "duplicates");
	struct pv_table table = {.columns = "rrlll", .indent = 2};
	if (rows)
		pv_table_headings(&table,
				  (const char *[]){"saving", "copies", "example", "type", "value"});
	for (size_t i = 0; i < rows; i++) {
		const json_t *group = json_array_get(json_object_get(document, "duplicates"), i);
		pv_write_size(pv_table_cell(&table), pv_json_get_count(group, "bytes"));
		pv_write_count(pv_table_cell(&table), pv_json_get_count(group, "count"));
		pv_write_key(pv_table_cell(&table), group, "example");
		pv_write_key(pv_table_cell(&table), group, "type");
		pv_write_key(pv_table_cell(&table), group, "preview");
		listed += pv_json_get_count(group, "bytes");
	}
	pv_table_finish(&table, out);
	write_rest(total - listed, count - rows, "other group", out);
}

void pv_write_census(const json_t *document, struct pv_text *out)
{
	const json_t *base = json_object_get(document, "diff");
	bool duplicates = json_object_get(document, "duplicates");
	if (base)
		write_diff(document, base, out);
	if (duplicates)
		write_duplicates(document, out);
	if (!base && !duplicates)
		write_types(document, out);
	if (!base && !duplicates && pv_json_get_count(json_object_get(document, "dead"), "objects"))
		write_dead(json_object_get(document, "dead"),
			   json_is_null(json_object_get(document, "limit"))
				   ? DEFAULT_DEAD_ROWS
				   : pv_json_get_count(document, "limit"),
			   out);
	if (json_is_object(json_object_get(document, "slices")))
		write_slices(json_object_get(document, "slices"), out);
}
