/* One block: its size, its type, and the pointers in it. */
#ifndef PV_RUNTIME_OCAML_BLOCKS_H
#define PV_RUNTIME_OCAML_BLOCKS_H

#include "runtime/ocaml/ocaml.h"

/* A function of a recursive group is a pointer into the group's closure. This gives the closure. */
static inline pv_addr pv_ocaml_whole_block(struct pv_ocaml *ocaml, pv_addr value)
{
	uint64_t header = pv_ocaml_header(ocaml, value);
	return pv_ocaml_tag(header) == OCAML_INFIX ? value - OCAML_AT(pv_ocaml_words(header))
						   : value;
}

/* The index of the first field that holds a value. It is past the last if none does. */
uint64_t pv_ocaml_first_value(struct pv_ocaml *ocaml, pv_addr block, uint64_t header);
bool pv_ocaml_is_continuation(const struct pv_ocaml *ocaml, uint64_t header);
bool pv_ocaml_is_ephemeron(struct pv_ocaml *ocaml, pv_addr block);
/* How many bytes a string has. */
uint64_t pv_ocaml_length(struct pv_ocaml *ocaml, pv_addr string);

struct pv_error *pv_ocaml_object(struct pv_ocaml *ocaml, pv_addr address, struct pv_object *object);
struct pv_error *pv_ocaml_object_at(struct pv_runtime *runtime, pv_addr address,
				    struct pv_object *object);
struct pv_error *pv_ocaml_scan(struct pv_runtime *runtime, pv_addr address,
			       struct pv_object *object, struct pv_edge_visitor *visitor);
struct pv_error *pv_ocaml_outline(struct pv_runtime *runtime, struct pv_batch *batch);

#endif
