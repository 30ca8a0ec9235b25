/* The stack of places at an allocation: C functions, and then the Scheme continuation. */
#ifndef PV_RUNTIME_GAMBIT_BACKTRACE_H
#define PV_RUNTIME_GAMBIT_BACKTRACE_H

#include "runtime/gambit/gambit.h"

struct pv_error *pv_gambit_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				     size_t limit, pv_place_vec *frames);

#endif
