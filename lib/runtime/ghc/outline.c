#include "runtime/ghc/outline.h"

#include "runtime/ghc/blocks.h"
#include "runtime/ghc/closure.h"
#include "runtime/ghc/edges.h"
#include "runtime/ghc/mutators.h"

/* A block, whose objects tend to come together. */
struct block_view {
	pv_addr start;
	const uint64_t *words; /* NULL if its objects need a full scan */
};

static void view_block(struct pv_ghc *ghc, pv_addr start, struct block_view *view)
{
	*view = (struct block_view){.start = start};
	if (pv_ghc_in_heap(ghc, start) && !ghc->is_half_moved &&
	    !(pv_ghc_field(ghc, pv_ghc_descriptor(start) + GHC_BD_FLAGS, 2) & GHC_BF_COMPACT) &&
	    !pv_ghc_may_be_half_built(ghc, start, GHC_BLOCK_SIZE))
		view->words = pv_memory_at(&ghc->memory, start);
}

/* Finds all the closures first, so that their cache misses overlap. */
static void find_closures(struct pv_ghc *ghc, const struct pv_batch *batch,
			  const uint64_t **closures)
{
	struct block_view view = {0};
	for (size_t i = 0; i < batch->count; i++) {
		pv_addr address = batch->addresses[i];
		uint64_t offset = address % GHC_BLOCK_SIZE;
		if (address - offset != view.start)
			view_block(ghc, address - offset, &view);
		closures[i] =
			view.words && !(offset % GHC_WORD) ? view.words + offset / GHC_WORD : NULL;
		__builtin_prefetch(closures[i]);
	}
}

/* These have a size in their tables, but pointers that need more thought. */
static bool is_plain(const struct pv_ghc_info *info)
{
	return info->size && info->type != GHC_WEAK && info->type != GHC_TSO &&
	       info->type != GHC_TREC_CHUNK && info->type != GHC_WHITEHOLE &&
	       info->type != GHC_IND_STATIC;
}

struct pv_error *pv_ghc_outline(struct pv_runtime *runtime, struct pv_batch *batch)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	const uint64_t *closures[PV_BATCH_OBJECTS];
	if (!ghc->knows_mutators)
		pv_ghc_find_mutators(ghc);
	find_closures(ghc, batch, closures);
	size_t used = 0;
	for (size_t i = 0; i < batch->count; i++) {
		const uint64_t *words = closures[i];
		const struct pv_ghc_info *info = words ? pv_map_get(&ghc->infos, *words) : NULL;
		batch->outlines[i] = (struct pv_outline){0};
		if (!info || !is_plain(info) || used + info->pointers >= PV_BATCH_TARGETS ||
		    batch->addresses[i] % GHC_BLOCK_SIZE + info->size > GHC_BLOCK_SIZE)
			continue;
		size_t first = used;
		words += info->payload / GHC_WORD;
		for (const uint64_t *end = words + info->pointers; words < end; words++)
			batch->targets[used++] = *words & ~GHC_TAG_MASK;
		batch->targets[used] = info->srt;
		used += info->srt != 0;
		batch->outlines[i] = (struct pv_outline){(uint32_t)info->key, (uint16_t)info->size,
							 (uint16_t)(used - first)};
	}
	batch->target_count = used;
	return pv_ghc_leave(ghc, NULL);
}
