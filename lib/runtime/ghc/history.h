/* How GHC's allocators and copying collector put objects at addresses, for `trace`. */
#ifndef PV_RUNTIME_GHC_HISTORY_H
#define PV_RUNTIME_GHC_HISTORY_H

#include "runtime/history.h"

extern const struct pv_history_ops pv_ghc_history;

#endif
