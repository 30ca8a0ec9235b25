#include "runtime/ghc/holder.h"

#include "runtime/ghc/closure.h"
#include "runtime/ghc/edges.h"
#include "runtime/ghc/fields.h"
#include "runtime/ghc/locate.h"
#include "runtime/ghc/roots.h"
#include "runtime/ghc/segments.h"
#include "runtime/ghc/threads.h"
#include "runtime/ghc/types.h"

struct slot_search {
	struct pv_edge_visitor visitor;
	pv_addr slot;
	struct pv_edge edge;
	bool found;
};

static void try_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct slot_search *search = (struct slot_search *)visitor;
	if (edge->slot == search->slot && !edge->implied) {
		search->edge = *edge;
		search->found = true;
	}
}

static bool find_edge(struct pv_ghc *ghc, const struct pv_object *object,
		      struct slot_search *search)
{
	/* An array may be huge, and its elements need not be read to know where they are. */
	enum pv_ghc_closure_type type = ghc->types.items[object->type]->type;
	if (pv_ghc_is_array(type) || pv_ghc_is_small_array(type)) {
		pv_addr first = object->address + (pv_ghc_is_array(type)
							   ? GHC_AT(ghc, ARRAY_PAYLOAD)
							   : GHC_AT(ghc, SMALL_ARRAY_PAYLOAD));
		search->edge = (struct pv_edge){.slot = search->slot};
		return (search->slot - first) / GHC_WORD <
		       pv_ghc_word(ghc, object->address + GHC_AT(ghc, ARRAY_LENGTH));
	}
	pv_ghc_edges(ghc, object, &search->visitor);
	return search->found;
}

/* The collector points a weak pointer at its key's new copy before it keeps anything for it. */
static bool has_dead_key(struct pv_ghc *ghc, pv_addr weak)
{
	pv_addr key = pv_ghc_pointer(ghc, weak + GHC_AT(ghc, WEAK_KEY));
	struct pv_ghc_block block;
	return pv_ghc_in_heap(ghc, key) && pv_ghc_block(ghc, pv_ghc_descriptor(key), &block) &&
	       !(block.flags & (GHC_BF_EVACUATED | GHC_BF_NONMOVING));
}

static void name_if_root(struct pv_ghc *ghc, const struct pv_object *object,
			 const struct pv_edge *edge, struct pv_root *root)
{
	struct pv_start start = {.target = object->address};
	if (ghc->types.items[object->type]->type == GHC_STACK) {
		start.sort = PV_GHC_ROOT_STACK;
		start.detail = pv_ghc_stack_owner(ghc, object->address);
	} else if (edge->kind == PV_EDGE_KEYED && has_dead_key(ghc, object->address)) {
		start.sort = PV_GHC_ROOT_FINALIZER;
		start.detail = object->address;
	} else if (edge->kind != PV_EDGE_KEYED && !object->global) {
		return;
	}
	pv_ghc_name_root(&ghc->runtime, &start, edge, root);
}

/* Fills in `holder` only if the slot really is a pointer field of an object at `address`. */
static bool try_object(struct pv_ghc *ghc, pv_addr address, pv_addr slot, struct pv_holder *holder)
{
	struct pv_object object;
	struct slot_search search = {.visitor = {try_edge}, .slot = slot};
	if (!address || !pv_succeeded(pv_ghc_object(ghc, address, &object)) ||
	    slot - address >= object.size || !find_edge(ghc, &object, &search))
		return false;
	struct pv_ghc_info *info = ghc->types.items[object.type];
	struct pv_place place;
	holder->address = address;
	holder->type = pv_ghc_info_name(ghc, info);
	holder->field = pv_ghc_name_field(&ghc->runtime, &object, &search.edge, &place);
	name_if_root(ghc, &object, &search.edge, &holder->root);
	return true;
}

static bool try_mut_list(struct pv_ghc *ghc, pv_addr descriptor, pv_addr slot,
			 struct pv_holder *holder)
{
	struct pv_ghc_block block;
	uint64_t budget = pv_ghc_list_limit(ghc) / (GHC_BLOCK_SIZE / GHC_WORD);
	for (; budget-- && descriptor && pv_ghc_block(ghc, descriptor, &block);
	     descriptor = block.link) {
		pv_addr end = PV_MIN(block.free, block.start + GHC_BLOCK_SIZE);
		for (pv_addr entry = block.start; entry < end; entry += GHC_WORD) {
			pv_addr object = pv_ghc_word(ghc, entry);
			if (slot - object < GHC_BLOCK_SIZE && try_object(ghc, object, slot, holder))
				return true;
		}
	}
	return false;
}

static bool try_mut_lists(struct pv_ghc *ghc, unsigned generation, pv_addr slot,
			  struct pv_holder *holder)
{
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++) {
		pv_addr lists = pv_ghc_word(ghc, pv_ghc_capability(ghc, i) +
							 ghc->layout->capability.saved_mut_lists);
		if (try_mut_list(ghc, pv_ghc_word(ghc, lists + generation * GHC_WORD), slot,
				 holder))
			return true;
	}
	return false;
}

/* What is being scavenged was copied whole, so there is no slop from the scan pointer on. */
static pv_addr scavenged_object(struct pv_ghc *ghc, const struct pv_ghc_block *group, pv_addr slot)
{
	pv_addr at = group->scan;
	while (at >= group->start && at < slot) {
		const struct pv_ghc_info *info = pv_ghc_info(ghc, pv_ghc_word(ghc, at));
		uint64_t size = info ? pv_ghc_closure_size(ghc, info, at) : 0;
		if (!size)
			break;
		if (slot - at < size)
			return at;
		at += size;
	}
	return 0;
}

/* The collector follows the list of weak pointers through their last words. */
static void try_weak_link(struct pv_ghc *ghc, pv_addr start, pv_addr slot, struct pv_holder *holder)
{
	if (start + GHC_AT(ghc, WEAK_LINK) == slot &&
	    (pv_ghc_closure_is(ghc, start, GHC_WEAK) ||
	     pv_ghc_is_dead_weak(ghc, pv_ghc_closure_info(ghc, start))))
		holder->root = (struct pv_root){.kind = "weak", .name = "list"};
}

static void heap_holder(struct pv_ghc *ghc, pv_addr slot, struct pv_holder *holder)
{
	struct pv_ghc_block group;
	if (!pv_ghc_group(ghc, slot, &group))
		return;
	if (group.flags & GHC_BF_LARGE) {
		try_object(ghc, group.start, slot, holder);
		return;
	}
	if (pv_ghc_is_segment(group.flags)) {
		struct pv_ghc_cell cell;
		if (pv_ghc_cell(ghc, slot, &cell) && !try_object(ghc, cell.start, slot, holder))
			try_weak_link(ghc, cell.start, slot, holder);
		return;
	}
	if (try_object(ghc, scavenged_object(ghc, &group, slot), slot, holder))
		return;
	/* `free` lags behind in a block that is being filled. */
	pv_addr start, end = slot < group.free ? group.free : pv_ghc_block_end(&group);
	end = PV_MIN(end, pv_ghc_block_end(&group));
	bool sure = pv_ghc_walk_group(ghc, group.start, end, slot, &start) == PV_GHC_OBJECT;
	if ((sure && try_object(ghc, start, slot, holder)) ||
	    try_mut_lists(ghc, group.generation, slot, holder))
		return;
	try_weak_link(ghc, start, slot, holder);
}

/* Whether the slot is in one of the runtime system's tables, and then which root it is. */
static bool find_start(struct pv_ghc *ghc, pv_addr slot, struct pv_start *start)
{
	const struct pv_ghc_layout *layout = ghc->layout;
	uint64_t index = (slot - pv_ghc_word(ghc, ghc->at.stable_pointers)) / GHC_WORD;
	*start = (struct pv_start){.sort = PV_GHC_ROOT_STABLE_POINTER, .detail = index};
	if (index < pv_ghc_field(ghc, ghc->at.stable_pointer_count, 4))
		return true;
	*start = (struct pv_start){.target = pv_ghc_pointer(ghc, slot)};
	for (uint32_t i = 0; i < pv_ghc_generation_count(ghc); i++)
		if (slot == pv_ghc_generation(ghc, i) + layout->generation.weak_pointers)
			return true;
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++) {
		pv_addr capability = pv_ghc_capability(ghc, i);
		start->detail = i;
		if (slot - (capability + layout->capability.run_queue) <= GHC_WORD)
			start->sort = PV_GHC_ROOT_RUN_QUEUE;
		else if (layout->capability.inbox && slot == capability + layout->capability.inbox)
			start->sort = PV_GHC_ROOT_INBOX;
		if (start->sort)
			return true;
	}
	/* A thread in a wait queue, in a foreign call or being revived is itself the root. */
	start->sort = PV_GHC_ROOT_THREAD;
	return pv_ghc_closure_is(ghc, start->target, GHC_TSO);
}

struct pv_error *pv_ghc_holder(struct pv_runtime *runtime, const struct pv_thread *collector,
			       pv_addr slot, struct pv_holder *holder)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_start start;
	*holder = (struct pv_holder){0};
	if (pv_ghc_in_heap(ghc, slot))
		heap_holder(ghc, slot, holder);
	else if (pv_symbols_segment(runtime->symbols, slot, NULL) == PV_SEGMENT_DATA &&
		 pv_ghc_closure_is(ghc, slot - GHC_AT(ghc, INDIRECTEE), GHC_IND_STATIC))
		try_object(ghc, slot - GHC_AT(ghc, INDIRECTEE), slot, holder);
	else if (find_start(ghc, slot, &start))
		pv_ghc_name_root(runtime, &start, NULL, &holder->root);
	return pv_ghc_leave(ghc, NULL);
}
