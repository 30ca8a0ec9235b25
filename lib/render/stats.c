#include "render/stats.h"

#include <string.h>

#include "render/table.h"

struct term {
	const char *key, *meaning;
	int64_t bytes;
};

static const struct term parts[] = {
	{.key = "live", .meaning = "reachable from the roots"},
	{.key = "garbage", .meaning = "unreachable, and not yet collected"},
	{.key = "slop", .meaning = "the unused ends of blocks"},
	{.key = "nursery", .meaning = "the allocation area, apart from what is live in it"},
	{.key = "pinned", .meaning = "dead space in pinned blocks that something live holds"},
	{.key = "compact", .meaning = "dead or unused space in live compact regions"},
	{.key = "free", .meaning = "free blocks, not yet returned to the system"},
	{.key = "collector", .meaning = "the collector's own blocks, or its room to copy into"},
	{.key = "descriptors", .meaning = "the table of blocks"},
	{.key = "unaccounted", .meaning = "blocks that could not be read"},
};

static const struct term differences[] = {
	{.key = "garbage", .meaning = "that it kept, but that is unreachable now"},
	{.key = "pinned", .meaning = "dead or padding in pinned blocks"},
	{.key = "padding", .meaning = "around large objects"},
	{.key = "compact", .meaning = "dead or unused in compact regions"},
	{.key = "reserve", .meaning = "room to copy into, as all that moves is counted twice"},
	{.key = "stack", .meaning = "the running stack"},
	{.key = "links", .meaning = "the collector's links between its copies"},
	{.key = "requested", .meaning = "for the large object that it was to make room for"},
	{.key = "open_pinned", .meaning = "live in pinned blocks that are still being filled"},
	{.key = "new", .meaning = "live, and allocated since"},
	{.key = "external", .meaning = "live, and outside the heap"},
	{.key = "unaccounted", .meaning = "unaccounted for"},
};

const char *pv_stats_part_meaning(const char *key)
{
	for (size_t i = 0; i < PV_COUNT(parts); i++)
		if (!strcmp(parts[i].key, key))
			return parts[i].meaning;
	return NULL;
}

static uint64_t magnitude(int64_t bytes)
{
	return bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes;
}

static int largest_first(const void *left, const void *right)
{
	const struct term *a = left, *b = right;
	if (a->bytes == b->bytes)
		return strcmp(a->key, b->key);
	return a->bytes < b->bytes ? 1 : -1;
}

static void write_headline(const json_t *document, const struct term *largest, struct pv_text *out)
{
	pv_text_printf(out, "The heap takes ");
	pv_write_size(out, pv_json_get_count(document, "heap_bytes"));
	pv_text_printf(out, ", of which ");
	uint64_t external = pv_json_get_count(document, "external_bytes");
	pv_write_size(out, pv_json_get_count(document, "live_bytes") - external);
	pv_text_printf(out, " is live.");
	if (external) {
		pv_text_printf(out, " Live objects own another ");
		pv_write_size(out, external);
		pv_text_printf(out, " outside it.");
	}
	if (strcmp(largest->key, "live") != 0)
		pv_text_printf(out, " The largest part is %s.", largest->meaning);
	pv_text_printf(out, "\n");
}

static void write_parts(const json_t *document, struct pv_text *out)
{
	const json_t *memory = json_object_get(document, "memory");
	uint64_t heap = PV_MAX(pv_json_get_count(document, "heap_bytes"), 1);
	struct term sorted[PV_COUNT(parts)];
	for (size_t i = 0; i < PV_COUNT(parts); i++) {
		sorted[i] = parts[i];
		sorted[i].bytes = json_integer_value(json_object_get(memory, parts[i].key));
	}
	qsort(sorted, PV_COUNT(sorted), sizeof(*sorted), largest_first);
	write_headline(document, sorted, out);
	struct pv_table table = {.columns = "rrll", .indent = 2};
	for (size_t i = 0; i < PV_COUNT(sorted) && sorted[i].bytes > 0; i++) {
		pv_write_size(pv_table_cell(&table), sorted[i].bytes);
		pv_text_printf(pv_table_cell(&table), "%.1f%%", 100.0 * sorted[i].bytes / heap);
		pv_text_printf(pv_table_cell(&table), "%s", sorted[i].key);
		pv_text_printf(pv_table_cell(&table), "%s", sorted[i].meaning);
	}
	pv_table_finish(&table, out);
}

static void write_notes(const json_t *document, struct pv_text *out)
{
	const json_t *pinned = json_object_get(document, "pinned");
	uint64_t wasted = pv_json_get_count(json_object_get(document, "memory"), "pinned");
	pv_text_printf(out, "Of the live bytes, ");
	pv_write_size(out, pv_json_get_count(document, "movable_bytes"));
	pv_text_printf(out, " can be moved and ");
	pv_write_size(out, pv_json_get_count(document, "unmovable_bytes"));
	pv_text_printf(out, " cannot.\n");
	if (wasted > pv_json_get_count(document, "heap_bytes") / 100) {
		pv_write_counted(out, pv_json_get_count(pinned, "blocks"), "pinned block");
		pv_text_printf(out, " cannot be freed because of ");
		pv_write_size(out, pv_json_get_count(pinned, "live_bytes"));
		pv_text_printf(out, " in ");
		pv_write_counted(out, pv_json_get_count(pinned, "objects"), "live object");
		pv_text_printf(out, ", such as ");
		pv_write_key(out, pinned, "example");
		pv_text_printf(out, ".\n");
	}
	if (pv_json_get_count(document, "returned_bytes")) {
		pv_text_printf(out, "Another ");
		pv_write_size(out, pv_json_get_count(document, "returned_bytes"));
		pv_text_printf(out, " has been returned to the system, which may count it as "
				    "resident until it needs it.\n");
	}
}

static void write_difference(const json_t *document, struct pv_text *out)
{
	const json_t *last = json_object_get(document, "last_collection");
	if (!pv_json_get_count(document, "collections"))
		pv_text_printf(out, "\nThere has been no collection.\n");
	if (!json_is_object(json_object_get(document, "difference")))
		return;
	pv_text_printf(out, "\nCollection %" PRIu64 ", a %s one, came after ",
		       pv_json_get_count(last, "gc"),
		       json_is_true(json_object_get(last, "major")) ? "major" : "minor");
	pv_write_size(out, pv_json_get_count(document, "allocated_by_last_collection"));
	pv_text_printf(out, " of allocation. The runtime counted ");
	pv_write_count(out, pv_json_get_count(last, "live_bytes"));
	pv_text_printf(out, " live bytes:\n");
	struct pv_table table = {.columns = "lrl", .indent = 2};
	pv_table_cell(&table);
	pv_write_count(pv_table_cell(&table), pv_json_get_count(document, "live_bytes"));
	pv_text_printf(pv_table_cell(&table), "live now");
	for (size_t i = 0; i < PV_COUNT(differences); i++) {
		int64_t bytes = json_integer_value(json_object_get(
			json_object_get(document, "difference"), differences[i].key));
		if (!bytes)
			continue;
		pv_text_printf(pv_table_cell(&table), bytes < 0 ? "-" : "+");
		pv_write_count(pv_table_cell(&table), magnitude(bytes));
		pv_text_printf(pv_table_cell(&table), "%s", differences[i].meaning);
	}
	pv_table_finish(&table, out);
}

static void write_counters(const json_t *counters, struct pv_text *out)
{
	struct pv_table table = {.columns = "lr", .indent = 2};
	const char *name;
	json_t *value;
	if (!json_object_size(counters))
		return;
	pv_text_printf(out, "\nBy the runtime's own names:\n");
	json_object_foreach((json_t *)counters, name, value) {
		pv_text_printf(pv_table_cell(&table), "%s", name);
		if (json_is_integer(value))
			pv_write_count(pv_table_cell(&table), (uint64_t)json_integer_value(value));
		else
			pv_text_printf(pv_table_cell(&table), "-");
	}
	pv_table_finish(&table, out);
}

void pv_write_stats(const json_t *document, struct pv_text *out)
{
	const json_t *growth = json_object_get(document, "growth");
	const json_t *watch = json_object_get(document, "watch");
	if (json_is_object(growth)) {
		pv_write_growth(growth, out);
		pv_text_printf(out, "\n");
	}
	if (json_is_object(watch)) {
		pv_write_watch(watch, out);
		pv_text_printf(out, "\n");
	}
	write_parts(document, out);
	write_notes(document, out);
	write_difference(document, out);
	write_counters(json_object_get(document, "counters"), out);
	pv_write_figures(document, out);
}
