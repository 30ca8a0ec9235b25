/*
 * The compacting collector slides the oldest generation's live objects together, in order, and
 * leaves no forwarding pointers. But its marks, as it starts, say where each will go.
 */
#ifndef PV_RUNTIME_GHC_COMPACTION_H
#define PV_RUNTIME_GHC_COMPACTION_H

#include "runtime/ghc/ghc.h"

struct pv_error *pv_ghc_slid_from(struct pv_runtime *runtime, pv_addr to, pv_addr *from);

struct pv_ghc_slider {
	/* Returns false to see no more. */
	bool (*visit)(struct pv_ghc_slider *slider, pv_addr from, pv_addr to, uint64_t size);
};

/* Once marking is over: shows where each object will go. False if the heap makes no sense. */
bool pv_ghc_slide(struct pv_ghc *ghc, struct pv_ghc_slider *slider);

#endif
