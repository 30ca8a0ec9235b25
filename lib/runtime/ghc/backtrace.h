/* A thread's stack as a person wants it: any C frames, and then the Haskell ones beneath. */
#ifndef PV_RUNTIME_GHC_BACKTRACE_H
#define PV_RUNTIME_GHC_BACKTRACE_H

#include "runtime/ghc/ghc.h"

struct pv_error *pv_ghc_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				  size_t limit, pv_place_vec *frames);

#endif
