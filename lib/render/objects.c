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
	bool with_retained = json_object_get(json_array_get(objects, 0), "retained") != NULL;
	const char *const columns[2][2] = {{"rlrl", "rlrll"}, {"rlrrl", "rlrrll"}};
	struct pv_table table = {.columns = columns[with_retained][with_types], .indent = 2};
	const char *headings[6] = {"@", "address", "size"}, **heading = &headings[3];
	if (with_retained)
		*heading++ = "retained";
	if (with_types)
		*heading++ = "type";
	*heading = "value";
	pv_table_headings(&table, headings);
	for (size_t i = 0; i < json_array_size(objects); i++) {
		const json_t *object = json_array_get(objects, i);
		pv_text_printf(pv_table_cell(&table), "%" PRIu64,
			       pv_json_get_count(object, "index"));
		pv_write_key(pv_table_cell(&table), object, "address");
		pv_write_size(pv_table_cell(&table), pv_json_get_count(object, "size"));
		if (with_retained)
			pv_write_size(pv_table_cell(&table), pv_json_get_count(object, "retained"));
		if (with_types)
			pv_write_key(pv_table_cell(&table), object, "type");
		pv_write_key(pv_table_cell(&table), object, "preview");
	}
	pv_table_finish(&table, out);
}

static void write_summary(const json_t *document, uint64_t total, struct pv_text *out)
{
	const char *holder = pv_json_get_string(document, "retained_by");
	pv_write_key(out, document, "type");
	pv_text_printf(out, " has ");
	if (total)
		pv_write_counted(out, total, "live instance");
	else
		pv_text_printf(out, "no live instance%s", holder ? "" : " in the heap");
	if (holder)
		pv_text_printf(out, " retained by %s", holder);
	if (total) {
		pv_text_printf(out, ", ");
		pv_write_size(out, pv_json_get_count(document, "bytes"));
		pv_text_printf(out, " in all");
	}
	pv_text_printf(out, ".");
	if (total && json_is_integer(json_object_get(document, "seed")))
		pv_text_printf(out, " A random sample (--seed %" PRIu64 "):",
			       pv_json_get_count(document, "seed"));
	pv_text_printf(out, "\n");
}

void pv_write_objects(const json_t *document, struct pv_text *out)
{
	const json_t *objects = json_object_get(document, "objects");
	uint64_t total = pv_json_get_count(document, "total");
	write_summary(document, total, out);
	if (json_array_size(objects))
		write_table(objects, types_differ(document, objects), out);
	if (json_array_size(objects) < total) {
		pv_text_printf(out, "  and ");
		pv_write_count(out, total - json_array_size(objects));
		pv_text_printf(out, " more; --limit N lists more.\n");
	}
}
