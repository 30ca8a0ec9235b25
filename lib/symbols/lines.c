/* The line table of a compilation unit. */
#include "symbols/sorted.h"
#include "symbols/unit.h"

/* libdwarf puts the compilation directory before every relative name. */
static const char *given_name(const struct pv_unit *unit, const char *path)
{
	size_t length = unit->directory ? strlen(unit->directory) : 0;
	if (!length || strncmp(path, unit->directory, length) != 0 ||
	    (path[length] != '/' && path[length - 1] != '/') ||
	    (unit->name && !strcmp(unit->name, path)))
		return path;
	return path + length + strspn(path + length, "/");
}

static bool find_file(struct pv_unit *unit, Dwarf_Line line, uint32_t *index)
{
	Dwarf_Unsigned number;
	char *name;
	if (dwarf_line_srcfileno(line, &number, NULL) != DW_DLV_OK)
		return false;
	for (*index = 0; *index < unit->files.count; ++*index)
		if (unit->files.items[*index].number == number)
			return true;
	if (dwarf_linesrc(line, &name, NULL) != DW_DLV_OK)
		return false;
	char *path = strdup(name);
	dwarf_dealloc(unit->dwarf, name, DW_DLA_STRING);
	if (path &&
	    pv_vec_push(&unit->files, (struct pv_unit_file){number, path, given_name(unit, path)}))
		return true;
	free(path);
	return false;
}

static bool read_row(struct pv_unit *unit, Dwarf_Line line, struct pv_line_row *row)
{
	Dwarf_Addr address;
	Dwarf_Unsigned number;
	Dwarf_Bool statement, end;
	if (dwarf_lineaddr(line, &address, NULL) != DW_DLV_OK ||
	    dwarf_lineno(line, &number, NULL) != DW_DLV_OK ||
	    dwarf_linebeginstatement(line, &statement, NULL) != DW_DLV_OK ||
	    dwarf_lineendsequence(line, &end, NULL) != DW_DLV_OK)
		return false;
	*row = (struct pv_line_row){.address = address,
				    .line = (uint32_t)number,
				    .order = (uint32_t)unit->rows.count,
				    .is_statement = statement,
				    .ends_sequence = end};
	return end || find_file(unit, line, &row->file);
}

/* Keeps whole sequences only, so that no row ever stands in for one that was lost. */
static void read_rows(struct pv_unit *unit, Dwarf_Line *lines, Dwarf_Signed count)
{
	size_t kept = 0;
	struct pv_line_row row;
	for (Dwarf_Signed i = 0; i < count && read_row(unit, lines[i], &row); i++) {
		while (row.ends_sequence && unit->rows.count > kept &&
		       unit->rows.items[unit->rows.count - 1].address == row.address)
			unit->rows.count--;
		if (!pv_vec_push(&unit->rows, row))
			break;
		if (!row.ends_sequence)
			continue;
		/* The linker leaves the address 0 for code that it has discarded. */
		if (unit->rows.items[kept].address)
			kept = unit->rows.count;
		unit->rows.count = kept;
	}
	unit->rows.count = kept;
}

static int compare_rows(const void *left, const void *right)
{
	const struct pv_line_row *a = left, *b = right;
	if (a->address != b->address)
		return PV_COMPARE(a->address, b->address);
	if (a->ends_sequence != b->ends_sequence)
		return a->ends_sequence ? -1 : 1;
	return PV_COMPARE(a->order, b->order);
}

static void read_lines(struct pv_unit *unit)
{
	Dwarf_Die die;
	if (unit->lines_read)
		return;
	unit->lines_read = true;
	if (dwarf_offdie_b(unit->dwarf, unit->offset, true, &die, NULL) != DW_DLV_OK)
		return;
	Dwarf_Unsigned version;
	Dwarf_Small tables;
	Dwarf_Line_Context context;
	if (dwarf_srclines_b(die, &version, &tables, &context, NULL) == DW_DLV_OK) {
		Dwarf_Line *lines;
		Dwarf_Signed count;
		if (dwarf_srclines_from_linecontext(context, &lines, &count, NULL) == DW_DLV_OK)
			read_rows(unit, lines, count);
		dwarf_srclines_dealloc_b(context);
	}
	dwarf_dealloc_die(die);
	pv_vec_sort(&unit->rows, compare_rows);
}

const struct pv_line_row *pv_unit_row(struct pv_unit *unit, pv_addr pc)
{
	read_lines(unit);
	size_t count = pv_vec_count_up_to(&unit->rows, pc);
	const struct pv_line_row *row = count ? &unit->rows.items[count - 1] : NULL;
	return row && !row->ends_sequence && row->line ? row : NULL;
}

static bool has_suffix(const char *path, const char *suffix)
{
	size_t length = strlen(path), wanted = strlen(suffix);
	return wanted <= length && !strcmp(path + length - wanted, suffix) &&
	       (wanted == length || path[length - wanted - 1] == '/');
}

static bool is_line(const struct pv_unit *unit, const struct pv_line_row *row, const char *file,
		    unsigned line)
{
	return !row->ends_sequence && row->line == line &&
	       has_suffix(unit->files.items[row->file].path, file);
}

struct pv_error *pv_unit_line(struct pv_unit *unit, const char *file, unsigned line, pv_addr bias,
			      pv_addr_vec *addresses)
{
	read_lines(unit);
	bool inside = false;
	const struct pv_function *previous = NULL;
	pv_vec_each(row, &unit->rows) {
		if (!row->is_statement && !row->ends_sequence)
			continue;
		if (!is_line(unit, row, file, line)) {
			inside = false;
			continue;
		}
		const struct pv_function *function = pv_unit_function(unit, row->address);
		pv_addr address = row->address + bias;
		bool known = addresses->count && addresses->items[addresses->count - 1] == address;
		if ((!inside || function != previous) && !known && !pv_vec_push(addresses, address))
			return pv_error_no_memory();
		inside = true;
		previous = function;
	}
	return NULL;
}
