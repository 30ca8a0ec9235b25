/* The names of an object's fields, and those that are not pointers. */
#ifndef PV_RUNTIME_GAMBIT_FIELDS_H
#define PV_RUNTIME_GAMBIT_FIELDS_H

#include "runtime/gambit/gambit.h"

const char *pv_gambit_name_field(struct pv_runtime *runtime, const struct pv_object *object,
				 const struct pv_edge *edge, struct pv_place *place);
uint64_t pv_gambit_field_role(struct pv_runtime *runtime, const struct pv_object *object,
			      const struct pv_edge *edge);
struct pv_error *pv_gambit_scalars(struct pv_runtime *runtime, const struct pv_object *object,
				   pv_scalar_vec *scalars);

#endif
