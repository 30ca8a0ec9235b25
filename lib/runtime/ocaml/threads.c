/* The roots of a domain's threads: their stacks, their registers, and what C has declared. */
#include "runtime/ocaml/lookahead.h"
#include "runtime/ocaml/roots.h"
#include "runtime/ocaml/units.h"
#include "runtime/ocaml/unwind.h"

#define MOST_THREADS (1 << 20)
#define MOST_RUNNING_SLOTS 4096
#define MOST_TABLES 5
/* Of an entry of OCaml 5's table of threads by domain, which has pthread's types in it. */
#define THREAD_TABLE_STRIDE OCAML_AT(13)

/* Where a thread's state is kept: in the domain's if it has the domain, and else in its own block.
 */
struct saved {
	pv_addr stack, return_address, registers, locals;
};

static void visit_frame(struct pv_ocaml_slots *slots, pv_addr slot, pv_addr pc)
{
	struct pv_ocaml_roots *roots = (struct pv_ocaml_roots *)slots;
	roots->visit(roots, slot, pv_ocaml_word(slots->ocaml, slot),
		     (struct pv_start){.sort = PV_OCAML_FRAME | roots->owner, .detail = pc});
}

static void each_local(struct pv_ocaml_roots *roots, pv_addr locals)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	for (uint64_t steps = 0; locals && steps < MOST_THREADS; steps++) {
		uint64_t tables = PV_MIN(pv_ocaml_word(ocaml, locals + OCAML_LOCALS_TABLE_COUNT),
					 MOST_TABLES);
		uint64_t items = pv_ocaml_word(ocaml, locals + OCAML_LOCALS_ITEM_COUNT);
		for (uint64_t i = 0; i < tables; i++) {
			pv_addr table = pv_ocaml_field(ocaml, locals + OCAML_LOCALS_TABLES, i);
			for (uint64_t j = 0;
			     j < items && pv_memory_at(&ocaml->memory, table + OCAML_AT(j)); j++)
				pv_ocaml_root_at(roots, table + OCAML_AT(j), PV_OCAML_C_LOCAL);
		}
		locals = pv_ocaml_word(ocaml, locals);
	}
}

static void guess(struct pv_ocaml_roots *roots, pv_addr slot, uint64_t value, pv_addr pc)
{
	enum pv_ocaml_sort sort = slot ? PV_OCAML_RUNNING_FRAME : PV_OCAML_REGISTER;
	roots->visit(roots, slot, value,
		     (struct pv_start){.rank = PV_RANK_CONSERVATIVE,
				       .sort = sort | roots->owner,
				       .detail = pc});
}

static void guess_registers(struct pv_ocaml_roots *roots, const struct pv_regs *regs,
			    uint64_t which)
{
	for (size_t i = 0; i < OCAML_REGISTERS; i++)
		if (which & PV_OCAML_BIT(pv_ocaml_registers[i]))
			guess(roots, 0, regs->r[pv_ocaml_registers[i]], regs->r[PV_RIP]);
}

/* On the way back from the collector, some registers are still where they were saved. */
static void guess_saved(struct pv_ocaml_roots *roots, const struct pv_ocaml_top *top,
			const struct pv_ocaml_frame *frame)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	pv_addr saved = pv_ocaml_word(ocaml, top->regs.r[PV_R14] + ocaml->layout->state.gc_regs);
	for (size_t i = 0; i < frame->live_count; i++)
		if (pv_ocaml_live(frame, i) % 2)
			guess(roots, 0, pv_ocaml_field(ocaml, saved, pv_ocaml_live(frame, i) / 2),
			      top->regs.r[PV_RIP]);
}

/* Gives the first frame that has a descriptor. */
static bool guess_running_frame(struct pv_ocaml_roots *roots, const struct pv_ocaml_top *top,
				struct pv_ocaml_caller *caller)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	struct pv_ocaml_unwinder unwinder = {top->regs, !top->is_innermost};
	pv_addr pc = top->regs.r[PV_RIP], sp = top->regs.r[PV_RSP];
	*caller = (struct pv_ocaml_caller){pc, sp, 0};
	if (!top->is_innermost)
		guess_registers(roots, &top->thread.regs, UINT64_MAX);
	const struct pv_ocaml_frame *frame =
		top->is_innermost ? NULL : pv_ocaml_frame_at(ocaml, pc);
	if (frame) {
		guess_saved(roots, top, frame);
		return true;
	}
	if (!pv_ocaml_unwind(ocaml, &unwinder))
		return false;
	*caller = (struct pv_ocaml_caller){unwinder.regs.r[PV_RIP], unwinder.regs.r[PV_RSP], 0};
	struct pv_ocaml_words needed =
		pv_ocaml_look_ahead(ocaml, pc, (struct pv_ocaml_words){UINT64_MAX, UINT64_MAX});
	guess_registers(roots, &top->regs, needed.registers);
	/* For a call of C, OCaml 5 keeps its own stack pointer in rbx. */
	if (caller->sp - sp > OCAML_AT(MOST_RUNNING_SLOTS)) {
		sp = top->regs.r[PV_RBX];
		needed.slots = UINT64_MAX;
	}
	for (uint64_t i = 0; i < MOST_RUNNING_SLOTS && sp + OCAML_AT(i + 1) < caller->sp; i++)
		if (i >= 64 || needed.slots & PV_OCAML_BIT(i))
			guess(roots, sp + OCAML_AT(i), pv_ocaml_field(ocaml, sp, i), pc);
	return true;
}

/* A C function has yet to declare its arguments as it is entered, and its caller may be done with
 * them. */
static void guess_arguments(struct pv_ocaml_roots *roots, const struct pv_ocaml_top *top)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	struct pv_ocaml_unwinder unwinder = {.regs = top->thread.regs};
	pv_addr pc = unwinder.regs.r[PV_RIP];
	if (!pv_ocaml_unwind(ocaml, &unwinder) ||
	    (unwinder.regs.r[PV_RIP] != top->regs.r[PV_RIP] &&
	     !pv_ocaml_in(ocaml->code.glue, unwinder.regs.r[PV_RIP])))
		return;
	struct pv_ocaml_words arguments = {.registers = PV_OCAML_C_ARGUMENTS};
	guess_registers(roots, &top->thread.regs,
			pv_ocaml_look_ahead(ocaml, pc, arguments).registers);
}

static void each_on_stack(struct pv_ocaml_roots *roots, struct saved saved,
			  const struct pv_ocaml_top *running)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	struct pv_ocaml_caller caller = {.registers = pv_ocaml_word(ocaml, saved.registers)};
	pv_addr stack = pv_ocaml_word(ocaml, saved.stack);
	if (!ocaml->layout->is_multicore) {
		caller.pc = pv_ocaml_word(ocaml, saved.return_address);
		caller.sp = stack;
	}
	bool whole = !running || guess_running_frame(roots, running, &caller);
	if (whole && ocaml->layout->is_multicore)
		whole = pv_ocaml_scan_fibers(&roots->slots, stack, caller);
	else if (whole)
		whole = pv_ocaml_scan_stack(&roots->slots, caller);
	roots->is_lost |= !whole;
	each_local(roots, pv_ocaml_word(ocaml, saved.locals));
}

static void each_of_holder(struct pv_ocaml_roots *roots, pv_addr state)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	const struct pv_ocaml_layout *layout = ocaml->layout;
	const struct pv_ocaml_top *running = NULL;
	pv_ocaml_find_tops(ocaml);
	pv_vec_each(top, &ocaml->now.tops) {
		if (!top->in_ocaml || top->regs.r[PV_R14] != state)
			continue;
		if (top->is_running)
			running = top;
		else
			guess_arguments(roots, top);
	}
	struct saved saved = {
		state + (layout->is_multicore ? OCAML5_CURRENT_STACK : OCAML4_STACK_BOTTOM),
		state + OCAML4_RETURN_ADDRESS, state + layout->state.gc_regs,
		state + layout->state.local_roots};
	each_on_stack(roots, saved, running);
	pv_ocaml_root_at(roots, state + layout->state.last_exception, PV_OCAML_LAST_EXCEPTION);
}

/* The block of the thread that has the domain, if the program uses threads. */
static pv_addr holding_thread(struct pv_ocaml_roots *roots, const struct pv_ocaml_domain *domain)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	pv_addr found = pv_ocaml_word(ocaml, ocaml->at.threads);
	if (!found || !ocaml->layout->is_multicore)
		return found;
	found = pv_ocaml_word(ocaml, found + domain->id * THREAD_TABLE_STRIDE);
	if (!found || pv_ocaml_int(ocaml, found + OCAML5_THREAD_DOMAIN) == domain->id)
		return found;
	roots->is_lost = true;
	return 0;
}

static void each_of_thread(struct pv_ocaml_roots *roots, pv_addr thread, pv_addr held_state)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	const struct pv_ocaml_layout *layout = ocaml->layout;
	uint64_t number = pv_ocaml_word(ocaml, pv_ocaml_word(ocaml, thread)) / 2;
	roots->owner = (uint32_t)number << PV_OCAML_OWNER_SHIFT;
	pv_ocaml_root_at(roots, thread, PV_OCAML_THREAD);
	pv_ocaml_root_at(roots, thread + layout->thread.last_exception, PV_OCAML_LAST_EXCEPTION);
	struct saved saved = {thread + layout->thread.stack, thread + OCAML4_THREAD_RETURN_ADDRESS,
			      thread + layout->thread.gc_regs, thread + layout->thread.local_roots};
	if (held_state)
		each_of_holder(roots, held_state);
	else if (pv_ocaml_word(ocaml, saved.stack))
		each_on_stack(roots, saved, NULL);
}

void pv_ocaml_each_thread_root(struct pv_ocaml_roots *roots, const struct pv_ocaml_domain *domain)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	pv_addr first = holding_thread(roots, domain), thread = first;
	uint32_t number = ocaml->layout->is_multicore
				  ? pv_ocaml_int(ocaml, domain->state + OCAML5_UNIQUE_ID)
				  : 0;
	roots->slots.visit = visit_frame;
	roots->owner = number ? number << PV_OCAML_OWNER_SHIFT | PV_OCAML_OF_DOMAIN : 0;
	if (!first) {
		each_of_holder(roots, domain->state);
		return;
	}
	for (size_t count = 0; !count || thread != first; count++) {
		if (!thread || count == MOST_THREADS) {
			roots->is_lost = true;
			return;
		}
		each_of_thread(roots, thread, count ? 0 : domain->state);
		thread = pv_ocaml_word(ocaml, thread + ocaml->layout->thread.next);
	}
}
