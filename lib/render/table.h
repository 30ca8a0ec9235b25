/*
 * Text in aligned columns. Cells are added row by row, the headings first:
 *
 *	struct pv_table table = {.columns = "rl", .indent = 2};
 *	pv_table_headings(&table, (const char *[]){"bytes", "type"});
 *	pv_write_size(pv_table_cell(&table), bytes);
 *	pv_write_key(pv_table_cell(&table), row, "type");
 *	pv_table_finish(&table, out);
 */
#ifndef PV_RENDER_TABLE_H
#define PV_RENDER_TABLE_H

#include "base/text.h"
#include "base/vec.h"

#define PV_TABLE_MAX_COLUMNS 16

struct pv_table {
	const char *columns; /* 'l' or 'r' for each: the side to which it is aligned */
	unsigned indent;
	struct pv_text text;
	PV_VEC(size_t) starts; /* of each cell in `text` */
};

/* One for each column. */
void pv_table_headings(struct pv_table *table, const char *const *headings);
/* Starts the next cell, and gives the text to which to append it. */
struct pv_text *pv_table_cell(struct pv_table *table);
/* Writes the rows, each with its newline, and frees the table's memory. */
void pv_table_finish(struct pv_table *table, struct pv_text *out);

#endif
