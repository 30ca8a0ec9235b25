/* The pointers in each kind of closure, as the collector would follow them. */
#ifndef PV_RUNTIME_GHC_EDGES_H
#define PV_RUNTIME_GHC_EDGES_H

#include "runtime/ghc/ghc.h"

/* Whether running code may be writing new objects there. The mutators must be known. */
static inline bool pv_ghc_may_be_half_built(const struct pv_ghc *ghc, pv_addr start, uint64_t size)
{
	pv_vec_each(mutator, &ghc->mutators)
		if (start < mutator->hp_end && start + size > mutator->fresh)
			return true;
	return false;
}

/* False if the object makes no sense part of the way through. */
bool pv_ghc_edges(struct pv_ghc *ghc, const struct pv_object *object,
		  struct pv_edge_visitor *visitor);

struct pv_error *pv_ghc_scan(struct pv_runtime *runtime, pv_addr address, struct pv_object *object,
			     struct pv_edge_visitor *visitor);

#endif
