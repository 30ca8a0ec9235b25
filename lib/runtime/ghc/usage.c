#include "runtime/ghc/usage.h"

#include "runtime/ghc/bare.h"
#include "runtime/ghc/segments.h"
#include "runtime/ghc/state.h"

/* An entry in the list of address ranges that have been given back to the system. */
enum {
	HOLE_NEXT = 8,
	HOLE_ADDRESS = 16,
	HOLE_SIZE = 24
};

struct inventory {
	struct pv_ghc *ghc;
	struct pv_usage *usage;
	struct pv_map open_pinned, new_pinned; /* sets of descriptors */
};

static struct pv_error *read_variable(struct pv_ghc *ghc, const char *name, uint64_t *value)
{
	struct pv_symbol symbol;
	if (!pv_symbols_find(ghc->runtime.symbols, name, &symbol))
		return pv_error(PV_ERR_UNSUPPORTED,
				"This build of %s has no symbol %s, so its memory cannot be "
				"accounted for. Use a build that is not stripped.",
				ghc->runtime.name, name);
	*value = pv_ghc_word(ghc, symbol.address);
	return NULL;
}

static bool note(struct pv_ghc *ghc, struct pv_map *set, pv_addr descriptor)
{
	return pv_ghc_in_heap(ghc, descriptor) && !pv_map_get(set, descriptor) &&
	       pv_ghc_allocated(ghc, pv_map_put(set, descriptor, ghc));
}

/* A pinned block joins a generation only at the first collection after it has been filled. */
static void find_young_pinned(struct inventory *inventory)
{
	struct pv_ghc *ghc = inventory->ghc;
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++) {
		pv_addr filling = pv_ghc_capability(ghc, i) + ghc->layout->capability.pinned_block;
		note(ghc, &inventory->open_pinned, pv_ghc_word(ghc, filling));
		pv_addr filled = pv_ghc_word(ghc, filling + GHC_WORD);
		while (note(ghc, &inventory->new_pinned, filled))
			filled = pv_ghc_word(ghc, filled + GHC_BD_LINK);
	}
}

/* Freeing a compact block clears only its first descriptor, so the others' flags outlive it. */
static bool holds_objects(struct pv_ghc *ghc, const struct pv_ghc_block *group)
{
	return group->generation < pv_ghc_generation_count(ghc) &&
	       group->generation_address == pv_ghc_generation(ghc, group->generation) &&
	       (!(group->flags & GHC_BF_COMPACT) || pv_ghc_word(ghc, group->start) == group->start);
}

static enum pv_region_kind kind_of(struct pv_ghc *ghc, const struct pv_ghc_block *group)
{
	if (group->free == UINT64_MAX)
		return PV_REGION_FREE;
	if (!holds_objects(ghc, group))
		return PV_REGION_COLLECTOR;
	if (group->flags & GHC_BF_COMPACT)
		return PV_REGION_COMPACT;
	if (group->flags & GHC_BF_PINNED && group->blocks == 1)
		return PV_REGION_PINNED;
	if (group->flags & GHC_BF_LARGE)
		return PV_REGION_LARGE;
	return group->generation || group->flags ? PV_REGION_OBJECTS : PV_REGION_NURSERY;
}

static struct pv_region region_of(struct inventory *inventory, const struct pv_ghc_block *group)
{
	struct pv_ghc *ghc = inventory->ghc;
	struct pv_region region = {.start = group->start,
				   .size = group->blocks * GHC_BLOCK_SIZE,
				   .kind = kind_of(ghc, group)};
	if (region.kind == PV_REGION_COMPACT) {
		region.keeper = pv_ghc_word(ghc, group->start + GHC_COMPACT_BLOCK_OWNER);
		region.used = region.size;
		region.counted =
			pv_ghc_field(ghc, pv_ghc_descriptor(region.keeper) + GHC_BD_FLAGS, 2) &
			GHC_BF_EVACUATED;
	} else if (region.kind == PV_REGION_OBJECTS && pv_ghc_is_segment(group->flags)) {
		region.used = pv_ghc_segment_use(ghc, group->start);
		region.counted = true;
	} else if (region.kind < PV_REGION_COMPACT) {
		region.used = PV_MIN(group->free - group->start, region.size);
		region.open = pv_map_get(&inventory->open_pinned, group->descriptor);
		region.counted = group->flags & GHC_BF_EVACUATED && !region.open &&
				 !pv_map_get(&inventory->new_pinned, group->descriptor);
	}
	return region;
}

static bool add(struct inventory *inventory, struct pv_region region)
{
	return pv_ghc_allocated(inventory->ghc, pv_vec_push(&inventory->usage->regions, region));
}

/* Gives the next megablock that has descriptors. What makes no sense is left out. */
static pv_addr add_megablock(struct inventory *inventory, pv_addr megablock)
{
	struct pv_ghc *ghc = inventory->ghc;
	pv_addr at = megablock + GHC_FIRST_BLOCK_OFF, end = megablock + GHC_MBLOCK_SIZE;
	struct pv_ghc_block group;
	add(inventory, (struct pv_region){.start = megablock,
					  .size = GHC_FIRST_BLOCK_OFF,
					  .kind = PV_REGION_DESCRIPTORS});
	while (at < end && pv_ghc_block(ghc, pv_ghc_descriptor(at), &group) && group.start == at &&
	       group.blocks && pv_ghc_block_end(&group) <= ghc->heap_end &&
	       (pv_ghc_block_end(&group) <= end || !(pv_ghc_block_end(&group) % GHC_MBLOCK_SIZE)) &&
	       add(inventory, region_of(inventory, &group)))
		at = pv_ghc_block_end(&group);
	return PV_MAX(at, end);
}

static struct pv_error *take(struct inventory *inventory)
{
	struct pv_ghc *ghc = inventory->ghc;
	struct pv_usage *usage = inventory->usage;
	uint64_t held, most, hole;
	PV_TRY(pv_ghc_require_symbols(ghc));
	PV_TRY(pv_ghc_require_heap(ghc));
	PV_TRY(read_variable(ghc, "mblocks_allocated", &held));
	PV_TRY(read_variable(ghc, "peak_mblocks_allocated", &most));
	PV_TRY(read_variable(ghc, "free_list_head", &hole));
	usage->heap_bytes = held * GHC_MBLOCK_SIZE;
	usage->returned_bytes = (PV_MAX(most, held) - held) * GHC_MBLOCK_SIZE;
	usage->allocated_bytes = pv_ghc_word(ghc, ghc->at.stats + ghc->layout->stats.allocated);
	find_young_pinned(inventory);
	for (pv_addr at = ghc->heap_start; pv_ghc_in_heap(ghc, at) && !ghc->memory.failure;) {
		if (hole && pv_ghc_word(ghc, hole + HOLE_ADDRESS) == at) {
			uint64_t size =
				PV_MIN(pv_ghc_word(ghc, hole + HOLE_SIZE), ghc->heap_end - at);
			at += PV_MAX(size, GHC_MBLOCK_SIZE);
			hole = pv_ghc_word(ghc, hole + HOLE_NEXT);
		} else {
			at = add_megablock(inventory, at);
		}
	}
	return NULL;
}

struct pv_error *pv_ghc_usage(struct pv_runtime *runtime, struct pv_usage *usage)
{
	struct inventory inventory = {.ghc = pv_ghc_enter(runtime), .usage = usage};
	struct pv_error *error = take(&inventory);
	pv_map_deinit(&inventory.open_pinned, NULL);
	pv_map_deinit(&inventory.new_pinned, NULL);
	return pv_ghc_leave(inventory.ghc, error);
}
