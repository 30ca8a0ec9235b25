#include "runtime/ocaml/stacks.h"

#include "runtime/ocaml/units.h"
#include "runtime/ocaml/unwind.h"

/* Under the frames that C has called, OCaml 4 keeps the caller that went into C. */
#define OCAML4_CALLBACK_LINK OCAML_AT(2)
#define HANDLERS 3

/* Up to the glue through which C or another fiber called them. */
static bool scan_frames(struct pv_ocaml_slots *slots, struct pv_ocaml_caller *caller)
{
	struct pv_ocaml *ocaml = slots->ocaml;
	const struct pv_ocaml_frame *frame;
	while ((frame = pv_ocaml_frame_at(ocaml, caller->pc)) && frame->size) {
		for (size_t i = 0; i < frame->live_count; i++) {
			uint16_t live = pv_ocaml_live(frame, i);
			if (live % 2 == 0)
				slots->visit(slots, caller->sp + live, caller->pc);
			else if (caller->registers)
				slots->visit(slots, caller->registers + OCAML_AT(live / 2),
					     caller->pc);
		}
		caller->sp += frame->size;
		caller->pc = pv_ocaml_word(ocaml, caller->sp - OCAML_WORD);
	}
	return pv_ocaml_in(ocaml->code.glue, caller->pc);
}

bool pv_ocaml_scan_stack(struct pv_ocaml_slots *slots, struct pv_ocaml_caller caller)
{
	while (caller.sp) {
		if (!scan_frames(slots, &caller))
			return false;
		pv_addr link = caller.sp + OCAML4_CALLBACK_LINK;
		caller = (struct pv_ocaml_caller){.sp = pv_ocaml_field(slots->ocaml, link, 0),
						  .pc = pv_ocaml_field(slots->ocaml, link, 1),
						  .registers =
							  pv_ocaml_field(slots->ocaml, link, 2)};
		if (caller.sp && caller.sp < link)
			return false;
	}
	return true;
}

static bool scan_fiber(struct pv_ocaml_slots *slots, pv_addr fiber, pv_addr end,
		       struct pv_ocaml_caller caller)
{
	struct pv_ocaml *ocaml = slots->ocaml;
	if (!caller.pc)
		caller.sp = pv_ocaml_word(ocaml, fiber + OCAML5_STACK_SP);
	while (caller.sp > fiber && caller.sp < end) {
		if (!caller.pc) {
			struct pv_ocaml_unwinder unwinder = {0};
			pv_ocaml_resume_at(ocaml, caller.sp, &unwinder);
			caller.pc = unwinder.regs.r[PV_RIP];
			caller.sp = unwinder.regs.r[PV_RSP];
		}
		if (!scan_frames(slots, &caller))
			return false;
		caller = (struct pv_ocaml_caller){
			.sp = caller.sp + OCAML5_CALLBACK_SIZE,
			.registers = pv_ocaml_word(ocaml, caller.sp + OCAML5_CALLBACK_GC_REGS)};
	}
	return caller.sp == end;
}

bool pv_ocaml_scan_fibers(struct pv_ocaml_slots *slots, pv_addr fiber,
			  struct pv_ocaml_caller caller)
{
	for (uint64_t count = 0; fiber; count++, caller.pc = 0) {
		pv_addr handler = pv_ocaml_word(slots->ocaml, fiber + OCAML5_STACK_HANDLER);
		if (count > PV_LARGEST_HEAP / PV_PAGE_SIZE ||
		    !scan_fiber(slots, fiber, handler, caller))
			return false;
		for (size_t i = 0; i < HANDLERS; i++)
			slots->visit(slots, handler + OCAML_AT(i), 0);
		fiber = pv_ocaml_word(slots->ocaml, handler + OCAML5_HANDLER_PARENT);
	}
	return true;
}

/* It has its fiber as if that were a number, and none once it has been resumed. */
bool pv_ocaml_scan_continuation(struct pv_ocaml_slots *slots, pv_addr block)
{
	return pv_ocaml_scan_fibers(slots, pv_ocaml_word(slots->ocaml, block) & ~UINT64_C(1),
				    (struct pv_ocaml_caller){0});
}
