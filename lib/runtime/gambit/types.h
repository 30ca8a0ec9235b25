/* Types: a subtype, a record's type by its name, or the code of a closure or a frame. */
#ifndef PV_RUNTIME_GAMBIT_TYPES_H
#define PV_RUNTIME_GAMBIT_TYPES_H

#include "runtime/gambit/frames.h"

/* Makes the first keys, which are the subtypes. */
void pv_gambit_add_plain_types(struct pv_gambit *gambit);
/* The slow half of `pv_gambit_type_of`. */
uint32_t pv_gambit_find_type(struct pv_gambit *gambit, pv_addr address, uint64_t header);
/* As far as a header shows it. */
uint32_t pv_gambit_type_by_header(uint64_t header);
uint32_t pv_gambit_type_of_frame(struct pv_gambit *gambit, const struct pv_gambit_frame *frame);

static inline uint32_t pv_gambit_type_of(struct pv_gambit *gambit, pv_addr address, uint64_t header)
{
	unsigned subtype = pv_gambit_subtype(header);
	return subtype <= GAMBIT_PAIR || subtype >= GAMBIT_FOREIGN
		       ? subtype
		       : pv_gambit_find_type(gambit, address, header);
}

/* NULL if the value is no record's type, and if that has no such field. */
const char *pv_gambit_record_name(struct pv_gambit *gambit, uint64_t descriptor);
const char *pv_gambit_record_field(struct pv_gambit *gambit, uint64_t descriptor, uint64_t index);

const char *pv_gambit_type_name(struct pv_runtime *runtime, uint64_t type);
const char *pv_gambit_representation(struct pv_runtime *runtime, uint64_t type);
void pv_gambit_type_place(struct pv_runtime *runtime, uint64_t type, struct pv_place *place);
enum pv_match pv_gambit_match_type(struct pv_runtime *runtime, const struct pv_type *type,
				   const char *text);
bool pv_gambit_has_type(struct pv_runtime *runtime, const char *text);

#endif
