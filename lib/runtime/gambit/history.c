/*
 * Every collection moves every movable object to the other half of some section, and frees still
 * objects before it ends. So an address is handed out at most once between two collections.
 */
#include "runtime/gambit/history.h"

#include "runtime/gambit/landmarks.h"
#include "runtime/gambit/objects.h"
#include "runtime/gambit/spaces.h"
#include "runtime/gambit/types.h"

enum gate {
	GATE_OUTSET,
	GATE_WHOLE,  /* a collection starts or ends */
	GATE_SETTLED /* the last time at which the old half is sure to be there */
};

static struct pv_error *find_fence(struct pv_gambit *gambit, pv_addr address,
				   struct pv_fence *fence)
{
	bool is_still = !pv_gambit_section_at(gambit, address);
	*fence = (struct pv_fence){.header = pv_gambit_header(gambit, address), .note = is_still};
	/* `goto` stops before a header is written, so any word may be where it will be. */
	if (pv_gambit_is_return_label(gambit, fence->header) &&
	    !pv_gambit_in(pv_gambit_active_half(gambit, GAMBIT_HEAP_SECTION), address))
		return pv_error(PV_ERR_CANNOT_TELL,
				"The frames at 0x%" PRIx64 " are still on the stack, where nothing "
				"allocated them. Trace the continuation that has captured them: "
				"`provenance retainers` shows it.",
				address);
	pv_probe_list_add(&fence->gates, pv_probe_code(gambit->code.outset), GATE_OUTSET);
	pv_probe_list_add(&fence->gates, pv_probe_code(gambit->code.end), GATE_WHOLE);
	if (is_still)
		return NULL;
	pv_probe_list_add(&fence->gates, pv_probe_code(gambit->code.collector.start), GATE_WHOLE);
	pv_probe_list_add(&fence->gates, pv_probe_code(gambit->code.settled), GATE_SETTLED);
	return NULL;
}

static struct pv_error *fence_of(struct pv_runtime *runtime, pv_addr address,
				 struct pv_fence *fence)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	return pv_gambit_leave(gambit, find_fence(gambit, address, fence));
}

pv_addr pv_gambit_copy_of(struct pv_gambit *gambit, pv_addr address)
{
	uint64_t word = pv_gambit_word(gambit, address);
	return pv_gambit_tag(word) == GAMBIT_FORWARDED && !pv_gambit_is_in_use(gambit, address) &&
			       pv_gambit_section_at(gambit, address)
		       ? pv_gambit_untag(word)
		       : 0;
}

static bool is_there(struct pv_gambit *gambit, const struct pv_fence *fence, pv_addr address,
		     unsigned gate)
{
	if (gate == GATE_OUTSET)
		return false;
	if (gate == GATE_SETTLED)
		return !pv_gambit_copy_of(gambit, address);
	bool is_still = fence->note;
	return is_still ? pv_gambit_still_at(gambit, address) == address
			: pv_gambit_is_in_use(gambit, address);
}

static struct pv_error *at_gate(struct pv_runtime *runtime, const struct pv_fence *fence,
				pv_addr address, unsigned gate, uint64_t stored,
				enum pv_tenancy *tenancy)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	*tenancy = is_there(gambit, fence, address, gate) ? PV_TENANT_STAYS : PV_TENANT_ABSENT;
	return pv_gambit_leave(gambit, NULL);
}

/* A program may shrink an object, and may turn it into one of another subtype. */
static bool can_become(struct pv_runtime *runtime, uint64_t first, uint64_t later)
{
	unsigned before = pv_gambit_subtype(first), after = pv_gambit_subtype(later);
	return pv_gambit_kind(first) == pv_gambit_kind(later) &&
	       pv_gambit_bytes(first) >= pv_gambit_bytes(later) &&
	       (before == after || (before != GAMBIT_PAIR && after != GAMBIT_PAIR &&
				    (before >= GAMBIT_FOREIGN) == (after >= GAMBIT_FOREIGN)));
}

/* A section may serve as the stack first, and malloc's memory may have had any other use. */
bool pv_gambit_stores_header(struct pv_gambit *gambit, const struct pv_thread *thread,
			     const struct pv_store *store)
{
	if (!pv_gambit_is_header(store->after))
		return false;
	if (pv_gambit_kind(store->after) == GAMBIT_STILL)
		return pv_gambit_in(gambit->code.still_maker, thread->regs.r[PV_RIP]);
	if (pv_gambit_in(pv_gambit_active_half(gambit, GAMBIT_HEAP_SECTION), store->address))
		return true;
	return store->after == (GAMBIT_AT(2) << 8 | GAMBIT_CONTINUATION << 3) &&
	       pv_gambit_in(pv_gambit_active_half(gambit, GAMBIT_STACK_SECTION), store->address);
}

static bool is_making(struct pv_runtime *runtime, const struct pv_fence *fence,
		      const struct pv_thread *thread, const struct pv_store *store)
{
	return pv_gambit_stores_header(pv_gambit_enter(runtime), thread, store) &&
	       can_become(runtime, store->after, fence->header);
}

static struct pv_error *gone_to(struct pv_runtime *runtime, pv_addr address, pv_addr *to)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	*to = pv_gambit_copy_of(gambit, address);
	return pv_gambit_leave(gambit, NULL);
}

/* A collection also makes objects of its own, out of the frames that are captured on the stack. */
static struct pv_error *is_copy(struct pv_runtime *runtime, pv_addr address, bool *copies)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct pv_thread thread;
	PV_TRY(pv_target_thread(runtime->target, &thread));
	*copies = pv_gambit_phase_now(gambit) == PV_PHASE_COLLECTING &&
		  pv_gambit_is_in_use(gambit, address) &&
		  (pv_gambit_subtype(pv_gambit_word(gambit, address)) != GAMBIT_FRAME ||
		   pv_gambit_is_copier(gambit, thread.regs.r[PV_RIP]));
	return pv_gambit_leave(gambit, NULL);
}

static const char *type_of_header(struct pv_runtime *runtime, uint64_t header)
{
	return pv_gambit_is_header(header)
		       ? pv_gambit_type_name(runtime, pv_gambit_type_by_header(header))
		       : NULL;
}

/* The copy's address replaces the old header, and then the pointer that led to it. */
static void observe(struct pv_runtime *runtime, const struct pv_thread *thread,
		    struct pv_copy *copy, const struct pv_store *store)
{
	if (pv_gambit_untag(store->after) != copy->to || !pv_gambit_is_pointer(store->after))
		return;
	if (!copy->from && store->before == copy->header)
		copy->from = store->address;
	else if (!copy->slot && copy->from && pv_gambit_untag(store->before) == copy->from)
		copy->slot = store->address;
}

static const char *explain_static(struct pv_runtime *runtime, pv_addr address)
{
	return "Compiled constants, procedures that capture nothing, and interned symbols and "
	       "keywords are permanent: the collector neither counts nor frees them.";
}

static const char *explain_death(struct pv_runtime *runtime, uint64_t header)
{
	if (pv_gambit_subtype(header) != GAMBIT_FRAME)
		return NULL;
	return "A frame is copied back to the stack when its procedure is returned to.";
}

const struct pv_history_ops pv_gambit_history = {
	.fence = fence_of,
	.at_gate = at_gate,
	.is_making = is_making,
	.gone_to = gone_to,
	.is_copy = is_copy,
	.type_of_header = type_of_header,
	.can_become = can_become,
	.observe = observe,
	.untag = pv_gambit_untag,
	.explain_static = explain_static,
	.explain_death = explain_death,
};
