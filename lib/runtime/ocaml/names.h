/* What people call a root, a field, or whatever holds a pointer. */
#ifndef PV_RUNTIME_OCAML_NAMES_H
#define PV_RUNTIME_OCAML_NAMES_H

#include "runtime/ocaml/ocaml.h"

const char *pv_ocaml_root_kind(struct pv_runtime *runtime, const struct pv_start *start,
			       uint64_t *identity);
bool pv_ocaml_is_stack_value(struct pv_runtime *runtime, const struct pv_start *start);
void pv_ocaml_name_root(struct pv_runtime *runtime, const struct pv_start *start,
			const struct pv_edge *onward, struct pv_root *root);
struct pv_error *pv_ocaml_holder(struct pv_runtime *runtime, const struct pv_thread *collector,
				 pv_addr slot, struct pv_holder *holder);

/* fields.c */
const char *pv_ocaml_name_field(struct pv_runtime *runtime, const struct pv_object *object,
				const struct pv_edge *edge, struct pv_place *place);
uint64_t pv_ocaml_field_role(struct pv_runtime *runtime, const struct pv_object *object,
			     const struct pv_edge *edge);
struct pv_error *pv_ocaml_scalars(struct pv_runtime *runtime, const struct pv_object *object,
				  pv_scalar_vec *scalars);

#endif
