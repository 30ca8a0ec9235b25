/* The help that every front end shows, made from the table. */
#include <string.h>

#include "query/request.h"
#include "render/table.h"

static void write_option(struct pv_text *out, const struct pv_option *option)
{
	if (!strcmp(option->name, "output"))
		pv_text_printf(out, "-o");
	else
		pv_text_printf(out, "--%s", option->name);
	if (option->argument)
		pv_text_printf(out, " %s", option->argument);
}

static void write_call(struct pv_text *out, const struct pv_query *query, bool with_target)
{
	pv_text_printf(out, "%s%s", query->name, with_target ? " TARGET" : "");
	if (query->operand)
		pv_text_printf(out, " %s", query->operand);
}

static bool takes_target(const struct pv_query *query, enum pv_front_end front_end)
{
	return front_end == PV_FRONT_COMMAND_LINE && !query->gdb_only;
}

static const char *program_name(const struct pv_query *query, enum pv_front_end front_end)
{
	return front_end == PV_FRONT_SHELL && !query->gdb_only ? "" : "provenance ";
}

static const struct pv_option *further_options(const struct pv_query *query,
					       enum pv_front_end front_end)
{
	return query->gdb_only ? NULL : pv_front_end_options(front_end);
}

void pv_query_usage(const struct pv_query *query, enum pv_front_end front_end, struct pv_text *out)
{
	pv_text_printf(out, "%s", program_name(query, front_end));
	write_call(out, query, takes_target(query, front_end));
	for (const struct pv_option *option = query->options; option && option->name; option++) {
		bool is_required = option - query->options < query->required_options;
		pv_text_printf(out, is_required ? " " : " [");
		write_option(out, option);
		pv_text_printf(out, "%s", is_required ? "" : "]");
	}
	pv_text_printf(out, "%s [--json]",
		       further_options(query, front_end) ? " [--at MOMENT]" : "");
}

static void add_options(struct pv_table *table, const struct pv_option *option)
{
	for (; option && option->name; option++) {
		write_option(pv_table_cell(table), option);
		pv_text_printf(pv_table_cell(table), "%s", option->help);
	}
}

void pv_options_help(const struct pv_option *options, struct pv_text *out)
{
	struct pv_table table = {.columns = "ll", .indent = 2};
	add_options(&table, options);
	add_options(&table, (const struct pv_option[]){{"help", NULL, "show this help"}, {0}});
	pv_table_finish(&table, out);
}

void pv_query_help(const struct pv_query *query, enum pv_front_end front_end, struct pv_text *out)
{
	pv_text_printf(out, "%s\nUsage%s: ", query->summary,
		       query->gdb_only && front_end != PV_FRONT_GDB ? ", in GDB only" : "");
	pv_query_usage(query, front_end, out);
	pv_text_printf(out, "\n\n");
	struct pv_table table = {.columns = "ll", .indent = 2};
	add_options(&table, query->options);
	add_options(&table, further_options(query, front_end));
	add_options(&table, pv_common_options);
	pv_table_finish(&table, out);
	if (query->example)
		pv_text_printf(out, "\nExample: %s%s %s%s\n", program_name(query, front_end),
			       query->name, takes_target(query, front_end) ? "app.recording " : "",
			       query->example);
}

void pv_query_list(enum pv_front_end front_end, struct pv_text *out)
{
	struct pv_table table = {.columns = "ll", .indent = 2};
	for (const struct pv_query *const *query = pv_queries; *query; query++) {
		bool elsewhere = (*query)->gdb_only && front_end != PV_FRONT_GDB;
		write_call(pv_table_cell(&table), *query, takes_target(*query, front_end));
		pv_text_printf(pv_table_cell(&table), "%s%s", (*query)->summary,
			       elsewhere ? " (in GDB)" : "");
	}
	pv_table_finish(&table, out);
}
