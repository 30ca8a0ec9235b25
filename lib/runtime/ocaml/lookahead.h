/*
 * The compiler says which words hold values only at calls. Anywhere else, this reads the code ahead
 * for the registers and the stack slots that it may use before it overwrites them.
 */
#ifndef PV_RUNTIME_OCAML_LOOKAHEAD_H
#define PV_RUNTIME_OCAML_LOOKAHEAD_H

#include "runtime/ocaml/ocaml.h"

#define PV_OCAML_BIT(n) (UINT64_C(1) << (n))
#define PV_OCAML_C_ARGUMENTS                                                                       \
	(PV_OCAML_BIT(PV_RDI) | PV_OCAML_BIT(PV_RSI) | PV_OCAML_BIT(PV_RDX) |                      \
	 PV_OCAML_BIT(PV_RCX) | PV_OCAML_BIT(PV_R8) | PV_OCAML_BIT(PV_R9))

struct pv_ocaml_words {
	uint64_t registers; /* by `pv_reg` */
	uint64_t slots;	    /* the first 64 from the stack pointer */
};

/* Those of `candidates` that the code at `pc` may need. In doubt, it needs them. */
struct pv_ocaml_words pv_ocaml_look_ahead(struct pv_ocaml *ocaml, pv_addr pc,
					  struct pv_ocaml_words candidates);

#endif
