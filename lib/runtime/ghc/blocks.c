#include "runtime/ghc/blocks.h"

#include "runtime/ghc/mutators.h"
#include "runtime/ghc/segments.h"

#define FREE_GROUP UINT64_MAX

bool pv_ghc_block(struct pv_ghc *ghc, pv_addr descriptor, struct pv_ghc_block *block)
{
	*block = (struct pv_ghc_block){.descriptor = descriptor};
	if (!pv_memory_at(&ghc->memory, descriptor))
		return false;
	block->start = pv_ghc_word(ghc, descriptor + GHC_BD_START);
	block->free = pv_ghc_word(ghc, descriptor + GHC_BD_FREE);
	block->link = pv_ghc_word(ghc, descriptor + GHC_BD_LINK);
	block->scan = pv_ghc_word(ghc, descriptor + GHC_BD_SCAN);
	block->generation_address = pv_ghc_word(ghc, descriptor + GHC_BD_GEN);
	block->generation = pv_ghc_field(ghc, descriptor + GHC_BD_GEN_NO, 2);
	block->flags = pv_ghc_field(ghc, descriptor + GHC_BD_FLAGS, 2);
	block->blocks = pv_ghc_field(ghc, descriptor + GHC_BD_BLOCKS, 4);
	return true;
}

/* False unless the block at `start` has a descriptor of its own that heads a group. */
static bool read_head(struct pv_ghc *ghc, pv_addr start, struct pv_ghc_block *group)
{
	return pv_ghc_block(ghc, pv_ghc_descriptor(start), group) && group->start == start &&
	       group->blocks > 0;
}

static bool is_free_megablock(const struct pv_ghc_block *first)
{
	return first->free == FREE_GROUP && first->blocks >= GHC_BLOCKS_PER_MBLOCK;
}

/*
 * The first group of the megablock that manages `address`. In a group of several megablocks only
 * the first has descriptors; the others hold data there, or the marks of when they were last free.
 */
static bool first_group(struct pv_ghc *ghc, pv_addr address, struct pv_ghc_block *group)
{
	pv_addr megablock = address - address % GHC_MBLOCK_SIZE;
	for (; pv_ghc_in_heap(ghc, megablock); megablock -= GHC_MBLOCK_SIZE) {
		if (read_head(ghc, megablock + GHC_FIRST_BLOCK_OFF, group) &&
		    !is_free_megablock(group))
			return address - megablock < GHC_MBLOCK_SIZE ||
			       address < pv_ghc_block_end(group);
	}
	return false;
}

bool pv_ghc_group(struct pv_ghc *ghc, pv_addr address, struct pv_ghc_block *group)
{
	if (!first_group(ghc, address, group) || address < group->start)
		return false;
	/* Descriptors inside a group are stale, so only this walk can find the head. */
	while (address >= pv_ghc_block_end(group))
		if (!read_head(ghc, pv_ghc_block_end(group), group))
			return false;
	return group->free != FREE_GROUP && group->generation < pv_ghc_generation_count(ghc) &&
	       group->generation_address == pv_ghc_generation(ghc, group->generation);
}

static void note_unused(struct pv_ghc *ghc, pv_addr descriptor)
{
	while (pv_ghc_in_heap(ghc, descriptor) && !pv_map_get(&ghc->unused_nursery, descriptor) &&
	       pv_ghc_allocated(ghc, pv_map_put(&ghc->unused_nursery, descriptor, ghc)))
		descriptor = pv_ghc_word(ghc, descriptor + GHC_BD_LINK);
}

/* A nursery block keeps its old contents and free pointer until allocation comes round to it. */
static void find_unused_nursery(struct pv_ghc *ghc)
{
	const struct pv_ghc_layout *layout = ghc->layout;
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++) {
		pv_addr registers = pv_ghc_capability(ghc, i) + layout->capability.registers;
		pv_addr current = pv_ghc_word(ghc, registers + layout->registers.current_nursery);
		note_unused(ghc, pv_ghc_word(ghc, current + GHC_BD_LINK));
	}
	pv_addr nurseries = pv_ghc_word(ghc, ghc->at.nurseries);
	uint64_t count = pv_ghc_field(ghc, ghc->at.nursery_count, 4);
	count = PV_MIN(count, pv_ghc_list_limit(ghc));
	for (uint64_t i = pv_ghc_word(ghc, ghc->at.next_nursery); i < count; i++)
		note_unused(ghc, pv_ghc_word(ghc, nurseries + i * GHC_NURSERY_SIZE));
	ghc->knows_nursery = true;
}

pv_addr pv_ghc_group_end(struct pv_ghc *ghc, const struct pv_ghc_block *group)
{
	if (group->generation == 0 && group->flags == 0) {
		pv_ghc_find_mutators(ghc);
		pv_vec_each(mutator, &ghc->mutators)
			if (mutator->nursery_block == group->start)
				return mutator->hp_end;
		if (!ghc->knows_nursery)
			find_unused_nursery(ghc);
		if (pv_map_get(&ghc->unused_nursery, group->descriptor))
			return group->start;
	}
	pv_addr end = pv_ghc_is_segment(group->flags) ? pv_ghc_block_end(group) : group->free;
	if (group->flags & GHC_BF_COMPACT) {
		pv_addr region = pv_ghc_word(ghc, group->start + GHC_COMPACT_BLOCK_OWNER);
		if (pv_ghc_word(ghc, region + GHC_AT(ghc, COMPACT_NURSERY)) == group->start)
			end = pv_ghc_word(ghc, region + GHC_AT(ghc, COMPACT_HP));
	}
	return PV_MIN(PV_MAX(end, group->start), pv_ghc_block_end(group));
}

pv_addr pv_ghc_compact_owner(struct pv_ghc *ghc, pv_addr object)
{
	/* Here, unlike elsewhere, every block of a group links to the head. */
	pv_addr descriptor = pv_ghc_descriptor(object);
	if (pv_ghc_field(ghc, descriptor + GHC_BD_BLOCKS, 4) == 0)
		descriptor = pv_ghc_word(ghc, descriptor + GHC_BD_LINK);
	pv_addr start = pv_ghc_word(ghc, descriptor + GHC_BD_START);
	return pv_ghc_word(ghc, start + GHC_COMPACT_BLOCK_OWNER);
}
