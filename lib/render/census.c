#include "render/heap.h"
#include "render/table.h"

#define DEFAULT_ROWS 30

static void add_row(struct pv_table *table, const json_t *row, uint64_t total_bytes)
{
	uint64_t bytes = pv_json_get_count(row, "bytes");
	pv_write_size(pv_table_cell(table), bytes);
	pv_text_printf(pv_table_cell(table), "%.1f%%", 100.0 * bytes / PV_MAX(total_bytes, 1));
	pv_write_count(pv_table_cell(table), pv_json_get_count(row, "objects"));
	pv_write_key(pv_table_cell(table), row, "type");
}

void pv_write_census(const json_t *document, struct pv_text *out)
{
	const json_t *types = json_object_get(document, "types");
	uint64_t bytes = pv_json_get_count(document, "bytes"), listed_bytes = 0;
	uint64_t type_count = pv_json_get_count(document, "type_count");
	pv_write_size(out, bytes);
	pv_text_printf(out, " live, in ");
	pv_write_counted(out, pv_json_get_count(document, "objects"), "object");
	pv_text_printf(out, ".\n");

	size_t rows = json_array_size(types);
	if (json_is_null(json_object_get(document, "limit")))
		rows = PV_MIN(rows, DEFAULT_ROWS);
	struct pv_table table = {.columns = "rrrl", .indent = 2};
	if (rows)
		pv_table_headings(&table, (const char *[]){"bytes", "share", "objects", "type"});
	for (size_t i = 0; i < rows; i++) {
		add_row(&table, json_array_get(types, i), bytes);
		listed_bytes += pv_json_get_count(json_array_get(types, i), "bytes");
	}
	pv_table_finish(&table, out);
	if (rows == type_count)
		return;
	pv_text_printf(out, "  and ");
	pv_write_size(out, bytes - listed_bytes);
	pv_text_printf(out, " in ");
	pv_write_counted(out, type_count - rows, "other type");
	pv_text_printf(out, "; --limit N lists more.\n");
}
