#include "render/calls.h"

#include <stdio.h>
#include <string.h>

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
	uint64_t total;
};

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
	pv_write_size(pv_table_cell(table), amount);
}

static void write_name(struct pv_text *out, const json_t *function)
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
		write_name(pv_table_cell(&table), function);
	}
	pv_table_finish(&table, out);
}

static void add_calls(struct pv_table *table, const json_t *calls, const struct layout *layout,
		      const char *arrow)
{
	for (size_t i = 0; i < PV_MIN(json_array_size(calls), CALLS_SHOWN); i++) {
		add_amount(table, layout, amount_of(layout, json_array_get(calls, i), ""));
		pv_text_printf(pv_table_cell(table), "    %s ", arrow);
		write_name(&table->text, json_array_get(calls, i));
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
		write_name(pv_table_cell(&table), function);
		add_calls(&table, json_object_get(function, "callees"), layout, "to");
	}
	pv_table_finish(&table, out);
}

void pv_write_calls(const json_t *document, struct pv_text *out)
{
	const json_t *functions = json_object_get(document, "functions");
	size_t rows = PV_MIN(json_array_size(functions), pv_json_get_count(document, "limit"));
	struct layout layout = {"bytes", pv_json_get_count(document, "bytes")};
	pv_write_size(out, layout.total);
	pv_text_printf(out, " has been allocated%s", rows ? ". Flat profile, from " : ".\n");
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
