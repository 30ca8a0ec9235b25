#include "render/table.h"

#include <string.h>

#define GAP 2

struct cell {
	const char *text;
	size_t size, width;
};

void pv_table_headings(struct pv_table *table, const char *const *headings)
{
	for (size_t i = 0; table->columns[i]; i++)
		pv_text_printf(pv_table_cell(table), "%s", headings[i]);
}

struct pv_text *pv_table_cell(struct pv_table *table)
{
	if (!pv_vec_push(&table->starts, table->text.length))
		table->text.failed = true;
	return &table->text;
}

static struct cell cell_at(const struct pv_table *table, size_t index)
{
	size_t start = table->starts.items[index];
	size_t end = index + 1 < table->starts.count ? table->starts.items[index + 1]
						     : table->text.length;
	struct cell cell = {table->text.data ? table->text.data + start : "", end - start, 0};
	/* A character, of however many bytes, is taken to be one column wide. */
	for (size_t i = 0; i < cell.size; i++)
		cell.width += (cell.text[i] & 0xc0) != 0x80;
	return cell;
}

static void write_row(const struct pv_table *table, size_t first, size_t count,
		      const size_t *widths, struct pv_text *out)
{
	/* Spaces are owed until something follows them, so that no line ends in any. */
	size_t owed = table->indent;
	for (size_t column = 0; column < count; column++) {
		struct cell cell = cell_at(table, first + column);
		size_t padding = widths[column] - cell.width;
		bool right = table->columns[column] == 'r';
		owed += right ? padding : 0;
		if (cell.size) {
			pv_text_printf(out, "%*s", (int)owed, "");
			pv_text_append(out, cell.text, cell.size);
			owed = 0;
		}
		owed += GAP + (right ? 0 : padding);
	}
	pv_text_printf(out, "\n");
}

void pv_table_finish(struct pv_table *table, struct pv_text *out)
{
	size_t widths[PV_TABLE_MAX_COLUMNS] = {0};
	size_t columns = strnlen(table->columns, PV_TABLE_MAX_COLUMNS);
	size_t cells = table->text.failed || !columns ? 0 : table->starts.count;
	for (size_t i = 0; i < cells; i++) {
		size_t width = cell_at(table, i).width;
		widths[i % columns] = PV_MAX(widths[i % columns], width);
	}
	for (size_t i = 0; i < cells; i += columns)
		write_row(table, i, PV_MIN(columns, cells - i), widths, out);
	out->failed |= table->text.failed;
	pv_text_deinit(&table->text);
	pv_vec_deinit(&table->starts);
}
