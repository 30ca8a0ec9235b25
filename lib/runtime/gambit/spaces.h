/*
 * Where objects are. Movable ones and the stack share sections, of which one half is in use. Still
 * objects each come from malloc, and are on a list.
 */
#ifndef PV_RUNTIME_GAMBIT_SPACES_H
#define PV_RUNTIME_GAMBIT_SPACES_H

#include "runtime/gambit/gambit.h"

enum pv_phase pv_gambit_phase_now(struct pv_gambit *gambit);
struct pv_error *pv_gambit_phase(struct pv_runtime *runtime, enum pv_phase *phase);
/* Says why, if the heap is not whole. */
struct pv_error *pv_gambit_require_heap(struct pv_gambit *gambit);

const pv_addr_vec *pv_gambit_sections(struct pv_gambit *gambit);
/* The first word of the section that has the address in either half, or 0. */
pv_addr pv_gambit_section_at(struct pv_gambit *gambit, pv_addr address);
/* Its place in the order in which sections are handed out after each collection. */
uint32_t pv_gambit_section_number(struct pv_gambit *gambit, pv_addr section);
/* The half that is in use, of the section that the state has at this offset. */
struct pv_gambit_range pv_gambit_active_half(struct pv_gambit *gambit, unsigned offset);
/* The slow half of `pv_gambit_is_in_use`. */
bool pv_gambit_find_half(struct pv_gambit *gambit, pv_addr address);

/* Whether the address is in the half of a section that is in use. If so, that is `now.recent`. */
static inline bool pv_gambit_is_in_use(struct pv_gambit *gambit, pv_addr address)
{
	return (gambit->now.recent && address - gambit->now.recent < GAMBIT_HALF) ||
	       pv_gambit_find_half(gambit, address);
}

/* The still object that was made before this one, or for 0 the newest. 0 if there is none. */
pv_addr pv_gambit_next_still(struct pv_gambit *gambit, pv_addr still);
/* With the words before its header, as the collector counts it. */
uint64_t pv_gambit_still_size(struct pv_gambit *gambit, pv_addr still);
const pv_addr_vec *pv_gambit_stills(struct pv_gambit *gambit);
/* The still object that the address is in, or 0. */
pv_addr pv_gambit_still_at(struct pv_gambit *gambit, pv_addr address);

#endif
