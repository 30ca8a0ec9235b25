#include "runtime/ghc/mutators.h"

#include "runtime/ghc/blocks.h"
#include "runtime/ghc/frames.h"
#include "runtime/ghc/lookahead.h"
#include "runtime/ghc/place.h"
#include "runtime/ghc/procedures.h"
#include "runtime/ghc/unwind.h"

#define BIT(reg) (1U << (reg))
#define SAVED_BY_C (BIT(PV_RBX) | BIT(PV_R14))
#define FREE_FOR_VALUES                                                                            \
	(SAVED_BY_C | BIT(PV_RAX) | BIT(PV_RCX) | BIT(PV_RDX) | BIT(PV_RSI) | BIT(PV_RDI) |        \
	 BIT(PV_R8) | BIT(PV_R9) | BIT(PV_R10) | BIT(PV_R11))

/* Hp is the last word allocated. A failing heap check takes it past the block for a moment. */
static void find_hp(struct pv_ghc *ghc, struct pv_ghc_mutator *mutator, int64_t lowest_hp,
		    int64_t unwritten_hp)
{
	pv_addr registers = mutator->capability + ghc->layout->capability.registers;
	pv_addr current = pv_ghc_word(ghc, registers + ghc->layout->registers.current_nursery);
	pv_addr hp = mutator->regs.r[PV_R12];
	struct pv_ghc_block block;
	if (!pv_ghc_block(ghc, current, &block) || hp + GHC_WORD < block.start ||
	    hp >= pv_ghc_block_end(&block) + GHC_BLOCK_SIZE)
		return;
	mutator->nursery_block = block.start;
	mutator->hp_end = PV_MIN(hp + GHC_WORD, pv_ghc_block_end(&block));
	mutator->fresh = PV_MAX(block.start, (hp + lowest_hp) & ~GHC_TAG_MASK);
	mutator->unwritten = PV_MIN(mutator->hp_end, (hp + unwritten_hp) & ~GHC_TAG_MASK);
}

/*
 * Unless the code returns to it, the first frame may be the running function's own, with slots
 * that have since been put to other uses.
 */
static void find_whole_frames(struct pv_ghc *ghc, struct pv_ghc_mutator *mutator, pv_addr from,
			      bool is_callers)
{
	pv_addr end = pv_ghc_stack_end(ghc, mutator->stack);
	struct pv_ghc_frame frame;
	mutator->whole = pv_ghc_first_frame(ghc, PV_MIN(from, end), end);
	if (!is_callers && pv_ghc_frame(ghc, mutator->whole, end, &frame) && frame.end < end) {
		mutator->doubtful_frame = mutator->whole;
		mutator->whole = frame.end;
	}
}

/*
 * As a function begins, its table says which registers matter. True if its arguments all fit in
 * them, so that Sp is at the caller's frame.
 */
static bool take_arguments(struct pv_ghc *ghc, struct pv_ghc_mutator *mutator)
{
	static const enum pv_reg order[] = {PV_R14, PV_RSI, PV_RDI, PV_R8, PV_R9};
	struct pv_ghc_opening opening;
	if (!pv_ghc_opening(ghc, mutator->regs.r[PV_RIP], &opening))
		return false;
	const struct pv_ghc_info *info = opening.function;
	uint32_t pointers = info->type == GHC_FUN_STATIC ? 0 : BIT(PV_RBX), unsure = 0;
	for (size_t i = 0; i < PV_MIN(info->bitmap.size, PV_COUNT(order)); i++) {
		if (info->may_take_floats)
			unsure |= BIT(order[i]);
		else if (!(info->bitmap.small >> i & 1))
			pointers |= BIT(order[i]);
	}
	mutator->live_regs &= pointers | unsure;
	/* A failing check saves every argument. With none, a loop may come round with some stale.
	 */
	mutator->exact_regs = opening.has_check ? pointers & mutator->live_regs : 0;
	return info->bitmap.size <= PV_COUNT(order);
}

static void examine(struct pv_ghc *ghc, struct pv_ghc_mutator *mutator, bool in_c)
{
	uint64_t *regs = mutator->regs.r;
	struct pv_ghc_lookahead ahead;
	pv_ghc_look_ahead(ghc, regs[PV_RIP], &ahead);
	mutator->live_regs = (in_c ? SAVED_BY_C : FREE_FOR_VALUES) & ~ahead.overwritten;
	if (ahead.overwritten & BIT(PV_RBP))
		regs[PV_RBP] = pv_ghc_pointer(ghc, mutator->stack + GHC_AT(ghc, STACK_SP));
	/* Compiled Haskell fills in new objects through Hp, but the primitives use any register. */
	struct pv_place place;
	pv_ghc_place(ghc, regs[PV_RIP], &place);
	if (place.in_runtime)
		find_hp(ghc, mutator, PV_MIN(ahead.lowest_hp, 0), GHC_WORD);
	else
		find_hp(ghc, mutator, ahead.lowest_hp, ahead.unwritten_hp);
	if (!in_c && !place.in_runtime && take_arguments(ghc, mutator)) {
		ahead.lowest_sp = ahead.frame = 0;
		ahead.frame_is_callers = true;
	}

	pv_addr base = mutator->stack + GHC_AT(ghc, STACK_PAYLOAD);
	mutator->low = PV_MAX(base, regs[PV_RBP] + ahead.lowest_sp);
	find_whole_frames(ghc, mutator, regs[PV_RBP] + PV_MAX(ahead.frame, 0),
			  ahead.frame_is_callers && ahead.frame >= 0);

	pv_vec_each(offset, &ahead.spill_slots)
		pv_ghc_allocated(ghc, pv_vec_push(&mutator->spill_slots, regs[PV_RSP] + *offset));
	pv_vec_each(closure, &ahead.statics)
		pv_ghc_allocated(ghc, pv_vec_push(&mutator->statics, *closure));
}

/*
 * A thread that has handed its capability on still has it in r13, but is not on its stack. Nor is
 * one whose stack the runtime has just replaced, and then the saved Sp is right.
 */
static void claim(struct pv_ghc *ghc, const struct pv_thread *thread)
{
	struct pv_ghc_unwinder unwinder = {.regs = thread->regs};
	while (pv_ghc_unwind(ghc, &unwinder))
		continue;
	ghc->lost_a_thread |= !pv_ghc_unwound_fully(ghc, &unwinder);
	if (!pv_ghc_is_stg_code(ghc, pv_ghc_unwinder_pc(&unwinder)))
		return;
	const uint64_t *regs = unwinder.regs.r;
	pv_vec_each(mutator, &ghc->mutators) {
		if (mutator->found ||
		    regs[PV_R13] != mutator->capability + ghc->layout->capability.registers ||
		    regs[PV_RBP] < mutator->stack + GHC_AT(ghc, STACK_PAYLOAD) ||
		    regs[PV_RBP] % GHC_WORD ||
		    regs[PV_RBP] >= pv_ghc_stack_end(ghc, mutator->stack))
			continue;
		mutator->found = true;
		mutator->thread = thread->id;
		mutator->regs = unwinder.regs;
		examine(ghc, mutator, unwinder.in_call);
	}
}

static void add_if_running(struct pv_ghc *ghc, pv_addr capability)
{
	const struct pv_ghc_layout *layout = ghc->layout;
	pv_addr registers = capability + layout->capability.registers;
	struct pv_ghc_mutator mutator = {
		.capability = capability,
		.tso = pv_ghc_word(ghc, registers + layout->registers.current_tso),
	};
	if (!pv_ghc_field(ghc, capability + layout->capability.in_haskell, 1) ||
	    !pv_ghc_closure_is(ghc, mutator.tso, GHC_TSO))
		return;
	mutator.stack = pv_ghc_word(ghc, mutator.tso + layout->tso.stack);
	if (pv_ghc_closure_is(ghc, mutator.stack, GHC_STACK))
		pv_ghc_allocated(ghc, pv_vec_push(&ghc->mutators, mutator));
}

/* The saved Sp is right on the way into and out of Haskell code, unless we lost the thread. */
static void assume_saved_state(struct pv_ghc *ghc, struct pv_ghc_mutator *mutator)
{
	pv_addr sp = pv_ghc_pointer(ghc, mutator->stack + GHC_AT(ghc, STACK_SP));
	mutator->low = PV_MAX(sp, mutator->stack + GHC_AT(ghc, STACK_PAYLOAD));
	find_whole_frames(ghc, mutator, mutator->low, false);
}

void pv_ghc_find_mutators(struct pv_ghc *ghc)
{
	if (ghc->knows_mutators)
		return;
	ghc->knows_mutators = true;
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++)
		add_if_running(ghc, pv_ghc_capability(ghc, i));
	if (!ghc->mutators.count)
		return;
	const struct pv_thread *threads;
	size_t count = pv_ghc_os_threads(ghc, &threads);
	for (size_t i = 0; i < count; i++)
		claim(ghc, &threads[i]);
	pv_vec_each(mutator, &ghc->mutators)
		if (!mutator->found)
			assume_saved_state(ghc, mutator);
}

const struct pv_ghc_mutator *pv_ghc_stack_mutator(struct pv_ghc *ghc, pv_addr stack)
{
	pv_ghc_find_mutators(ghc);
	pv_vec_each(mutator, &ghc->mutators)
		if (mutator->stack == stack)
			return mutator;
	return NULL;
}
