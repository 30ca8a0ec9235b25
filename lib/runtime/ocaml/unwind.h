/* A system thread's frames, C and OCaml alike, from the innermost outward. */
#ifndef PV_RUNTIME_OCAML_UNWIND_H
#define PV_RUNTIME_OCAML_UNWIND_H

#include "runtime/ocaml/ocaml.h"

/* Starts as {thread's registers}. */
struct pv_ocaml_unwinder {
	struct pv_regs regs;
	bool is_return; /* its pc is a return address */
};

/* To the caller. False at the end of the stack, or where it cannot tell. */
bool pv_ocaml_unwind(struct pv_ocaml *ocaml, struct pv_ocaml_unwinder *unwinder);
/* The innermost frame of an OCaml 5 stack that was left with its pointer at `sp`. */
void pv_ocaml_resume_at(struct pv_ocaml *ocaml, pv_addr sp, struct pv_ocaml_unwinder *unwinder);

/* Fills in `now.tops`, of which the current thread's comes first. */
void pv_ocaml_find_tops(struct pv_ocaml *ocaml);
/* Whether one of the thread's innermost C frames is in that code. */
bool pv_ocaml_is_within(struct pv_ocaml *ocaml, const struct pv_thread *thread,
			struct pv_ocaml_range code);

/* A stack that cannot be followed to its end is ended by a frame with no pc. */
struct pv_error *pv_ocaml_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				    size_t limit, pv_place_vec *frames);

#endif
