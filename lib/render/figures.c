/* The parts of `stats` that are about the collector's work over time. */
#include <string.h>

#include "render/stats.h"
#include "render/table.h"

#define HISTORY_ROWS 10
#define WATCH_ROWS 25

static void add_time(struct pv_table *table, const json_t *object, const char *key)
{
	const json_t *ns = json_object_get(object, key);
	struct pv_text *out = pv_table_cell(table);
	json_int_t us = (json_integer_value(ns) + 500) / 1000, ms = (us + 500) / 1000;
	if (!json_is_integer(ns))
		pv_text_printf(out, "-");
	else if (ms < 1000)
		pv_text_printf(out, "%lld.%02lld ms", us / 1000, us % 1000 / 10);
	else
		pv_text_printf(out, "%lld.%03lld s", ms / 1000, ms % 1000);
}

static void add_size(struct pv_table *table, const json_t *object, const char *key)
{
	if (json_is_integer(json_object_get(object, key)))
		pv_write_size(pv_table_cell(table), pv_json_get_count(object, key));
	else
		pv_text_printf(pv_table_cell(table), "-");
}

static void write_generations(const json_t *generations, struct pv_text *out)
{
	struct pv_table table = {.columns = "rrrrr", .indent = 2};
	pv_table_headings(
		&table, (const char *[]){"generation", "collections", "cpu", "elapsed", "longest"});
	for (size_t i = 0; i < json_array_size(generations); i++) {
		const json_t *row = json_array_get(generations, i);
		if (!pv_json_get_count(row, "collections"))
			continue;
		pv_write_count(pv_table_cell(&table), pv_json_get_count(row, "generation"));
		pv_write_count(pv_table_cell(&table), pv_json_get_count(row, "collections"));
		add_time(&table, row, "cpu_ns");
		add_time(&table, row, "elapsed_ns");
		add_time(&table, row, "max_pause_ns");
	}
	pv_table_finish(&table, out);
}

static bool has_time(const json_t *time, const char *part)
{
	return json_is_integer(json_object_get(json_object_get(time, part), "elapsed_ns"));
}

static void write_times(const json_t *time, struct pv_text *out)
{
	static const char *const parts[] = {"mutator", "collector", "process"};
	static const char *const keys[] = {"user_ns", "system_ns", "cpu_ns", "elapsed_ns"};
	struct pv_table table = {.columns = "lrrrr", .indent = 2};
	if (!has_time(time, "collector") && !has_time(time, "process"))
		return;
	pv_table_headings(&table, (const char *[]){"time in", "user", "system", "cpu", "elapsed"});
	for (size_t i = 0; i < PV_COUNT(parts); i++) {
		if (!has_time(time, parts[i]))
			continue;
		pv_text_printf(pv_table_cell(&table), "%s", parts[i]);
		for (size_t k = 0; k < PV_COUNT(keys); k++)
			add_time(&table, json_object_get(time, parts[i]), keys[k]);
	}
	pv_text_printf(out, "\n");
	pv_table_finish(&table, out);
}

static void write_totals(const json_t *totals, const char *opening, struct pv_text *out)
{
	pv_text_printf(out, "\n%s ", opening);
	pv_write_counted(out, pv_json_get_count(totals, "collections"), "collection");
	pv_text_printf(out, ", with ");
	pv_write_size(out, pv_json_get_count(totals, "allocated_bytes"));
	pv_text_printf(out, " allocated");
	if (json_is_integer(json_object_get(totals, "copied_bytes"))) {
		pv_text_printf(out, " and ");
		pv_write_size(out, pv_json_get_count(totals, "copied_bytes"));
		pv_text_printf(out, " copied, in a heap of up to ");
		pv_write_size(out, pv_json_get_count(totals, "max_heap_bytes"));
	}
	pv_text_printf(out, ":\n");
	write_generations(json_object_get(totals, "generations"), out);
}

/* The ith of `rows` that are evenly spaced, with the first and the last. */
static const json_t *spaced(const json_t *array, size_t i, size_t rows)
{
	return json_array_get(array, i * (json_array_size(array) - 1) / PV_MAX(rows - 1, 1));
}

static void write_history(const json_t *history, struct pv_text *out)
{
	static const char *const sizes[] = {"allocated_bytes", "copied_bytes", "live_bytes",
					    "unmovable_bytes", "heap_bytes"};
	size_t count = json_array_size(history), rows = PV_MIN(count, HISTORY_ROWS);
	if (!count)
		return;
	pv_text_printf(out, "\n%s:\n",
		       rows < count ? "Some of the collections, all of which --json lists"
				    : "The collections");
	struct pv_table table = {.columns = "rrrrrrrr", .indent = 2};
	pv_table_headings(&table, (const char *[]){"gc", "generation", "allocated", "copied",
						   "live", "unmovable", "heap", "pause"});
	for (size_t i = 0; i < rows; i++) {
		const json_t *row = spaced(history, i, rows);
		pv_text_printf(pv_table_cell(&table), "%" PRIu64, pv_json_get_count(row, "gc"));
		pv_write_count(pv_table_cell(&table), pv_json_get_count(row, "generation"));
		for (size_t k = 0; k < PV_COUNT(sizes); k++)
			add_size(&table, row, sizes[k]);
		add_time(&table, row, "elapsed_ns");
	}
	pv_table_finish(&table, out);
}

void pv_write_figures(const json_t *document, struct pv_text *out)
{
	const json_t *run = json_object_get(document, "run");
	const json_t *totals = json_is_object(run) ? run : document;
	if (pv_json_get_count(totals, "collections"))
		write_totals(totals, totals == run ? "The whole run has" : "The program has had",
			     out);
	write_times(json_object_get(totals, "time"), out);
	write_history(json_object_get(document, "history"), out);
}

void pv_write_watch(const json_t *watch, struct pv_text *out)
{
	static const char *const sizes[] = {"allocated_bytes", "copied_bytes", "live_bytes",
					    "heap_bytes"};
	const json_t *all = json_object_get(watch, "rows");
	const char *ending = pv_json_get_string(watch, "ended_by");
	size_t count = json_array_size(all), rows = PV_MIN(count, WATCH_ROWS);
	pv_text_printf(out, "The process was looked at ");
	pv_write_counted(out, count, "time");
	pv_text_printf(out, "%s%s:\n", ending && !strcmp(ending, "exit") ? " before it ended" : "",
		       rows < count ? ", which --json lists. Among them" : "");
	struct pv_table table = {.columns = "rrrrrr", .indent = 2};
	pv_table_headings(&table, (const char *[]){"after", "collections", "allocated", "copied",
						   "live", "heap"});
	for (size_t i = 0; i < rows; i++) {
		const json_t *row = spaced(all, i, rows);
		add_time(&table, row, "elapsed_ns");
		pv_write_count(pv_table_cell(&table), pv_json_get_count(row, "collections"));
		for (size_t k = 0; k < PV_COUNT(sizes); k++)
			add_size(&table, row, sizes[k]);
	}
	pv_table_finish(&table, out);
}

static void write_weight(const json_t *weight, struct pv_text *out)
{
	pv_write_size(out, pv_json_get_count(weight, "live_bytes"));
	pv_text_printf(out, " at gc:%" PRIu64, pv_json_get_count(weight, "gc"));
}

void pv_write_growth(const json_t *growth, struct pv_text *out)
{
	pv_text_printf(out, "Live bytes grew by ");
	pv_write_size(out, pv_json_get_count(growth, "bytes"));
	pv_text_printf(out, " after warm-up, which is %s the limit of ",
		       json_is_true(json_object_get(growth, "exceeded")) ? "over" : "within");
	pv_write_size(out, pv_json_get_count(growth, "limit_bytes"));
	pv_text_printf(out, ".\n  From ");
	write_weight(json_object_get(growth, "from"), out);
	pv_text_printf(out, " to ");
	write_weight(json_object_get(growth, "to"), out);
	pv_text_printf(out, ", among ");
	pv_write_counted(out, json_array_size(json_object_get(growth, "measured")), "heap");
	pv_text_printf(out, " that were walked.\n");
}
