/* The rest of a routine of the glue, worked out on paper, with its calls left out. */
#ifndef PV_RUNTIME_OCAML_REHEARSAL_H
#define PV_RUNTIME_OCAML_REHEARSAL_H

#include "runtime/ocaml/unwind.h"

#define PV_OCAML_MOST_GLUE_STORES 64

struct pv_ocaml_rehearsal {
	struct pv_ocaml *ocaml;
	struct pv_regs regs;
	struct pv_ocaml_unwinder end; /* has only the registers that were popped */
	struct {
		pv_addr address;
		uint64_t word;
	} stores[PV_OCAML_MOST_GLUE_STORES];
	size_t store_count;
	bool changes_stack;
};

/* Up to a return or a tail call. A branch is taken only to leave a loop. */
bool pv_ocaml_rehearse(struct pv_ocaml_rehearsal *rehearsal);

#endif
