/*
 * The libdwarf calls whose signatures differ between Debian 12's 20210528 and later releases.
 * A handle opened here takes NULL for every error argument: failure is only a return value.
 */
#ifndef PV_SYMBOLS_DWARF_COMPAT_H
#define PV_SYMBOLS_DWARF_COMPAT_H

#ifdef HAVE_LIBDWARF_H
#include <dwarf.h>
#include <libdwarf.h>
#else
#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>
#endif

#include "base/vec.h"

/* NULL if the file has nothing that libdwarf reads. */
Dwarf_Debug pv_dwarf_open(int fd);
void pv_dwarf_close(Dwarf_Debug dwarf);

struct pv_code_range {
	pv_addr start, end;
};
typedef PV_VEC(struct pv_code_range) pv_code_range_vec;

/* Appends the code of a DIE. `base` is its compilation unit's low pc. */
void pv_dwarf_die_ranges(Dwarf_Debug dwarf, Dwarf_Die die, pv_addr base, pv_code_range_vec *ranges);

void pv_dwarf_free_frames(Dwarf_Debug dwarf, Dwarf_Cie *cies, Dwarf_Signed cie_count,
			  Dwarf_Fde *fdes, Dwarf_Signed fde_count);
uint64_t pv_dwarf_rule_offset(const Dwarf_Regtable_Entry3 *rule);

#endif
