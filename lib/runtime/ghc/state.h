/* What the runtime system as a whole is doing, its counters, and the places that mark its life. */
#ifndef PV_RUNTIME_GHC_STATE_H
#define PV_RUNTIME_GHC_STATE_H

#include "runtime/ghc/ghc.h"

/* Inside an operation: says why the heap cannot be walked from its roots just now, if it cannot. */
struct pv_error *pv_ghc_require_roots(struct pv_ghc *ghc);
/* The same, and refuses a heap that is half moved. */
struct pv_error *pv_ghc_require_heap(struct pv_ghc *ghc);
bool pv_ghc_is_collecting(struct pv_ghc *ghc);

struct pv_error *pv_ghc_phase(struct pv_runtime *runtime, enum pv_phase *phase);
struct pv_error *pv_ghc_milestone(struct pv_runtime *runtime, enum pv_milestone milestone,
				  struct pv_probe_list *probes);
struct pv_error *pv_ghc_collections(struct pv_runtime *runtime, uint64_t *count);
size_t pv_ghc_limits(struct pv_runtime *runtime, int exit_status,
		     struct pv_limit limits[PV_MAX_LIMITS]);

#endif
