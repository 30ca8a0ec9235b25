#include "render/calls.h"

#include <stdio.h>
#include <string.h>

#include "render/counts.h"
#include "render/sites.h"
#include "render/table.h"

#define CALLS_SHOWN 6
#define LONGEST_KEY 32

static json_t *calls_json(const pv_call_vec *calls, const char *unit)
{
	json_t *list = json_array();
	pv_vec_each(call, calls)
		pv_json_extend(&list,
			       json_pack("{so so so}", "function",
					 pv_json_string(call->function->place.function), "symbol",
					 pv_json_string(call->function->place.symbol), unit,
					 pv_json_estimate(call->amount)));
	return list;
}

json_t *pv_json_functions(const struct pv_call_graph *graph, const char *unit)
{
	char self[LONGEST_KEY], inclusive[LONGEST_KEY];
	json_t *list = json_array();
	snprintf(self, sizeof(self), "self_%s", unit);
	snprintf(inclusive, sizeof(inclusive), "inclusive_%s", unit);
	pv_vec_each(function, &graph->functions)
		pv_json_extend(
			&list,
			pv_json_joined(pv_json_site_place(&(*function)->place),
				       json_pack("{so so so so}", self,
						 pv_json_estimate((*function)->self), inclusive,
						 pv_json_estimate((*function)->inclusive),
						 "callers", calls_json(&(*function)->callers, unit),
						 "callees",
						 calls_json(&(*function)->callees, unit))));
	return list;
}

struct layout {
	const char *unit;
	void (*write)(struct pv_text *out, uint64_t amount);
	const char *verb; /* after the total */
	uint64_t total;
};

static void write_time(struct pv_text *out, uint64_t ns)
{
	if (ns < 999950000)
		pv_text_printf(out, "%.*f ms", ns < 9995000 ? 2 : 1, (double)ns / 1e6);
	else
		pv_text_printf(out, "%.2f s", (double)ns / 1e9);
}

static uint64_t amount_of(const struct layout *layout, const json_t *object, const char *prefix)
{
	char key[LONGEST_KEY];
	snprintf(key, sizeof(key), "%s%s", prefix, layout->unit);
	return pv_json_get_count(object, key);
}

static void add_amount(struct pv_table *table, const struct layout *layout, uint64_t amount)
{
	pv_text_printf(pv_table_cell(table), "%.1f%%",
		       100.0 * (double)amount / (double)PV_MAX(layout->total, 1));
	layout->write(pv_table_cell(table), amount);
}

void pv_write_function(struct pv_text *out, const json_t *function)
{
	bool is_named = pv_json_get_string(function, "function");
	pv_text_printf(out, "%s", is_named ? "" : "(unnamed, near ");
	pv_write_key(out, function, is_named ? "function" : "symbol");
	pv_text_printf(out, "%s", is_named ? "" : ")");
}

static void write_flat(const json_t *functions, size_t rows, const struct layout *layout,
		       struct pv_text *out)
{
	struct pv_table table = {.columns = "rrrrl", .indent = 2};
	pv_table_headings(&table, (const char *[]){"", "self", "", "inclusive", "function"});
	for (size_t i = 0; i < rows; i++) {
		const json_t *function = json_array_get(functions, i);
		add_amount(&table, layout, amount_of(layout, function, "self_"));
		add_amount(&table, layout, amount_of(layout, function, "inclusive_"));
		pv_write_function(pv_table_cell(&table), function);
	}
	pv_table_finish(&table, out);
}

static void add_calls(struct pv_table *table, const json_t *calls, const struct layout *layout,
		      const char *arrow)
{
	for (size_t i = 0; i < PV_MIN(json_array_size(calls), CALLS_SHOWN); i++) {
		add_amount(table, layout, amount_of(layout, json_array_get(calls, i), ""));
		pv_text_printf(pv_table_cell(table), "    %s ", arrow);
		pv_write_function(&table->text, json_array_get(calls, i));
	}
}

static void write_graph(const json_t *functions, size_t rows, const struct layout *layout,
			struct pv_text *out)
{
	struct pv_table table = {.columns = "rrl", .indent = 2};
	for (size_t i = 0; i < rows; i++) {
		const json_t *function = json_array_get(functions, i);
		if (i)
			pv_table_headings(&table, (const char *[]){"", "", ""});
		add_calls(&table, json_object_get(function, "callers"), layout, "from");
		add_amount(&table, layout, amount_of(layout, function, "inclusive_"));
		pv_write_function(pv_table_cell(&table), function);
		add_calls(&table, json_object_get(function, "callees"), layout, "to");
	}
	pv_table_finish(&table, out);
}

static void write_profile(const json_t *document, struct layout layout, struct pv_text *out)
{
	const json_t *functions = json_object_get(document, "functions");
	size_t rows = PV_MIN(json_array_size(functions), pv_json_get_count(document, "limit"));
	layout.total = amount_of(&layout, document, "");
	layout.write(out, layout.total);
	pv_text_printf(out, " %s%s", layout.verb, rows ? ". Flat profile, from " : ".\n");
	if (!rows)
		return;
	pv_write_counted(out, pv_json_get_count(document, "samples"), "sample");
	pv_text_printf(out, ":\n");
	write_flat(functions, rows, &layout, out);
	pv_text_printf(
		out,
		"\nCall graph, with each function's callers above it and its callees below:\n");
	write_graph(functions, rows, &layout, out);
}

void pv_write_calls(const json_t *document, struct pv_text *out)
{
	const char *by = pv_json_get_string(document, "by");
	const json_t *counts = json_object_get(document, "counts");
	if (by && !strcmp(by, "time"))
		write_profile(
			document,
			(struct layout){"ns", write_time, "was spent outside system calls", 0},
			out);
	else if (by)
		write_profile(document,
			      (struct layout){"bytes", pv_write_size, "has been allocated", 0},
			      out);
	if (!counts)
		return;
	pv_text_printf(out, "%s", by ? "\n" : "");
	pv_write_counts(counts, pv_json_get_count(document, "limit"), out);
}
