/* What to call the parts of a closure. */
#ifndef PV_RUNTIME_GHC_FIELDS_H
#define PV_RUNTIME_GHC_FIELDS_H

#include "runtime/ghc/ghc.h"

/* Names the frame of a STACK that holds the edge, and gives that frame's place. */
const char *pv_ghc_stack_field(struct pv_ghc *ghc, pv_addr stack, const struct pv_edge *edge,
			       struct pv_place *place);
/* Where its thread is: the newest frame that has a line, or else a function outside the runtime. */
void pv_ghc_stack_place(struct pv_ghc *ghc, pv_addr stack, struct pv_place *place);

const char *pv_ghc_name_field(struct pv_runtime *runtime, const struct pv_object *object,
			      const struct pv_edge *edge, struct pv_place *place);
uint64_t pv_ghc_field_role(struct pv_runtime *runtime, const struct pv_object *object,
			   const struct pv_edge *edge);
const char *pv_ghc_name_object(struct pv_runtime *runtime, const struct pv_object *object);
struct pv_error *pv_ghc_scalars(struct pv_runtime *runtime, const struct pv_object *object,
				pv_scalar_vec *scalars);

#endif
