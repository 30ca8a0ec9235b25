#include "runtime/ghc/compaction.h"

#include "runtime/ghc/blocks.h"
#include "runtime/ghc/closure.h"

#define WORD_BITS 64

/* Where the next object will go. */
struct slide {
	struct pv_ghc_block block;
	pv_addr free;
	struct pv_ghc_slider *slider;
	bool done;
};

/* A block's bitmap takes the place of its scan pointer. */
static bool is_marked(struct pv_ghc *ghc, const struct pv_ghc_block *block, pv_addr address)
{
	uint64_t bit = (address - block->start) / GHC_WORD;
	return pv_ghc_word(ghc, block->scan + bit / WORD_BITS * GHC_WORD) >> bit % WORD_BITS & 1;
}

/* False if the block makes no sense. */
static bool slide_block(struct pv_ghc *ghc, const struct pv_ghc_block *block, struct slide *slide)
{
	pv_addr end = PV_MIN(block->free, block->start + GHC_BLOCK_SIZE);
	for (pv_addr at = block->start; at < end && !slide->done;) {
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
		slide->done = !slide->slider->visit(slide->slider, at, slide->free, size);
		slide->free += size;
		at += size;
	}
	return true;
}

bool pv_ghc_slide(struct pv_ghc *ghc, struct pv_ghc_slider *slider)
{
	pv_addr oldest = pv_ghc_oldest_generation(ghc);
	pv_addr next = pv_ghc_word(ghc, oldest + ghc->layout->generation.old_blocks);
	struct slide slide = {.slider = slider};
	pv_ghc_block(ghc, next, &slide.block);
	slide.free = slide.block.start;
	for (uint64_t left = pv_ghc_list_limit(ghc); next && !slide.done; left--) {
		struct pv_ghc_block block;
		if (!left || !pv_ghc_block(ghc, next, &block) || !slide_block(ghc, &block, &slide))
			return false;
		next = block.link;
	}
	return true;
}

struct search {
	struct pv_ghc_slider slider;
	pv_addr to, from;
};

static bool is_elsewhere(struct pv_ghc_slider *slider, pv_addr from, pv_addr to, uint64_t size)
{
	struct search *search = (struct search *)slider;
	if (to == search->to)
		search->from = from;
	return !search->from;
}

struct pv_error *pv_ghc_slid_from(struct pv_runtime *runtime, pv_addr to, pv_addr *from)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct search search = {{is_elsewhere}, to, 0};
	struct pv_ghc_block block;
	*from = to;
	if (!pv_ghc_group(ghc, to, &block) || !(block.flags & GHC_BF_MARKED))
		return pv_ghc_leave(ghc, NULL);
	pv_ghc_slide(ghc, &search.slider);
	*from = search.from;
	if (*from)
		return pv_ghc_leave(ghc, NULL);
	return pv_ghc_leave(
		ghc, pv_error(PV_ERR_CANNOT_TELL,
			      "Cannot tell which object the compacting collector put at 0x%" PRIx64
			      ". Record again without +RTS -c, and with -c100 if there is a -M.",
			      to));
}
