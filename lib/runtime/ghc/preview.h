/* A closure's value in Haskell's notation, as far as it has been evaluated and will fit. */
#ifndef PV_RUNTIME_GHC_PREVIEW_H
#define PV_RUNTIME_GHC_PREVIEW_H

#include "runtime/ghc/ghc.h"

struct pv_error *pv_ghc_preview(struct pv_runtime *runtime, const struct pv_object *object,
				size_t width, struct pv_text *out);

#endif
