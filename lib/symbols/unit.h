/* One DWARF compilation unit. Its functions and its lines are each read when first needed. */
#ifndef PV_SYMBOLS_UNIT_H
#define PV_SYMBOLS_UNIT_H

#include "symbols/dwarf_compat.h"
#include "symbols/symbols.h"

/* One stretch of a function's code. */
struct pv_function {
	pv_addr start, end;
	pv_addr entry;
	const char *name, *linkage_name;
};

/* Code that the line table gives one line, though it is for all of these. */
struct pv_stretch {
	pv_addr start, end;
	uint32_t first_line, last_line;
};

/* Holds from `address` up to the next row. */
struct pv_line_row {
	pv_addr address;
	uint32_t line;
	uint32_t file;	/* an index into `files`, unless `ends_sequence` */
	uint32_t order; /* in the table: of several rows at one address, the last one holds */
	bool is_statement, ends_sequence;
};

struct pv_unit_file {
	Dwarf_Unsigned number;
	char *path;
	const char *given; /* the end of `path`: what the compiler was given */
};

/* Addresses are link-time ones. */
struct pv_unit {
	Dwarf_Debug dwarf;
	Dwarf_Off offset; /* of its DIE */
	const char *name, *directory;
	pv_addr base;
	bool functions_read, lines_read, has_notes;
	PV_VEC(struct pv_function) functions;
	PV_VEC(struct pv_stretch) stretches; /* read with the functions */
	PV_VEC(struct pv_line_row) rows;
	PV_VEC(struct pv_unit_file) files;
};

/* NULL if the DIE has no such string. It lasts as long as the libdwarf handle. */
const char *pv_die_text(Dwarf_Die die, Dwarf_Half attribute);

/* Fills in `functions`, unless that has been done. */
void pv_unit_read_functions(struct pv_unit *unit);
const struct pv_function *pv_unit_function(struct pv_unit *unit, pv_addr pc);
/* Sets the lines of a stretch from GHC's notes on a lexical block, if it has any. */
void pv_block_lines(const struct pv_unit *unit, Dwarf_Die block, struct pv_stretch *stretch);
const struct pv_stretch *pv_unit_stretch(struct pv_unit *unit, pv_addr pc);
const struct pv_line_row *pv_unit_row(struct pv_unit *unit, pv_addr pc);
/* Adds `bias` to each address. False if it ended early. */
bool pv_unit_each_label(struct pv_unit *unit, pv_addr bias, pv_label_visitor *visit, void *context);
/* As `pv_symbols_line`, adding `bias` to each address. */
struct pv_error *pv_unit_line(struct pv_unit *unit, const char *file, unsigned line, pv_addr bias,
			      pv_addr_vec *addresses);

#endif
