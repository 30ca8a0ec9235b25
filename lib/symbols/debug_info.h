/* The DWARF of one image: which compilation unit covers which code, at link-time addresses. */
#ifndef PV_SYMBOLS_DEBUG_INFO_H
#define PV_SYMBOLS_DEBUG_INFO_H

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

struct pv_debug_info;

/* NULL if the file has no DWARF that can be read. The file must outlast it. */
struct pv_debug_info *pv_debug_info_create(const struct pv_elf *file);
void pv_debug_info_destroy(struct pv_debug_info *info);
bool pv_debug_info_source(struct pv_debug_info *info, pv_addr pc, struct pv_source *source);
/* As `pv_symbols_neighbours`, adding `bias` to each entry that it finds. */
void pv_debug_info_neighbours(struct pv_debug_info *info, pv_addr pc, pv_addr bias,
			      pv_addr entries[2]);
/* As `pv_symbols_each_function`, adding `bias` to each address. */
void pv_debug_info_each_function(struct pv_debug_info *info, pv_addr bias,
				 pv_function_visitor *visit, void *context);
/* As `pv_symbols_each_label`, adding `bias` to each address. */
void pv_debug_info_each_label(struct pv_debug_info *info, pv_addr pc, pv_addr bias,
			      pv_label_visitor *visit, void *context);
/* As `pv_symbols_line`, adding `bias` to each address. */
struct pv_error *pv_debug_info_line(struct pv_debug_info *info, const char *file, unsigned line,
				    pv_addr bias, pv_addr_vec *addresses);

#endif
