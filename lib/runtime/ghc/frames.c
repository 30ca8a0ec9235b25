#include "runtime/ghc/frames.h"

#include "runtime/ghc/mutators.h"

/* No compiled function has a frame anywhere near this many words. */
#define MAX_UNFRAMED_WORDS 4096

bool pv_ghc_arguments(struct pv_ghc *ghc, pv_addr closure, struct pv_ghc_bitmap *bitmap)
{
	const struct pv_ghc_info *info = pv_ghc_closure_info(ghc, closure);
	if (info && info->type == GHC_BCO)
		*bitmap = pv_ghc_large_bitmap(ghc, closure + GHC_AT(ghc, BCO_BITMAP));
	else if (info && pv_ghc_is_function(info->type))
		*bitmap = info->bitmap;
	else
		return false;
	return true;
}

bool pv_ghc_frame(struct pv_ghc *ghc, pv_addr address, pv_addr limit, struct pv_ghc_frame *frame)
{
	const struct pv_ghc_info *info =
		address < limit ? pv_ghc_info(ghc, pv_ghc_word(ghc, address)) : NULL;
	if (!info || !pv_ghc_is_frame(info->type))
		return false;
	*frame = (struct pv_ghc_frame){.info = info, .address = address, .bitmap = info->bitmap};
	pv_addr payload = address + GHC_WORD;
	if (info->type == GHC_RET_FUN || info->type == GHC_RET_BCO) {
		frame->function = info->type == GHC_RET_FUN ? address + GHC_RET_FUN_FUN : payload;
		payload = frame->function + GHC_WORD;
		if (!pv_ghc_arguments(ghc, pv_ghc_pointer(ghc, frame->function), &frame->bitmap))
			return false;
	}
	frame->end = payload + frame->bitmap.size * GHC_WORD;
	return frame->end <= limit;
}

pv_addr pv_ghc_stack_end(struct pv_ghc *ghc, pv_addr stack)
{
	return stack + GHC_AT(ghc, STACK_PAYLOAD) +
	       pv_ghc_field(ghc, stack + GHC_AT(ghc, STACK_SIZE), 4) * GHC_WORD;
}

pv_addr pv_ghc_stack_top(struct pv_ghc *ghc, pv_addr stack)
{
	const struct pv_ghc_mutator *mutator = pv_ghc_stack_mutator(ghc, stack);
	return mutator ? mutator->whole : pv_ghc_word(ghc, stack + GHC_AT(ghc, STACK_SP));
}

pv_addr pv_ghc_next_stack(struct pv_ghc *ghc, pv_addr stack)
{
	pv_addr last = pv_ghc_stack_end(ghc, stack) - 2 * GHC_WORD;
	const struct pv_ghc_info *info = pv_ghc_guess_info(ghc, pv_ghc_word(ghc, last));
	if (!info || info->type != GHC_UNDERFLOW_FRAME)
		return 0;
	pv_addr next = pv_ghc_forwarded(ghc, pv_ghc_word(ghc, last + GHC_WORD));
	return pv_ghc_closure_is(ghc, next, GHC_STACK) ? next : 0;
}

static bool runs_to(struct pv_ghc *ghc, pv_addr address, pv_addr end)
{
	struct pv_ghc_frame frame;
	while (pv_ghc_frame(ghc, address, end, &frame)) {
		if (frame.info->type == GHC_STOP_FRAME || frame.info->type == GHC_UNDERFLOW_FRAME)
			return frame.end == end;
		address = frame.end;
	}
	return false;
}

pv_addr pv_ghc_first_frame(struct pv_ghc *ghc, pv_addr from, pv_addr end)
{
	pv_addr limit = PV_MIN(end, from + MAX_UNFRAMED_WORDS * GHC_WORD);
	for (pv_addr address = from; address < limit; address += GHC_WORD)
		if (pv_ghc_guess_info(ghc, pv_ghc_word(ghc, address)) && runs_to(ghc, address, end))
			return address;
	return end;
}
