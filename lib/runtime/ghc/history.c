#include "runtime/ghc/history.h"

#include <string.h>

#include "runtime/ghc/blocks.h"
#include "runtime/ghc/compaction.h"
#include "runtime/ghc/segments.h"
#include "runtime/ghc/state.h"
#include "runtime/ghc/types.h"

#define FORWARDING_TAG 1
#define UNMOVED (GHC_BF_LARGE | GHC_BF_PINNED | GHC_BF_COMPACT)
/* More than the stack frame of any routine that copies. */
#define COPIER_FRAME 1024

static struct pv_error *find_group(struct pv_ghc *ghc, pv_addr address, struct pv_ghc_block *group)
{
	if (pv_ghc_group(ghc, address, group))
		return NULL;
	return pv_error(PV_ERR_NOT_OBJECT,
			"0x%" PRIx64 " is not in a block that holds objects. List live ones with "
			"`provenance objects TYPE`.",
			address);
}

/* A compaction that went unseen would give this object the past of another. */
static struct pv_error *find_compactor(struct pv_ghc *ghc, pv_addr *compactor)
{
	*compactor = pv_ghc_symbol(ghc, "compact");
	if (*compactor)
		return NULL;
	return pv_error(PV_ERR_CANNOT_TELL,
			"The runtime system's function `compact` cannot be found, so the moves "
			"that it makes would be missed. Link the program without -dynamic, and do "
			"not strip it.");
}

/*
 * Haskell code, allocate() and the collector all start from the group's `free`, and each stores it
 * back once it has gone past the address. Only compaction reuses an address below `free`.
 * A segment's next cell is this one only while this one is free.
 */
static struct pv_error *find_fence(struct pv_runtime *runtime, pv_addr address,
				   struct pv_fence *fence)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_ghc_block group = {0};
	struct pv_ghc_cell cell;
	struct pv_error *error = find_group(ghc, address, &group);
	*fence = (struct pv_fence){
		.word = group.descriptor + GHC_BD_FREE,
		.mask = UINT64_MAX,
		.low = address + 1,
		.high = pv_ghc_block_end(&group),
		.until_next_collection = !group.flags && !group.generation,
	};
	if (pv_ghc_is_segment(group.flags) && pv_ghc_cell(ghc, address, &cell))
		*fence = (struct pv_fence){.word = cell.segment + GHC_SEGMENT_NEXT_FREE,
					   .mask = UINT16_MAX,
					   .low = cell.index + 1,
					   .high = cell.index - 1,
					   .closes_first = true};
	else if (!error && !(group.flags & UNMOVED))
		error = find_compactor(ghc, &fence->compactor);
	return pv_ghc_leave(ghc, error);
}

/*
 * The collector copies only into blocks that it has marked as evacuated, and nothing else does; or
 * into segments, where the program also puts what stands for a CAF's value.
 */
static struct pv_error *is_copy(struct pv_runtime *runtime, pv_addr address, bool *copy)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_ghc_block group = {0};
	struct pv_error *error = find_group(ghc, address, &group);
	*copy = pv_ghc_is_segment(group.flags)
			? pv_ghc_is_collecting(ghc)
			: (group.flags & (GHC_BF_EVACUATED | UNMOVED)) == GHC_BF_EVACUATED;
	return pv_ghc_leave(ghc, error);
}

static const char *type_of_header(struct pv_runtime *runtime, uint64_t header)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_ghc_info *info = pv_ghc_info(ghc, header);
	return info ? pv_ghc_info_name(ghc, info) : NULL;
}

static pv_addr lazy_code(struct pv_runtime *runtime, uint64_t header)
{
	const struct pv_ghc_info *info = pv_ghc_info(pv_ghc_enter(runtime), header);
	return info && pv_ghc_is_thunk(info->type) ? header : 0;
}

/* Only a CAF makes an object that is a black hole from the start. */
static bool is_for_global(struct pv_runtime *runtime, uint64_t header)
{
	const struct pv_ghc_info *info = pv_ghc_info(pv_ghc_enter(runtime), header);
	return info && info->type == GHC_BLACKHOLE;
}

/* Closure types that differ only by being dirty or frozen. */
static enum pv_ghc_closure_type family(enum pv_ghc_closure_type type)
{
	if (pv_ghc_is_array(type))
		return GHC_MUT_ARR_PTRS_CLEAN;
	if (pv_ghc_is_small_array(type))
		return GHC_SMALL_MUT_ARR_PTRS_CLEAN;
	if (type == GHC_MVAR_DIRTY)
		return GHC_MVAR_CLEAN;
	if (type == GHC_MUT_PRIM)
		return GHC_PRIM;
	return type == GHC_MUT_VAR_DIRTY ? GHC_MUT_VAR_CLEAN : type;
}

static bool can_become(struct pv_runtime *runtime, uint64_t first, uint64_t later)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	const struct pv_ghc_info *was = pv_ghc_info(ghc, first);
	const struct pv_ghc_info *is = pv_ghc_info(ghc, later);
	if (!was || !is || was == is)
		return was && is;
	if (pv_ghc_is_constructor(was->type) || pv_ghc_is_function(was->type))
		return false;
	if (is->type == GHC_BLACKHOLE || is->type == GHC_IND || is->type == GHC_WHITEHOLE)
		return true;
	if (was->type == GHC_WEAK)
		return pv_ghc_is_dead_weak(ghc, is);
	/* A message is made locked, and is unlocked once it is whole. */
	if (was->type == GHC_WHITEHOLE)
		return family(is->type) == GHC_PRIM;
	return !pv_ghc_is_thunk(was->type) && family(was->type) == family(is->type);
}

static pv_addr untag(uint64_t pointer)
{
	return pointer & ~GHC_TAG_MASK;
}

static pv_addr forwarded(struct pv_runtime *runtime, uint64_t header)
{
	return (header & GHC_TAG_MASK) == FORWARDING_TAG ? untag(header) : 0;
}

/*
 * The forwarding pointer and the new value of the slot can be the same word. What they replace
 * tells them apart: an info pointer (the object's own, or a lock's), or a pointer into the heap.
 */
static void observe(struct pv_runtime *runtime, const struct pv_thread *thread,
		    struct pv_copy *copy, const struct pv_store *store)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	if (untag(store->after) != copy->to || store->before == store->after)
		return;
	const struct pv_ghc_info *replaced = pv_ghc_guess_info(ghc, store->before);
	if (store->before == copy->header || (replaced && replaced->type == GHC_WHITEHOLE)) {
		if (!copy->from && forwarded(runtime, store->after))
			copy->from = store->address;
	} else if (!copy->slot) {
		copy->slot = store->address;
	}
}

/* Selector thunks are copied deep inside a recursion, and so have no entry here. */
static bool copier(struct pv_runtime *runtime, const struct pv_thread *thread,
		   struct pv_probe *entry, enum pv_reg *slot)
{
	static const char *const names[] = {"evacuate", "evacuate1", "evacuate_BLACKHOLE",
					    "evacuate_BLACKHOLE1"};
	uint64_t sp = thread->regs.r[PV_RSP];
	for (size_t i = 0; i < PV_COUNT(names); i++) {
		struct pv_symbol symbol;
		if (!pv_symbols_find(runtime->symbols, names[i], &symbol) ||
		    thread->regs.r[PV_RIP] - symbol.address >= symbol.size)
			continue;
		/* The condition rules out other threads, and calls that this one has made. */
		*entry = (struct pv_probe){.kind = PV_PROBE_CODE,
					   .address = symbol.address,
					   .condition = {true, PV_RSP, sp, sp + COPIER_FRAME}};
		*slot = PV_RDI;
		return true;
	}
	return false;
}

static const char *explain_static(struct pv_runtime *runtime, pv_addr address)
{
	struct pv_symbol table;
	if (!pv_symbols_before(runtime->symbols, address, &table) ||
	    (strcmp(table.name, "stg_INTLIKE_closure") != 0 &&
	     strcmp(table.name, "stg_CHARLIKE_closure") != 0))
		return NULL;
	return "The collector replaces each small Int and Char with a shared one like this. Trace "
	       "the object that holds it, or trace it before its first collection.";
}

static const char *explain_death(struct pv_runtime *runtime, uint64_t header)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_ghc_info *info = pv_ghc_info(ghc, header);
	if (!info)
		return NULL;
	if (info->type == GHC_BLACKHOLE || info->type == GHC_IND ||
	    info->type == GHC_THUNK_SELECTOR)
		return "It was a thunk that had a value by then. Whatever still pointed to it now "
		       "points to its value, which may live on.";
	const char *name = pv_ghc_info_name(ghc, info);
	if (!strcmp(name, "GHC.Types.I#") || !strcmp(name, "GHC.Types.C#"))
		return "If its value was under 256, whatever still pointed to it now points to a "
		       "shared static one.";
	return NULL;
}

const struct pv_history_ops pv_ghc_history = {
	.fence = find_fence,
	.slid_from = pv_ghc_slid_from,
	.is_copy = is_copy,
	.type_of_header = type_of_header,
	.lazy_code = lazy_code,
	.is_for_global = is_for_global,
	.can_become = can_become,
	.observe = observe,
	.forwarded = forwarded,
	.copier = copier,
	.untag = untag,
	.explain_static = explain_static,
	.explain_death = explain_death,
};
