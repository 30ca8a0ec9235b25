/* What the source calls a piece of code, and which allocation each header's store belongs to. */
#ifndef PV_RUNTIME_OCAML_PLACE_H
#define PV_RUNTIME_OCAML_PLACE_H

#include "runtime/ocaml/units.h"

/* The store of one block's header. The compiler may merge several blocks into one allocation. */
struct pv_ocaml_making {
	pv_addr pc;
	pv_addr from, until; /* the code in which the allocation is taken, and not yet filled in */
	uint32_t index;	     /* in the frame's allocations, which are made from the last */
	const struct pv_ocaml_frame *frame;
	bool is_closure;
};

struct pv_ocaml_function {
	struct pv_ocaml_range code;
	struct pv_ocaml_unit *unit;
	const char *name, *symbol;
	/* With no call or allocation it has no scope, and `name` lacks any submodule. Else NULL. */
	const char *bare_name;
	unsigned line; /* of its first call or allocation, or 0 */
	bool is_anonymous, knows_makings;
	PV_VEC(struct pv_ocaml_making) makings; /* by address */
};

/* NULL outside OCaml code. */
struct pv_ocaml_function *pv_ocaml_function_at(struct pv_ocaml *ocaml, pv_addr pc);
void pv_ocaml_function_free(void *function);
/* The next header that the allocation under way at `pc` will store, or else its last; or NULL. */
const struct pv_ocaml_making *pv_ocaml_making_at(struct pv_ocaml *ocaml, pv_addr pc);

/* Whether it is among the stubs by which one image calls another. */
bool pv_ocaml_in_plt(struct pv_ocaml *ocaml, pv_addr pc);
/* Whether that is the note of a closure that the function at `pc` makes. */
bool pv_ocaml_makes_closure(struct pv_ocaml *ocaml, pv_addr pc, const uint8_t *debug);

/* The compiler's note of the call that returns to `pc`, or of the header stored there; or NULL. */
const uint8_t *pv_ocaml_debug_at(struct pv_ocaml *ocaml, pv_addr pc, bool is_return);
/* Fills in the place of a note, and gives the note of the call that it is inlined in, or NULL. */
const uint8_t *pv_ocaml_place_of(struct pv_ocaml *ocaml, pv_addr pc, bool is_return,
				 const uint8_t *debug, struct pv_place *place);
void pv_ocaml_place(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place);

#endif
