/* Every block of GHC's heap, and what it is being used for. */
#ifndef PV_RUNTIME_GHC_USAGE_H
#define PV_RUNTIME_GHC_USAGE_H

#include "runtime/usage.h"

struct pv_error *pv_ghc_usage(struct pv_runtime *runtime, struct pv_usage *usage);

#endif
