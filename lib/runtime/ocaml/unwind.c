#include "runtime/ocaml/unwind.h"

#include <elf.h>
#include <string.h>

#include "runtime/ocaml/instruction.h"
#include "runtime/ocaml/place.h"
#include "runtime/ocaml/rehearsal.h"

#define MOST_C_FRAMES 256
#define LOADER_ENTRY_SIZE 64

/* Instructions, as the compiler encodes them. */
#define RET "\xc3"
#define POP_R10 "\x41\x5a"
#define POP_R11 "\x41\x5b"
#define JUMP_TO_R11 "\x41\xff\xe3"

static bool read_word(void *context, pv_addr address, uint64_t *word)
{
	const uint64_t *found = pv_memory_at(&((struct pv_ocaml *)context)->memory, address);
	*word = found ? *found : 0;
	return found;
}

static bool by_call_frames(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
{
	struct pv_symbols *symbols = ocaml->runtime.symbols;
	struct pv_regs regs = unwinder->regs;
	if (!pv_symbols_unwind(symbols, &regs, !unwinder->is_return, read_word, ocaml) ||
	    regs.r[PV_RSP] == unwinder->regs.r[PV_RSP] ||
	    pv_symbols_segment(symbols, regs.r[PV_RIP], NULL) != PV_SEGMENT_CODE)
		return false;
	/* OCaml and its glue save the frame pointer without saying so. */
	if (ocaml->code.has_frame_pointers && regs.r[PV_RBP] + OCAML_AT(2) == regs.r[PV_RSP])
		read_word(ocaml, regs.r[PV_RBP], &regs.r[PV_RBP]);
	*unwinder = (struct pv_ocaml_unwinder){regs, true};
	return true;
}

/* Whether OCaml code or the glue could return there. */
static bool is_expected(struct pv_ocaml *ocaml, pv_addr return_address)
{
	return pv_ocaml_frame_at(ocaml, return_address) ||
	       !pv_ocaml_unit_at(ocaml, return_address - 1);
}

/* To the address that is `words` up the stack: a return address, or else a handler's. */
static bool pop_to(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder, uint64_t words,
		   bool is_return)
{
	uint64_t *regs = unwinder->regs.r;
	regs[PV_RIP] = pv_ocaml_field(ocaml, regs[PV_RSP], words);
	regs[PV_RSP] += OCAML_AT(words + 1);
	unwinder->is_return = is_return;
	return pv_symbols_segment(ocaml->runtime.symbols, regs[PV_RIP], NULL) == PV_SEGMENT_CODE;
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
static bool leave_link(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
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

static bool is_raising(struct pv_ocaml *ocaml, pv_addr pc)
{
	struct pv_symbol symbol;
	return pv_symbols_before(ocaml->runtime.symbols, pc, &symbol) &&
	       strstr(symbol.name, "raise_ex");
}

/*
 * The glue's DWARF is right until it first changes stacks, and often not after. From there on, its
 * caller is taken to be where it is going, which for an exception is the handler.
 */
static bool leave_glue(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
{
	bool is_multicore = ocaml->layout->is_multicore;
	bool raises = is_raising(ocaml, unwinder->regs.r[PV_RIP]);
	if (unwinder->is_return && (is_multicore || !raises))
		return is_multicore ? leave_link(ocaml, unwinder) : by_call_frames(ocaml, unwinder);
	struct pv_ocaml_rehearsal rehearsal = {
		.ocaml = ocaml, .regs = unwinder->regs, .end = *unwinder};
	struct pv_ocaml_unwinder described = *unwinder;
	bool ends = pv_ocaml_rehearse(&rehearsal);
	/* OCaml 4 overwrites the raiser's address when it calls C to save a backtrace. */
	if (!unwinder->is_return && (!ends || rehearsal.changes_stack) &&
	    (is_multicore ? leave_link(ocaml, &described) : by_call_frames(ocaml, &described)) &&
	    is_expected(ocaml, described.regs.r[PV_RIP])) {
		*unwinder = described;
		return true;
	}
	if (!ends || !pop_to(ocaml, &rehearsal.end, 0, !raises))
		return false;
	*unwinder = rehearsal.end;
	return true;
}

static bool has_code(const struct pv_section *text, pv_addr address, const char *code)
{
	uint64_t offset = address - text->address;
	return offset < text->size && strlen(code) <= text->size - offset &&
	       !memcmp(text->bytes + offset, code, strlen(code));
}

/*
 * For a function that is not at a call with a descriptor. The compiler's DWARF is wrong amid a
 * raise, and with frame pointers also once the frame is popped and in the code that grows the
 * stack.
 */
static bool leave_function(struct pv_ocaml *ocaml, const struct pv_section *text,
			   struct pv_ocaml_unwinder *unwinder)
{
	uint64_t *regs = unwinder->regs.r;
	struct pv_ocaml_unwinder described = *unwinder;
	struct pv_ocaml_instruction step;
	if (!pv_ocaml_decode(text, regs[PV_RIP], &step))
		return false;
	ZydisMnemonic mnemonic = step.is.mnemonic;
	if (has_code(text, step.pc - strlen(POP_R11), POP_R11 JUMP_TO_R11)) {
		regs[PV_RIP] = regs[PV_R11];
		return true;
	}
	if (has_code(text, step.pc, POP_R11 JUMP_TO_R11))
		return pop_to(ocaml, unwinder, 0, false);
	if (mnemonic == ZYDIS_MNEMONIC_POP && has_code(text, step.next, POP_R11 JUMP_TO_R11))
		return pop_to(ocaml, unwinder, 1, false);
	/* The size that the stack needs is pushed for the call that grows it. */
	if (has_code(text, step.pc, POP_R10) ||
	    (mnemonic == ZYDIS_MNEMONIC_CALL && has_code(text, step.next, POP_R10)))
		return pop_to(ocaml, unwinder, 1, true);
	if (has_code(text, step.pc, RET) || (mnemonic == ZYDIS_MNEMONIC_PUSH &&
					     step.operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE))
		return pop_to(ocaml, unwinder, 0, true);
	bool is_described = by_call_frames(ocaml, &described);
	bool has_frame = is_described && described.regs.r[PV_RSP] == regs[PV_RBP] + OCAML_AT(2);
	if (ocaml->code.has_frame_pointers && mnemonic == ZYDIS_MNEMONIC_JMP && !has_frame)
		return pop_to(ocaml, unwinder, 0, true) && is_expected(ocaml, regs[PV_RIP]);
	if (!is_described || !is_expected(ocaml, described.regs.r[PV_RIP]))
		return false;
	*unwinder = described;
	return true;
}

/* It needs no DWARF, of which the `_init` and `_fini` of each library have none. */
static bool leave_first_instruction(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
{
	struct pv_ocaml_unwinder caller = *unwinder;
	struct pv_symbol symbol;
	pv_addr pc = unwinder->regs.r[PV_RIP];
	if (unwinder->is_return || !pv_symbols_before(ocaml->runtime.symbols, pc, &symbol) ||
	    !symbol.is_function || symbol.address != pc || !pop_to(ocaml, &caller, 0, true))
		return false;
	*unwinder = caller;
	return true;
}

bool pv_ocaml_unwind(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder)
{
	pv_addr pc = unwinder->regs.r[PV_RIP];
	const struct pv_ocaml_frame *frame =
		unwinder->is_return ? pv_ocaml_frame_at(ocaml, pc) : NULL;
	if (frame)
		return frame->size &&
		       return_to(ocaml, unwinder->regs.r[PV_RSP] + frame->size, unwinder);
	if (pv_ocaml_in(ocaml->code.glue, pc))
		return leave_glue(ocaml, unwinder);
	const struct pv_ocaml_unit *unit = pv_ocaml_unit_at(ocaml, pc - unwinder->is_return);
	if (unit)
		return leave_function(ocaml, &unit->text, unwinder);
	/* A stub of the PLT is one jump, once it is bound. Its DWARF is an expression. */
	return by_call_frames(ocaml, unwinder) || leave_first_instruction(ocaml, unwinder) ||
	       (!unwinder->is_return && pv_ocaml_in_plt(ocaml, pc) &&
		pop_to(ocaml, unwinder, 0, true));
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

/* The few instructions at which the kernel starts the process. They may have no symbol. */
static bool in_loader_entry(struct pv_ocaml *ocaml, pv_addr pc)
{
	const struct pv_image *image = NULL;
	uint64_t entry;
	pv_symbols_segment(ocaml->runtime.symbols, pc, &image);
	return image && !image->is_program && !image->address_is_text &&
	       read_word(ocaml, image->address + offsetof(Elf64_Ehdr, e_entry), &entry) &&
	       pc - (image->address + entry) < LOADER_ENTRY_SIZE;
}

/*
 * Of a frame with no caller. The C library starts a thread in code that DWARF describes, but the
 * dynamic loader's entry has none.
 */
static bool is_outermost(struct pv_ocaml *ocaml, pv_addr pc)
{
	struct pv_symbol function;
	return !pv_ocaml_unit_at(ocaml, pc) && !pv_ocaml_in(ocaml->code.glue, pc) &&
	       (pv_symbols_function(ocaml->runtime.symbols, pc, &function) ||
		in_loader_entry(ocaml, pc));
}

struct pv_error *pv_ocaml_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				    size_t limit, pv_place_vec *frames)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct pv_ocaml_unwinder unwinder = {.regs = thread->regs};
	pv_addr last = 0;
	for (bool more = true; more && limit; more = limit && pv_ocaml_unwind(ocaml, &unwinder)) {
		pv_addr pc = unwinder.regs.r[PV_RIP];
		last = instruction_of(&unwinder);
		const uint8_t *debug = pv_ocaml_debug_at(ocaml, pc, unwinder.is_return);
		do {
			struct pv_place place;
			debug = pv_ocaml_place_of(ocaml, pc, unwinder.is_return, debug, &place);
			if (!pv_vec_push(frames, place))
				return pv_ocaml_leave(ocaml, pv_error_no_memory());
		} while (--limit && debug);
	}
	if (limit && !is_outermost(ocaml, last))
		pv_ocaml_allocated(ocaml,
				   pv_vec_push(frames, (struct pv_place){.in_runtime = true}));
	return pv_ocaml_leave(ocaml, NULL);
}
