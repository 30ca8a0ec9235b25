#include "render/sites.h"

#include <string.h>

#include "render/table.h"

#define SUSPECTS_SHOWN 5
#define GROWTH_FIGURES 4

static void write_share(struct pv_text *out, uint64_t part, uint64_t whole)
{
	pv_text_printf(out, "%.0f%%", whole ? 100.0 * (double)part / (double)whole : 0);
}

static void write_site(struct pv_text *out, const json_t *site, bool by_pc)
{
	const json_t *type = json_array_get(json_object_get(site, "types"), 0);
	if (!pv_json_get_string(site, "pc")) {
		pv_text_printf(out, "(not found)");
		return;
	}
	pv_write_place(out, site);
	if (by_pc && pv_json_get_count(site, "line"))
		pv_text_printf(out, " (%s)", pv_json_get_string(site, "pc"));
	pv_text_printf(out, ": ");
	pv_write_key(out, type, "type");
	if (json_array_size(json_object_get(site, "types")) > 1)
		pv_text_printf(out, ", ...");
}

static void add_lives(struct pv_table *table, const json_t *site)
{
	const json_t *lifetime = json_object_get(site, "lifetime");
	write_share(pv_table_cell(table), pv_json_get_count(site, "died_young_bytes"),
		    pv_json_get_count(site, "bytes"));
	write_share(pv_table_cell(table), pv_json_get_count(site, "live_bytes"),
		    pv_json_get_count(site, "bytes"));
	if (json_is_object(lifetime))
		pv_text_printf(pv_table_cell(table), "%" PRIu64 "/%" PRIu64,
			       pv_json_get_count(lifetime, "median"),
			       pv_json_get_count(lifetime, "p90"));
	else
		pv_text_printf(pv_table_cell(table), "-");
}

void pv_write_site_table(const json_t *document, size_t rows, struct pv_text *out)
{
	const json_t *sites = json_object_get(document, "sites");
	const char *by = pv_json_get_string(document, "by");
	bool allocated = json_is_true(json_object_get(document, "allocated"));
	struct pv_table table = {.columns = allocated ? "rrrrrrrl" : "rrrrll", .indent = 2};
	pv_table_headings(&table, allocated ? (const char *[]){"bytes", "+/-", "share", "objects",
							       "churn", "live", "lifetime", "site"}
					    : (const char *[]){"bytes", "+/-", "share", "objects",
							       "example", "site"});
	for (size_t i = 0; i < PV_MIN(rows, json_array_size(sites)); i++) {
		const json_t *site = json_array_get(sites, i);
		const char *example = pv_json_get_string(site, "example");
		uint64_t bytes = pv_json_get_count(site, "bytes");
		pv_write_size(pv_table_cell(&table), bytes);
		write_share(pv_table_cell(&table),
			    (pv_json_get_count(site, "bytes_high") -
			     pv_json_get_count(site, "bytes_low")) /
				    2,
			    bytes);
		write_share(pv_table_cell(&table), bytes, pv_json_get_count(document, "bytes"));
		pv_write_count(pv_table_cell(&table), pv_json_get_count(site, "objects"));
		if (allocated)
			add_lives(&table, site);
		else
			pv_text_printf(pv_table_cell(&table), "%s", example ? example : "-");
		write_site(pv_table_cell(&table), site, by && !strcmp(by, "pc"));
	}
	pv_table_finish(&table, out);
	if (json_array_size(sites) > rows) {
		pv_text_printf(out, "  and ");
		pv_write_counted(out, json_array_size(sites) - rows, "smaller site");
		pv_text_printf(out, "\n");
	}
}

void pv_write_suspects(const json_t *document, size_t rows, struct pv_text *out)
{
	const json_t *suspects = json_object_get(document, "suspects");
	const json_t *over_time = json_object_get(document, "over_time");
	const json_t *points = json_object_get(over_time, "points");
	size_t last = pv_json_get_count(over_time, "moment");
	uint64_t end = pv_json_get_count(json_array_get(points, last), "allocated_bytes");
	if (json_array_size(suspects))
		pv_text_printf(out, "Leak suspects, which keep growing:\n");
	for (size_t i = 0; i < PV_MIN(rows, json_array_size(suspects)); i++) {
		const json_t *suspect = json_array_get(suspects, i);
		pv_text_printf(out, "  ");
		pv_write_place(out, suspect);
		for (size_t point = 0, stage = 1; point <= last; point++) {
			uint64_t at =
				pv_json_get_count(json_array_get(points, point), "allocated_bytes");
			if (point < last && at < end / GROWTH_FIGURES * stage)
				continue;
			pv_text_printf(out, stage == 1 ? ": " : " -> ");
			pv_write_size(out, point == last
						   ? pv_json_get_count(suspect, "bytes")
						   : (uint64_t)json_integer_value(json_array_get(
							     json_object_get(suspect, "over_time"),
							     point)));
			while (stage <= GROWTH_FIGURES && at >= end / GROWTH_FIGURES * stage)
				stage++;
		}
		pv_text_printf(out, "\n");
	}
}

void pv_write_sites(const json_t *document, struct pv_text *out)
{
	bool allocated = json_is_true(json_object_get(document, "allocated"));
	pv_write_size(out, pv_json_get_count(document, "bytes"));
	if (pv_json_get_string(document, "type")) {
		pv_text_printf(out, " of ");
		pv_write_key(out, document, "type");
	}
	pv_text_printf(out, allocated ? " has been allocated" : " is live");
	if (!json_array_size(json_object_get(document, "sites"))) {
		pv_text_printf(out, ".\n");
		return;
	}
	pv_text_printf(out, json_is_true(json_object_get(document, "exact"))
				    ? ". By site, from all "
				    : ". By site, with 95%% intervals, from a sample of ");
	pv_write_counted(out, pv_json_get_count(document, "samples"), "object");
	pv_text_printf(out, ":\n");
	pv_write_site_table(document, pv_json_get_count(document, "limit"), out);
	if (allocated)
		pv_text_printf(out,
			       "Churn is the share that died young. Lifetime is the collections "
			       "survived by half, and by nine tenths, of what was freed.\n");
	pv_write_suspects(document, SUSPECTS_SHOWN, out);
}
