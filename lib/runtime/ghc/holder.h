/* In the middle of a collection: what the slot that the collector is updating belongs to. */
#ifndef PV_RUNTIME_GHC_HOLDER_H
#define PV_RUNTIME_GHC_HOLDER_H

#include "runtime/ghc/ghc.h"

struct pv_error *pv_ghc_holder(struct pv_runtime *runtime, const struct pv_thread *collector,
			       pv_addr slot, struct pv_holder *holder);

#endif
