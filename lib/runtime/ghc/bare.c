#include "runtime/ghc/bare.h"

#include "runtime/ghc/blocks.h"
#include "runtime/ghc/threads.h"

/* Where the runtime system asks for its heap, unless it is told otherwise. */
#define USUAL_HEAP ((pv_addr)0x4200000000)
/* The most megablocks in a row that are taken to have been given back to the system. */
#define LONGEST_HOLE 4096
#define MOST_GENERATIONS 16

/* The array of generations, by a block that is in one. The oldest promotes to itself. */
static void find_generations(struct pv_ghc *ghc, const struct pv_ghc_block *block)
{
	uint64_t size = ghc->layout->generation.size;
	pv_addr first = block->generation_address - block->generation * size;
	for (uint32_t i = 0; i < MOST_GENERATIONS && pv_ghc_field(ghc, first + i * size, 4) == i;
	     i++) {
		pv_addr next = pv_ghc_word(ghc, first + i * size + ghc->layout->generation.next);
		if (next == first + i * size) {
			ghc->bare.generations = first;
			ghc->bare.generation_count = i + 1;
		}
		if (next != first + (i + 1) * size)
			return;
	}
}

static void find_heap(struct pv_ghc *ghc)
{
	ghc->heap_start = ghc->heap_end = USUAL_HEAP;
	for (pv_addr at = USUAL_HEAP; at < ghc->heap_end + LONGEST_HOLE * GHC_MBLOCK_SIZE &&
				      at - USUAL_HEAP <= PV_LARGEST_HEAP;
	     at = PV_MAX(at + GHC_MBLOCK_SIZE, ghc->heap_end)) {
		/* One word, since through the cache every empty megablock would cost a window. */
		pv_addr start = at + GHC_FIRST_BLOCK_OFF, seen;
		struct pv_ghc_block block;
		if (!pv_succeeded(
			    pv_target_word(ghc->runtime.target, pv_ghc_descriptor(start), &seen)) ||
		    seen != start || !pv_ghc_block(ghc, pv_ghc_descriptor(start), &block))
			continue;
		ghc->heap_end =
			PV_MAX(at + GHC_MBLOCK_SIZE, pv_ghc_block_end(&block) & -GHC_MBLOCK_SIZE);
		for (pv_addr next = start; !ghc->bare.generations && next < at + GHC_MBLOCK_SIZE;
		     next += GHC_BLOCK_SIZE)
			if (pv_ghc_block(ghc, pv_ghc_descriptor(next), &block) &&
			    block.generation_address)
				find_generations(ghc, &block);
	}
}

/* Those that have no thread hold nothing that can be found. */
static void find_capabilities(struct pv_ghc *ghc)
{
	pv_addr_vec threads = {0};
	struct pv_map seen = {0};
	pv_ghc_threads(ghc, &threads);
	pv_vec_each(tso, &threads) {
		pv_addr capability = pv_ghc_word(ghc, *tso + ghc->layout->tso.capability);
		if (capability && !pv_map_get(&seen, capability))
			pv_ghc_allocated(ghc,
					 pv_map_put(&seen, capability, ghc) &&
						 pv_vec_push(&ghc->bare.capabilities, capability));
	}
	pv_map_deinit(&seen, NULL);
	pv_vec_deinit(&threads);
}

void pv_ghc_explore(struct pv_ghc *ghc)
{
	find_heap(ghc);
	find_capabilities(ghc);
}

struct pv_error *pv_ghc_require_symbols(struct pv_ghc *ghc)
{
	if (!ghc->is_bare)
		return NULL;
	return pv_error(PV_ERR_UNSUPPORTED,
			"This %s program has been stripped, so its collections and their figures "
			"cannot be found. " PV_GHC_UNSTRIP
			" The heap queries work in part on a core, "
			"on pid:N, or at break:SYMBOL.",
			ghc->runtime.name);
}
