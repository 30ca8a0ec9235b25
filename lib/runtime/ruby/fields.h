/* The names of edges, and the parts of an object that are not edges. */
#ifndef PV_RUNTIME_RUBY_FIELDS_H
#define PV_RUNTIME_RUBY_FIELDS_H

#include "runtime/ruby/ruby.h"

/* Of a struct's member. */
const char *pv_ruby_member_name(struct pv_ruby *ruby, pv_addr object, uint64_t index);
/* Where the code of a proc, an environment or an instruction sequence is. */
void pv_ruby_object_place(struct pv_ruby *ruby, pv_addr object, struct pv_place *place);

const char *pv_ruby_name_field(struct pv_runtime *runtime, const struct pv_object *object,
			       const struct pv_edge *edge, struct pv_place *place);
uint64_t pv_ruby_field_role(struct pv_runtime *runtime, const struct pv_object *object,
			    const struct pv_edge *edge);
const char *pv_ruby_name_object(struct pv_runtime *runtime, const struct pv_object *object);
struct pv_error *pv_ruby_scalars(struct pv_runtime *runtime, const struct pv_object *object,
				 pv_scalar_vec *scalars);

#endif
