/* Where an object was made, as far as it and the program's files say without a recording. */
#ifndef PV_RUNTIME_GHC_BIRTHMARK_H
#define PV_RUNTIME_GHC_BIRTHMARK_H

#include "runtime/ghc/ghc.h"

struct pv_error *pv_ghc_birthmark(struct pv_runtime *runtime, const struct pv_object *object,
				  struct pv_birthmark *mark);

#endif
