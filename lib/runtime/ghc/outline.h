/* The quick way through a heap: many closures at a time, of the kinds that a table describes. */
#ifndef PV_RUNTIME_GHC_OUTLINE_H
#define PV_RUNTIME_GHC_OUTLINE_H

#include "runtime/runtime.h"

struct pv_error *pv_ghc_outline(struct pv_runtime *runtime, struct pv_batch *batch);

#endif
