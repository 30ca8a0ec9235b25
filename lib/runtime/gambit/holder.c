/* What holds the pointer that the collector has just followed. */
#include "runtime/gambit/fields.h"
#include "runtime/gambit/history.h"
#include "runtime/gambit/objects.h"
#include "runtime/gambit/roots.h"
#include "runtime/gambit/sequence.h"
#include "runtime/gambit/spaces.h"
#include "runtime/gambit/types.h"

#define COLLECTOR_FRAMES 4096 /* bytes of the C stack */

struct search {
	struct pv_gambit_roots roots;
	pv_addr slot;
	struct pv_start found;
};

static void try_root(struct pv_gambit_roots *roots, struct pv_start start)
{
	struct search *search = (struct search *)roots;
	if (start.detail == search->slot)
		search->found = start;
}

static void name_object(struct pv_gambit *gambit, pv_addr address, pv_addr slot,
			struct pv_holder *holder)
{
	struct pv_object object;
	struct pv_place place;
	if (!pv_succeeded(pv_gambit_decode(gambit, address, &object)))
		return;
	holder->address = address;
	holder->type = pv_gambit_type_name(&gambit->runtime, object.type);
	holder->field = pv_gambit_name_field(&gambit->runtime, &object,
					     &(struct pv_edge){.slot = slot}, &place);
}

static struct pv_start root_with(struct pv_gambit *gambit, const struct pv_thread *collector,
				 pv_addr slot)
{
	struct search search = {.roots = {.gambit = gambit, .visit = try_root}, .slot = slot};
	/* The only place in the old half that it writes to is the stack. */
	if (pv_gambit_section_at(gambit, slot))
		return (struct pv_start){.sort = PV_GAMBIT_STACK};
	if (slot - gambit->state - GAMBIT_REGISTERS <
	    GAMBIT_SAVED + GAMBIT_AT(GAMBIT_SAVED_COUNT) - GAMBIT_REGISTERS)
		return (struct pv_start){.sort = PV_GAMBIT_REGISTER};
	/* It takes each will from its list by way of a variable of its own. */
	if (slot - collector->regs.r[PV_RSP] < COLLECTOR_FRAMES)
		return (struct pv_start){.sort = PV_GAMBIT_WILL};
	pv_gambit_each_fixed_root(&search.roots);
	return search.found;
}

struct pv_error *pv_gambit_holder(struct pv_runtime *runtime, const struct pv_thread *collector,
				  pv_addr slot, struct pv_holder *holder)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct pv_start start = {0};
	pv_addr address = 0;
	*holder = (struct pv_holder){0};
	if (pv_gambit_is_in_use(gambit, slot))
		address = pv_gambit_copy_at(gambit, slot);
	else if (!(address = pv_gambit_still_at(gambit, slot)))
		start = root_with(gambit, collector, slot);
	if (address)
		name_object(gambit, address, slot, holder);
	else if (start.sort)
		pv_gambit_name_root(runtime, &start, NULL, &holder->root);
	return pv_gambit_leave(gambit, NULL);
}
