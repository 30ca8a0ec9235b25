#include "render/heap.h"
#include "render/table.h"

/* Whether the TYPE was a family, such as THUNK, whose members need their own names. */
static bool types_differ(const json_t *document, const json_t *objects)
{
	for (size_t i = 0; i < json_array_size(objects); i++)
		if (!json_equal(json_object_get(json_array_get(objects, i), "type"),
				json_object_get(document, "type")))
			return true;
	return false;
}

static void write_table(const json_t *objects, bool with_types, struct pv_text *out)
{
	struct pv_table table = {.columns = with_types ? "rlrll" : "rlrl", .indent = 2};
	pv_table_headings(&table, (const char *[]){"@", "address", "size",
						   with_types ? "type" : "value", "value"});
	for (size_t i = 0; i < json_array_size(objects); i++) {
		const json_t *object = json_array_get(objects, i);
		pv_text_printf(pv_table_cell(&table), "%zu", i + 1);
		pv_write_key(pv_table_cell(&table), object, "address");
		pv_write_size(pv_table_cell(&table), pv_json_get_count(object, "size"));
		if (with_types)
			pv_write_key(pv_table_cell(&table), object, "type");
		pv_write_key(pv_table_cell(&table), object, "preview");
	}
	pv_table_finish(&table, out);
}

void pv_write_objects(const json_t *document, struct pv_text *out)
{
	const json_t *objects = json_object_get(document, "objects");
	uint64_t total = pv_json_get_count(document, "total");
	pv_write_key(out, document, "type");
	if (!total) {
		pv_text_printf(out, " has no live instance in the heap.\n");
		return;
	}
	pv_text_printf(out, " has ");
	pv_write_counted(out, total, "live instance");
	pv_text_printf(out, ", ");
	pv_write_size(out, pv_json_get_count(document, "bytes"));
	pv_text_printf(out, " in all.\n");
	if (json_array_size(objects))
		write_table(objects, types_differ(document, objects), out);
	if (json_array_size(objects) < total) {
		pv_text_printf(out, "  and ");
		pv_write_count(out, total - json_array_size(objects));
		pv_text_printf(out, " more; --limit N lists more.\n");
	}
}
