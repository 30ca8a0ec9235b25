/* The defined symbols of one image, by name and by address, at their link-time addresses. */
#ifndef PV_SYMBOLS_TABLE_H
#define PV_SYMBOLS_TABLE_H

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

struct pv_table_entry {
	struct pv_symbol symbol;
	unsigned rank; /* among symbols with one name or one address, the highest wins */
};

struct pv_table_position {
	pv_addr address;
	uint32_t rank, entry;
};

/* Starts as {0}. Names belong to the files that were added. */
struct pv_symbol_table {
	PV_VEC(struct pv_table_entry) entries;
	uint32_t *by_name; /* open addressing; an entry's index plus one, or 0 */
	size_t slots;
	PV_VEC(struct pv_table_position) by_address; /* made when first needed */
};

/* `debug` may be closed. If memory runs out the table stays empty. */
void pv_symbol_table_init(struct pv_symbol_table *table, const struct pv_elf *file,
			  const struct pv_elf *debug);
void pv_symbol_table_deinit(struct pv_symbol_table *table);
const struct pv_symbol *pv_symbol_table_find(const struct pv_symbol_table *table, const char *name);
/* The nearest at or before the address, or else the nearest after it. */
const struct pv_symbol *pv_symbol_table_near(struct pv_symbol_table *table, pv_addr address,
					     bool after);

#endif
