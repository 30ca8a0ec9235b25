/* A block has no type at run time, so it is named by its shape. */
#ifndef PV_RUNTIME_OCAML_TYPES_H
#define PV_RUNTIME_OCAML_TYPES_H

#include "runtime/ocaml/ocaml.h"

struct pv_ocaml_type {
	const char *name, *representation;
	unsigned tag;
	pv_addr code; /* of a closure's function */
};

/* Its fields are read only where the header does not say enough. */
uint64_t pv_ocaml_type_of(struct pv_ocaml *ocaml, pv_addr block, uint64_t header);
uint64_t pv_ocaml_type_by_header(struct pv_ocaml *ocaml, uint64_t header);
uint64_t pv_ocaml_shared_data_type(struct pv_ocaml *ocaml);
/* Whether a block that was made with one tag may later have the other. */
bool pv_ocaml_tag_can_become(const struct pv_ocaml *ocaml, unsigned first, unsigned later);

const char *pv_ocaml_type_name(struct pv_runtime *runtime, uint64_t type);
const char *pv_ocaml_representation(struct pv_runtime *runtime, uint64_t type);
void pv_ocaml_type_place(struct pv_runtime *runtime, uint64_t type, struct pv_place *place);
enum pv_match pv_ocaml_match_type(struct pv_runtime *runtime, const struct pv_type *type,
				  const char *text);
bool pv_ocaml_has_type(struct pv_runtime *runtime, const char *text);

#endif
