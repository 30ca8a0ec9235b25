/* Where the objects are that have been made since the last collection, and in what order. */
#include "runtime/ghc/closure.h"
#include "runtime/ghc/turnover.h"

/* Goes along a list of groups, which may be damaged. Starts as {.next}. */
struct chain {
	pv_addr next;
	uint64_t length;
	struct pv_ghc_block block;
};

static bool chain_next(struct pv_ghc *ghc, struct chain *chain)
{
	if (!pv_ghc_in_heap(ghc, chain->next) ||
	    chain->length++ > (ghc->heap_end - ghc->heap_start) / GHC_BLOCK_SIZE ||
	    !pv_ghc_block(ghc, chain->next, &chain->block))
		return false;
	chain->next = chain->block.link;
	return true;
}

static void add_extent(struct pv_ghc *ghc, pv_extent_vec *extents, pv_addr start, pv_addr end,
		       uint32_t lane)
{
	if (start < end && pv_ghc_in_heap(ghc, start) && end <= ghc->heap_end)
		pv_ghc_allocated(ghc,
				 pv_vec_push(extents, (struct pv_extent){start, end, lane, 0}));
}

static pv_addr nursery_head(struct pv_ghc *ghc, uint64_t number)
{
	return pv_ghc_word(ghc, pv_ghc_word(ghc, ghc->at.nurseries) + number * GHC_NURSERY_SIZE);
}

static pv_addr pinned_slot(struct pv_ghc *ghc, uint32_t capability)
{
	return pv_ghc_capability(ghc, capability) + ghc->layout->capability.pinned_block;
}

struct pv_error *pv_ghc_open_window(struct pv_turnover *turnover)
{
	struct pv_ghc *ghc = pv_ghc_enter(&turnover->ghc->runtime);
	uint64_t nurseries = pv_ghc_field(ghc, ghc->at.nursery_count, 4);
	turnover->first_blocks.count = turnover->pinned_free.count = 0;
	for (uint64_t i = 0; i < PV_MIN(nurseries, pv_ghc_list_limit(ghc)); i++)
		pv_ghc_allocated(ghc, pv_vec_push(&turnover->first_blocks, nursery_head(ghc, i)));
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++) {
		pv_addr block = pv_ghc_word(ghc, pinned_slot(ghc, i));
		pv_addr free = block ? pv_ghc_word(ghc, block + GHC_BD_FREE) : 0;
		pv_ghc_allocated(ghc, pv_vec_push(&turnover->pinned_free, free));
	}
	return pv_ghc_leave(ghc, NULL);
}

/* The runtime puts each new block at the front of its list. */
static void reverse_from(pv_extent_vec *extents, size_t first)
{
	for (size_t last = extents->count; first + 1 < last; first++, last--) {
		struct pv_extent extent = extents->items[first];
		extents->items[first] = extents->items[last - 1];
		extents->items[last - 1] = extent;
	}
}

/* allocate() moves the blocks that it takes to before the one that Hp started in. */
static void add_nursery(struct pv_turnover *turnover, uint32_t number)
{
	struct pv_ghc *ghc = turnover->ghc;
	pv_extent_vec *young = &turnover->young;
	struct chain chain = {.next = nursery_head(ghc, number)};
	size_t first = young->count;
	while (chain.next != turnover->first_blocks.items[number] && chain_next(ghc, &chain))
		add_extent(ghc, young, chain.block.start, chain.block.free,
			   number * GHC_LANE_KINDS + GHC_LANE_ALLOCATE);
	reverse_from(young, first);
	while (chain_next(ghc, &chain)) {
		pv_addr end = pv_ghc_group_end(ghc, &chain.block);
		if (pv_map_get(&ghc->unused_nursery, chain.block.descriptor))
			break;
		add_extent(ghc, young, chain.block.start, end,
			   number * GHC_LANE_KINDS + GHC_LANE_HP);
	}
}

static void add_pinned_block(struct pv_turnover *turnover, uint32_t capability,
			     const struct pv_ghc_block *block)
{
	pv_addr was = capability < turnover->pinned_free.count
			      ? turnover->pinned_free.items[capability]
			      : 0;
	bool was_open = was > block->start && was <= pv_ghc_block_end(block);
	add_extent(turnover->ghc, &turnover->young, was_open ? was : block->start, block->free,
		   capability * GHC_LANE_KINDS + GHC_LANE_PINNED);
}

static void add_pinned(struct pv_turnover *turnover, uint32_t capability)
{
	struct pv_ghc *ghc = turnover->ghc;
	pv_addr slot = pinned_slot(ghc, capability);
	struct chain open = {.next = pv_ghc_word(ghc, slot)};
	struct chain full = {.next = pv_ghc_word(ghc, slot + GHC_WORD)};
	size_t first = turnover->young.count;
	if (chain_next(ghc, &open))
		add_pinned_block(turnover, capability, &open.block);
	while (chain_next(ghc, &full))
		add_pinned_block(turnover, capability, &full.block);
	reverse_from(&turnover->young, first);
}

static void add_large(struct pv_turnover *turnover)
{
	struct pv_ghc *ghc = turnover->ghc;
	struct chain chain = {
		.next = pv_ghc_word(ghc, pv_ghc_generation(ghc, 0) +
						 ghc->layout->generation.large_objects)};
	size_t first = turnover->young.count;
	while (chain_next(ghc, &chain) && !(chain.block.flags & GHC_BF_EVACUATED))
		add_extent(ghc, &turnover->young, chain.block.start, chain.block.free,
			   GHC_LANE_LARGE);
	reverse_from(&turnover->young, first);
}

/* setNumCapabilities adds a nursery in mid-window. Being new, its blocks ascend from the first. */
static pv_addr guess_first_block(struct pv_ghc *ghc, uint32_t number)
{
	struct chain chain = {.next = nursery_head(ghc, number)};
	while (chain_next(ghc, &chain) && chain.next && chain.next < chain.block.descriptor)
		continue;
	return chain.block.descriptor;
}

struct pv_error *pv_ghc_young(struct pv_turnover *turnover, const pv_extent_vec **extents)
{
	struct pv_ghc *ghc = pv_ghc_enter(&turnover->ghc->runtime);
	uint64_t nurseries = pv_ghc_field(ghc, ghc->at.nursery_count, 4);
	*extents = &turnover->young;
	turnover->young.count = 0;
	for (uint32_t i = 0; i < PV_MIN(nurseries, pv_ghc_list_limit(ghc)); i++) {
		if (i == turnover->first_blocks.count &&
		    !pv_ghc_allocated(
			    ghc, pv_vec_push(&turnover->first_blocks, guess_first_block(ghc, i))))
			break;
		add_nursery(turnover, i);
	}
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++)
		add_pinned(turnover, i);
	add_large(turnover);
	return pv_ghc_leave(ghc, NULL);
}

/* The size of what looks like a new object, or 0. What is pinned is an array of bytes. */
static uint64_t size_at(struct pv_ghc *ghc, pv_addr address, pv_addr end, bool pinned,
			const struct pv_ghc_info **info)
{
	uint64_t header = pv_ghc_word(ghc, address);
	*info = pv_ghc_guess_info(ghc, header);
	if (!*info || pv_ghc_is_static_only((*info)->type) ||
	    (pinned && (*info)->type != GHC_ARR_WORDS))
		return 0;
	uint64_t size = pv_ghc_closure_size(ghc, *info, address);
	return size >= 2 * GHC_WORD && size <= end - address ? size : 0;
}

/* What follows an object that has shrunk was part of it. */
struct pv_error *pv_ghc_newborns(struct pv_turnover *turnover, const struct pv_extent *extent,
				 pv_newborn_vec *newborns)
{
	struct pv_ghc *ghc = pv_ghc_enter(&turnover->ghc->runtime);
	bool pinned = pv_ghc_field(ghc, pv_ghc_descriptor(extent->start) + GHC_BD_FLAGS, 2) &
		      GHC_BF_PINNED;
	size_t first = newborns->count;
	pv_addr counted = extent->start;
	for (pv_addr at = extent->start; at < extent->end;) {
		const struct pv_ghc_info *info;
		uint64_t size = size_at(ghc, at, extent->end, pinned, &info);
		if (!size) {
			at += GHC_WORD;
			continue;
		}
		if (newborns->count > first && !pinned) {
			newborns->items[newborns->count - 1].size += at - counted;
			counted = at;
		}
		struct pv_newborn newborn = {at, at + size - counted, info->key,
					     info->type == GHC_BLACKHOLE, 0};
		if (!pv_ghc_allocated(ghc, pv_vec_push(newborns, newborn)))
			break;
		counted = at += size;
		if (extent->lane == GHC_LANE_LARGE)
			break;
	}
	if (newborns->count > first)
		newborns->items[newborns->count - 1].size += extent->end - counted;
	return pv_ghc_leave(ghc, NULL);
}
