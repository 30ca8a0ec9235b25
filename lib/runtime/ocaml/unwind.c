#include "runtime/ocaml/unwind.h"

#include <string.h>

#include "runtime/ocaml/place.h"

#define MOST_C_FRAMES 256

static bool read_word(void *context, pv_addr address, uint64_t *word)
{
	const uint64_t *found = pv_memory_at(&((struct pv_ocaml *)context)->memory, address);
	*word = found ? *found : 0;
	return found;
}

static bool by_call_frames(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
{
	if (!pv_symbols_unwind(ocaml->runtime.symbols, &unwinder->regs, !unwinder->is_return,
			       read_word, ocaml))
		return false;
	unwinder->is_return = true;
	return unwinder->regs.r[PV_RIP];
}

/* `sp` is just past the return address. */
static bool return_to(struct pv_ocaml *ocaml, pv_addr sp, struct pv_ocaml_unwinder *unwinder)
{
	unwinder->regs.r[PV_RSP] = sp;
	unwinder->regs.r[PV_RIP] = pv_ocaml_word(ocaml, sp - OCAML_WORD);
	if (ocaml->code.has_frame_pointers)
		unwinder->regs.r[PV_RBP] = pv_ocaml_word(ocaml, sp - 2 * OCAML_WORD);
	unwinder->is_return = true;
	return unwinder->regs.r[PV_RIP];
}

void pv_ocaml_resume_at(struct pv_ocaml *ocaml, pv_addr sp, struct pv_ocaml_unwinder *unwinder)
{
	return_to(ocaml, sp + OCAML_AT(1 + ocaml->code.has_frame_pointers), unwinder);
}

/* From the frames that C called, back to the C stack, past the registers that were saved there. */
static bool leave_callback(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
{
	static const enum pv_reg saved[] = {PV_R15, PV_R14, PV_R13, PV_R12, PV_RBP, PV_RBX, PV_RIP};
	uint64_t *regs = unwinder->regs.r;
	regs[PV_RSP] =
		pv_ocaml_word(ocaml, regs[PV_RSP] + OCAML5_CALLBACK_C_STACK) + OCAML5_LINK_SIZE;
	for (size_t i = 0; i < PV_COUNT(saved); i++, regs[PV_RSP] += OCAML_WORD)
		regs[saved[i]] = pv_ocaml_word(ocaml, regs[PV_RSP]);
	return regs[PV_RIP];
}

/* OCaml 5's glue changes stacks, and describes that only by DWARF expressions. */
static bool leave_glue(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
{
	const uint64_t *regs = unwinder->regs.r;
	pv_addr sp = regs[PV_RSP], link = sp;
	struct pv_symbol symbol;
	if (!unwinder->is_return && sp != pv_ocaml_word(ocaml, regs[PV_R14] + OCAML5_C_STACK))
		return by_call_frames(ocaml, unwinder);
	if (!pv_symbols_before(ocaml->runtime.symbols, regs[PV_RIP] - unwinder->is_return, &symbol))
		return false;
	if (!strcmp(symbol.name, "caml_start_program"))
		return unwinder->is_return ? leave_callback(ocaml, unwinder)
					   : by_call_frames(ocaml, unwinder);
	if (!strcmp(symbol.name, "caml_c_call_stack_args") && unwinder->is_return)
		link = regs[PV_RBX];
	sp = pv_ocaml_word(ocaml, link + OCAML5_LINK_SP);
	if (!strcmp(symbol.name, "caml_raise_exn"))
		sp = regs[PV_R13];
	if (!strcmp(symbol.name, "caml_runstack")) {
		/* It calls the fiber's function, and later the C function that frees its stack. */
		pv_addr parent =
			pv_ocaml_word(ocaml, link + OCAML5_CALLBACK_SIZE + OCAML5_HANDLER_PARENT);
		bool is_freeing = link == pv_ocaml_word(ocaml, regs[PV_R14] + OCAML5_C_STACK);
		sp = is_freeing ? regs[PV_R13] : pv_ocaml_word(ocaml, parent + OCAML5_STACK_SP);
	}
	pv_ocaml_resume_at(ocaml, sp, unwinder);
	pv_addr caller = unwinder->regs.r[PV_RIP];
	return pv_ocaml_unit_at(ocaml, caller - 1) || pv_ocaml_in(ocaml->code.glue, caller);
}

bool pv_ocaml_unwind(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
{
	pv_addr pc = unwinder->regs.r[PV_RIP];
	const struct pv_ocaml_frame *frame =
		unwinder->is_return ? pv_ocaml_frame_at(ocaml, pc) : NULL;
	if (frame)
		return frame->size &&
		       return_to(ocaml, unwinder->regs.r[PV_RSP] + frame->size, unwinder);
	if (ocaml->layout->is_multicore && pv_ocaml_in(ocaml->code.glue, pc))
		return leave_glue(ocaml, unwinder);
	return by_call_frames(ocaml, unwinder);
}

static pv_addr instruction_of(const struct pv_ocaml_unwinder *unwinder)
{
	return unwinder->regs.r[PV_RIP] - unwinder->is_return;
}

bool pv_ocaml_is_within(struct pv_ocaml *ocaml, const struct pv_thread *thread,
			struct pv_ocaml_range code)
{
	struct pv_ocaml_unwinder unwinder = {.regs = thread->regs};
	for (int i = 0; i < MOST_C_FRAMES; i++) {
		if (pv_ocaml_in(code, instruction_of(&unwinder)))
			return true;
		if (pv_ocaml_unit_at(ocaml, instruction_of(&unwinder)) ||
		    !pv_ocaml_unwind(ocaml, &unwinder))
			break;
	}
	return false;
}

static void find_top(struct pv_ocaml *ocaml, struct pv_ocaml_top *top)
{
	struct pv_ocaml_unwinder unwinder = {.regs = top->thread.regs};
	for (int i = 0; i < MOST_C_FRAMES; i++) {
		pv_addr pc = instruction_of(&unwinder);
		top->is_promoting |= pv_ocaml_in(ocaml->code.promoter, pc);
		top->is_compacting |= pv_ocaml_in(ocaml->code.compactor, pc);
		top->in_ocaml = pv_ocaml_unit_at(ocaml, pc);
		if (top->in_ocaml || !pv_ocaml_unwind(ocaml, &unwinder))
			break;
	}
	top->regs = unwinder.regs;
	top->is_innermost = !unwinder.is_return;
	top->is_running = top->in_ocaml &&
			  (top->is_innermost || !pv_ocaml_frame_at(ocaml, top->regs.r[PV_RIP]) ||
			   pv_ocaml_in(ocaml->code.glue, top->thread.regs.r[PV_RIP]));
}

void pv_ocaml_find_tops(struct pv_ocaml *ocaml)
{
	struct pv_target *target = ocaml->runtime.target;
	const struct pv_thread *threads;
	size_t count = 0;
	if (ocaml->now.knows_tops)
		return;
	ocaml->now.knows_tops = true;
	struct pv_error *error = target->ops->threads(target, &threads, &count);
	if (error) {
		pv_memory_fail(&ocaml->memory, error);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		struct pv_ocaml_top top = {.thread = threads[i]};
		find_top(ocaml, &top);
		pv_ocaml_allocated(ocaml, pv_vec_push(&ocaml->now.tops, top));
	}
}

struct pv_error *pv_ocaml_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				    size_t limit, pv_place_vec *frames)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct pv_ocaml_unwinder unwinder = {.regs = thread->regs};
	for (bool more = true; more && limit; more = limit && pv_ocaml_unwind(ocaml, &unwinder)) {
		pv_addr pc = unwinder.regs.r[PV_RIP];
		const uint8_t *debug = pv_ocaml_debug_at(ocaml, pc, unwinder.is_return);
		do {
			struct pv_place place;
			debug = pv_ocaml_place_of(ocaml, pc, unwinder.is_return, debug, &place);
			if (!pv_vec_push(frames, place))
				return pv_ocaml_leave(ocaml, pv_error_no_memory());
		} while (--limit && debug);
	}
	return pv_ocaml_leave(ocaml, NULL);
}
