#include "render/heap.h"
#include "render/table.h"

static void write_kinds(const json_t *document, struct pv_text *out)
{
	const json_t *kinds = json_object_get(document, "kinds");
	struct pv_table table = {.columns = "rrl", .indent = 2};
	pv_table_headings(&table, (const char *[]){"retained", "roots", "kind"});
	for (size_t i = 0; i < json_array_size(kinds); i++) {
		const json_t *kind = json_array_get(kinds, i);
		pv_write_size(pv_table_cell(&table), pv_json_get_count(kind, "retained"));
		pv_write_count(pv_table_cell(&table), pv_json_get_count(kind, "count"));
		pv_write_key(pv_table_cell(&table), kind, "kind");
	}
	pv_table_finish(&table, out);
}

static void write_largest(const json_t *roots, struct pv_text *out)
{
	struct pv_table table = {.columns = "rll", .indent = 2};
	pv_text_printf(out, "\n");
	pv_table_headings(&table, (const char *[]){"retained", "object", "root"});
	for (size_t i = 0; i < json_array_size(roots); i++) {
		const json_t *root = json_array_get(roots, i);
		pv_write_size(pv_table_cell(&table), pv_json_get_count(root, "retained"));
		pv_write_key(pv_table_cell(&table), root, "address");
		pv_write_root(pv_table_cell(&table), root);
	}
	pv_table_finish(&table, out);
}

void pv_write_roots(const json_t *document, struct pv_text *out)
{
	const json_t *roots = json_object_get(document, "roots");
	uint64_t bytes = pv_json_get_count(document, "bytes");
	uint64_t total = pv_json_get_count(document, "total");
	uint64_t shared = pv_json_get_count(json_object_get(document, "shared"), "bytes");
	pv_write_size(out, bytes);
	pv_text_printf(out, " live, from ");
	pv_write_counted(out, total, "root");
	pv_text_printf(out, ". Of that, ");
	pv_write_size(out, shared);
	pv_text_printf(out, " is shared between roots, so that no one retains it.\n");
	write_kinds(document, out);
	if (json_array_size(roots))
		write_largest(roots, out);
	if (total > json_array_size(roots)) {
		pv_text_printf(out, "  and ");
		pv_write_count(out, total - json_array_size(roots));
		pv_text_printf(out, " more; --limit N lists more.\n");
	}
	if (shared > bytes / 2)
		pv_text_printf(out, "`provenance dominators` shows what the shared objects are.\n");
}
