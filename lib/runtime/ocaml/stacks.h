/* The words of OCaml stacks that hold values, by the frame descriptors. */
#ifndef PV_RUNTIME_OCAML_STACKS_H
#define PV_RUNTIME_OCAML_STACKS_H

#include "runtime/ocaml/ocaml.h"

struct pv_ocaml_slots {
	struct pv_ocaml *ocaml;
	/* `pc` is the frame's return address, or 0 for one of a fiber's handlers. */
	void (*visit)(struct pv_ocaml_slots *slots, pv_addr slot, pv_addr pc);
};

/* A frame that is waiting for a call to return. */
struct pv_ocaml_caller {
	pv_addr pc, sp;
	pv_addr registers; /* where they have been saved, or 0 */
};

/* Each of these is false if it lost its way. The first is for OCaml 4. */
bool pv_ocaml_scan_stack(struct pv_ocaml_slots *slots, struct pv_ocaml_caller caller);
/* A fiber and those that it will return to. With no `pc`, it starts where the fiber was left. */
bool pv_ocaml_scan_fibers(struct pv_ocaml_slots *slots, pv_addr fiber,
			  struct pv_ocaml_caller caller);
bool pv_ocaml_scan_continuation(struct pv_ocaml_slots *slots, pv_addr block);

#endif
