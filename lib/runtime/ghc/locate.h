/* Finds the object around an address by its block alone, without walking the heap's graph. */
#ifndef PV_RUNTIME_GHC_LOCATE_H
#define PV_RUNTIME_GHC_LOCATE_H

#include "runtime/ghc/blocks.h"

enum pv_ghc_finding {
	PV_GHC_OBJECT,
	PV_GHC_UNSURE, /* `start` is the likeliest object, or 0 */
	PV_GHC_SLOP
};

/* Walks a group's objects from `first`, which is one, up to `end`. */
enum pv_ghc_finding pv_ghc_walk_group(struct pv_ghc *ghc, pv_addr first, pv_addr end,
				      pv_addr address, pv_addr *start);
/* Whether an object starts at `address`, so far as can be told. For conservative pointers. */
bool pv_ghc_is_object(struct pv_ghc *ghc, pv_addr address);

struct pv_error *pv_ghc_locate(struct pv_runtime *runtime, pv_addr pointer,
			       struct pv_object *object);
bool pv_ghc_enclosure(struct pv_runtime *runtime, const struct pv_object *object,
		      struct pv_enclosure *enclosure);

#endif
