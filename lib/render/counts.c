#include "render/counts.h"

#include "render/calls.h"
#include "render/sites.h"
#include "render/table.h"

static json_t *name_json(const struct pv_place *place)
{
	return json_pack("{so so}", "function", pv_json_string(place->function), "symbol",
			 pv_json_string(place->symbol));
}

static json_t *caller_json(const struct pv_caller *caller)
{
	bool is_known = caller->is_known;
	return pv_json_joined(
		name_json(is_known ? &caller->place : &(struct pv_place){0}),
		json_pack("{sb so so so}", "known", is_known, "calls", pv_json_count(caller->calls),
			  "tail_calls", is_known ? pv_json_count(caller->tail_calls) : json_null(),
			  "under",
			  is_known || !caller->place.pc ? json_null() : name_json(&caller->place)));
}

json_t *pv_json_counts(const struct pv_counts *counts)
{
	json_t *list = json_array();
	pv_vec_each(count, &counts->functions) {
		json_t *callers = json_array();
		pv_vec_each(caller, &count->callers)
			pv_json_extend(&callers, caller_json(caller));
		pv_json_extend(&list,
			       pv_json_joined(pv_json_site_place(&count->place),
					      json_pack("{so so so}", "calls",
							pv_json_count(count->calls), "loops",
							count->entry.hides_caller
								? json_null()
								: pv_json_count(count->loops),
							"callers", callers)));
	}
	return list;
}

static bool is_known(const json_t *caller)
{
	return json_is_true(json_object_get(caller, "known"));
}

static void add_caller(struct pv_table *table, const json_t *caller)
{
	const json_t *under = json_object_get(caller, "under");
	uint64_t calls = pv_json_get_count(caller, "calls");
	uint64_t tail_calls = pv_json_get_count(caller, "tail_calls");
	pv_write_count(pv_table_cell(table), calls);
	struct pv_text *out = pv_table_cell(table);
	pv_text_printf(out, "    from %s", is_known(caller) ? "" : "an unknown caller");
	if (is_known(caller))
		pv_write_function(out, caller);
	if (json_is_object(under)) {
		pv_text_printf(out, ", by a tail call under ");
		pv_write_function(out, under);
	}
	if (tail_calls) {
		pv_text_printf(out, " (");
		pv_write_counted(out, tail_calls, "tail call");
		pv_text_printf(out, ")");
	}
}

static void add_function(struct pv_table *table, const json_t *function, size_t limit)
{
	const json_t *callers = json_object_get(function, "callers");
	const json_t *first = json_array_get(callers, 0);
	size_t count = json_array_size(callers);
	pv_write_count(pv_table_cell(table), pv_json_get_count(function, "calls"));
	struct pv_text *out = pv_table_cell(table);
	pv_write_function(out, function);
	if (pv_json_get_count(function, "line")) {
		pv_text_printf(out, " at ");
		pv_write_key(out, function, "file");
		pv_text_printf(out, ":%" PRIu64, pv_json_get_count(function, "line"));
	}
	if (pv_json_get_count(function, "loops")) {
		pv_text_printf(out, ", and ");
		pv_write_counted(out, pv_json_get_count(function, "loops"), "loop");
	}
	if (count == 1 && !is_known(first) && json_is_null(json_object_get(first, "under")))
		return;
	for (size_t i = 0; i < PV_MIN(count, limit); i++)
		add_caller(table, json_array_get(callers, i));
	if (count > limit) {
		pv_table_cell(table);
		pv_text_printf(pv_table_cell(table), "    and %zu more", count - limit);
	}
}

void pv_write_counts(const json_t *counts, size_t limit, struct pv_text *out)
{
	struct pv_table table = {.columns = "rl", .indent = 2};
	size_t count = json_array_size(counts), rows = PV_MIN(count, limit);
	bool has_loops = false;
	pv_text_printf(out, "Exact counts, of the calls that were not inlined:\n");
	pv_table_headings(&table, (const char *[]){"calls", "function"});
	for (size_t i = 0; i < rows; i++) {
		add_function(&table, json_array_get(counts, i), limit);
		has_loops |= pv_json_get_count(json_array_get(counts, i), "loops") != 0;
	}
	pv_table_finish(&table, out);
	if (rows < count) {
		pv_write_counted(out, count - rows, "more function");
		pv_text_printf(out, " can be seen with --limit or --json.\n");
	}
	if (has_loops)
		pv_text_printf(out, "A loop is a jump back to the function's start: a tail call of "
				    "itself, or a turn of a loop\nthat begins there. Loops are not "
				    "among the calls.\n");
}
