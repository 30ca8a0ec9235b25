#include <string.h>

#include "render/heap.h"
#include "render/table.h"

static void add_field(struct pv_table *table, const json_t *field, const json_t *own_place)
{
	const char *kind = pv_json_get_string(field, "kind");
	const json_t *place = json_object_get(field, "place");
	bool is_word = strcmp(kind, "word") == 0;
	struct pv_text *name = pv_table_cell(table);
	pv_write_key(name, field, "name");
	if (!is_word && strcmp(kind, "strong") != 0)
		pv_text_printf(name, " (%s)", kind);
	pv_write_key(pv_table_cell(table), field, is_word ? "value" : "address");
	const char *type = is_word ? "unboxed" : pv_json_get_string(field, "type");
	pv_write_safe(pv_table_cell(table), type ? type : "not an object");
	struct pv_text *value = pv_table_cell(table);
	if (type)
		pv_write_key(value, field, "preview");
	if (json_is_object(place) && !json_equal(place, own_place)) {
		pv_text_printf(value, "  in ");
		pv_write_place(value, place);
	}
}

static void write_heading(const json_t *document, struct pv_text *out)
{
	const json_t *place = json_object_get(document, "place");
	pv_write_object(out, document);
	pv_text_printf(out, " = ");
	pv_write_key(out, document, "preview");
	pv_text_printf(out, "\n  ");
	pv_write_size(out, pv_json_get_count(document, "size"));
	pv_text_printf(out, ", %s, %s", pv_json_get_string(document, "closure_type"),
		       pv_json_get_string(document, "storage"));
	if (json_is_integer(json_object_get(document, "generation")))
		pv_text_printf(out, ", generation %" PRIu64,
			       pv_json_get_count(document, "generation"));
	if (pv_json_get_string(document, "indirectee"))
		pv_text_printf(out, "\n  It has been evaluated, and now stands for %s",
			       pv_json_get_string(document, "indirectee"));
	if (json_is_object(place)) {
		pv_text_printf(out, "\n  Its code is in ");
		pv_write_place(out, place);
	}
	pv_text_printf(out, "\n");
}

void pv_write_inspect(const json_t *document, struct pv_text *out)
{
	const json_t *fields = json_object_get(document, "fields");
	write_heading(document, out);
	struct pv_table table = {.columns = "llll", .indent = 2};
	for (size_t i = 0; i < json_array_size(fields); i++)
		add_field(&table, json_array_get(fields, i), json_object_get(document, "place"));
	pv_table_finish(&table, out);
	uint64_t unlisted = pv_json_get_count(document, "field_count") - json_array_size(fields);
	if (unlisted) {
		pv_text_printf(out, "  and ");
		pv_write_counted(out, unlisted, "other field");
		pv_text_printf(out, "; --limit N lists more.\n");
	}
}
