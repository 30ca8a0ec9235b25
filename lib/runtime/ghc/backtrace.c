#include "runtime/ghc/backtrace.h"

#include "runtime/ghc/calls.h"
#include "runtime/ghc/frames.h"
#include "runtime/ghc/mutators.h"
#include "runtime/ghc/place.h"
#include "runtime/ghc/threads.h"
#include "runtime/ghc/unwind.h"

struct backtrace {
	struct pv_ghc *ghc;
	pv_place_vec *frames;
	size_t room;
	pv_addr last_pc;
	bool reached_user; /* or a thunk, past which a tail call explains nothing */
};

static void add(struct backtrace *trace, const struct pv_place *place)
{
	if (trace->room && pv_ghc_allocated(trace->ghc, pv_vec_push(trace->frames, *place)))
		trace->room--;
	trace->last_pc = place->pc;
	trace->reached_user |= place->is_users || place->thunk;
}

static void add_c_frames(struct backtrace *trace, const struct pv_thread *thread)
{
	struct pv_ghc_unwinder unwinder = {.regs = thread->regs};
	do {
		struct pv_place place;
		pv_ghc_place(trace->ghc, pv_ghc_unwinder_pc(&unwinder), &place);
		place.pc = unwinder.regs.r[PV_RIP];
		add(trace, &place);
	} while (trace->room && pv_ghc_unwind(trace->ghc, &unwinder));
}

/* A thunk's code is known until it is blackholed, and is often gone from the stack by a jump. */
static void add_thunk(struct backtrace *trace, pv_addr update_frame)
{
	struct pv_ghc *ghc = trace->ghc;
	pv_addr thunk = pv_ghc_pointer(ghc, update_frame + GHC_AT(ghc, PAYLOAD));
	const struct pv_ghc_info *info = pv_ghc_closure_info(ghc, thunk);
	struct pv_place place = {0};
	if (info && pv_ghc_is_thunk(info->type) &&
	    !pv_ghc_same_procedure(ghc, info->address, trace->last_pc))
		pv_ghc_place(ghc, info->address, &place);
	if (place.in_runtime)
		place = (struct pv_place){0};
	place.thunk = thunk;
	add(trace, &place);
}

static void add_frames(struct backtrace *trace, pv_addr top, pv_addr end)
{
	struct pv_ghc_frame frame;
	for (; trace->room && pv_ghc_frame(trace->ghc, top, end, &frame); top = frame.end) {
		if (frame.info->type == GHC_UPDATE_FRAME) {
			add_thunk(trace, frame.address);
			continue;
		}
		struct pv_place place;
		if (!trace->reached_user &&
		    pv_ghc_tail_call(trace->ghc, frame.info->address, &place))
			add(trace, &place);
		pv_ghc_return_place(trace->ghc, frame.info->address, &place);
		if (!place.in_runtime)
			add(trace, &place);
	}
}

static void add_stacks(struct backtrace *trace, pv_addr tso, pv_addr running, pv_addr top)
{
	struct pv_ghc *ghc = trace->ghc;
	pv_addr_vec stacks = {0};
	pv_ghc_thread_stacks(ghc, tso, &stacks);
	pv_vec_each(stack, &stacks)
		add_frames(trace, *stack == running ? top : pv_ghc_stack_top(ghc, *stack),
			   pv_ghc_stack_end(ghc, *stack));
	pv_vec_deinit(&stacks);
}

/* The scheduler grows a stack for a thread that has stopped, which it keeps in a register. */
static pv_addr overflowing_thread(struct pv_ghc *ghc, const struct pv_thread *thread)
{
	static const enum pv_reg saved[] = {PV_RBX, PV_RBP, PV_R12, PV_R13, PV_R14, PV_R15};
	struct pv_symbol symbol;
	pv_addr tso = 0;
	if (!pv_symbols_find(ghc->runtime.symbols, "threadStackOverflow", &symbol) ||
	    thread->regs.r[PV_RIP] - symbol.address >= symbol.size)
		return 0;
	for (size_t i = 0; i < PV_COUNT(saved); i++) {
		pv_addr value = thread->regs.r[saved[i]];
		if (value == tso || !pv_ghc_in_heap(ghc, value) ||
		    !pv_ghc_closure_is(ghc, value, GHC_TSO))
			continue;
		if (tso)
			return 0;
		tso = value;
	}
	return tso;
}

static void add_haskell_frames(struct backtrace *trace, const struct pv_ghc_mutator *mutator)
{
	struct pv_ghc *ghc = trace->ghc;
	pv_addr top = mutator->whole, doubtful = mutator->doubtful_frame;
	if (doubtful && !pv_ghc_same_procedure(ghc, pv_ghc_word(ghc, doubtful), trace->last_pc))
		top = doubtful;
	add_stacks(trace, mutator->tso, mutator->stack, top);
}

struct pv_error *pv_ghc_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				  size_t limit, pv_place_vec *frames)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct backtrace trace = {.ghc = ghc, .frames = frames, .room = limit};
	add_c_frames(&trace, thread);
	pv_addr overflowing = overflowing_thread(ghc, thread);
	if (overflowing)
		add_stacks(&trace, overflowing, 0, 0);
	pv_ghc_find_mutators(ghc);
	pv_vec_each(mutator, &ghc->mutators)
		if (mutator->found && mutator->thread == thread->id)
			add_haskell_frames(&trace, mutator);
	return pv_ghc_leave(ghc, NULL);
}
