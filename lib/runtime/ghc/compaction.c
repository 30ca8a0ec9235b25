#include "runtime/ghc/compaction.h"

#include "runtime/ghc/blocks.h"
#include "runtime/ghc/closure.h"

#define WORD_BITS 64

/* Where the next object will go. */
struct slide {
	struct pv_ghc_block block;
	pv_addr free;
};

/* A block's bitmap takes the place of its scan pointer. */
static bool is_marked(struct pv_ghc *ghc, const struct pv_ghc_block *block, pv_addr address)
{
	uint64_t bit = (address - block->start) / GHC_WORD;
	return pv_ghc_word(ghc, block->scan + bit / WORD_BITS * GHC_WORD) >> bit % WORD_BITS & 1;
}

/* False if the block makes no sense. Sets `from` if one of its objects will go to `to`. */
static bool slide_block(struct pv_ghc *ghc, const struct pv_ghc_block *block, struct slide *slide,
			pv_addr to, pv_addr *from)
{
	pv_addr end = PV_MIN(block->free, block->start + GHC_BLOCK_SIZE);
	for (pv_addr at = block->start; at < end && !*from;) {
		if (!is_marked(ghc, block, at)) {
			at += GHC_WORD;
			continue;
		}
		const struct pv_ghc_info *info = pv_ghc_info(ghc, pv_ghc_word(ghc, at));
		uint64_t size = info ? pv_ghc_closure_size(ghc, info, at) : 0;
		if (!size)
			return false;
		if (slide->free + size > slide->block.start + GHC_BLOCK_SIZE) {
			if (!pv_ghc_block(ghc, slide->block.link, &slide->block))
				return false;
			slide->free = slide->block.start;
		}
		if (slide->free == to)
			*from = at;
		slide->free += size;
		at += size;
	}
	return true;
}

struct pv_error *pv_ghc_slid_from(struct pv_runtime *runtime, pv_addr to, pv_addr *from)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_ghc_block block;
	*from = to;
	if (!pv_ghc_group(ghc, to, &block) || !(block.flags & GHC_BF_MARKED))
		return pv_ghc_leave(ghc, NULL);

	pv_addr oldest = pv_ghc_generation(ghc, pv_ghc_generation_count(ghc) - 1);
	bool sound = pv_ghc_block(
		ghc, pv_ghc_word(ghc, oldest + ghc->layout->generation.old_blocks), &block);
	struct slide slide = {block, block.start};
	*from = 0;
	for (uint64_t left = pv_ghc_list_limit(ghc); sound && left && !*from; left--)
		sound = slide_block(ghc, &block, &slide, to, from) &&
			pv_ghc_block(ghc, block.link, &block);
	if (*from)
		return pv_ghc_leave(ghc, NULL);
	return pv_ghc_leave(
		ghc, pv_error(PV_ERR_CANNOT_TELL,
			      "Cannot tell which object the compacting collector put at 0x%" PRIx64
			      ". Record again without +RTS -c, and with -c100 if there is a -M.",
			      to));
}
