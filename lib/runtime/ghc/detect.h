/* Recognises a program that GHC built, and makes its runtime. */
#ifndef PV_RUNTIME_GHC_DETECT_H
#define PV_RUNTIME_GHC_DETECT_H

#include "runtime/runtime.h"

/* Leaves `runtime` alone if GHC did not build the program. */
struct pv_error *pv_ghc_detect(struct pv_target *target, struct pv_symbols *symbols,
			       const char *assumed, struct pv_runtime **runtime);

#endif
