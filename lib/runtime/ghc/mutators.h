/*
 * While Haskell code runs, Sp is in rbp and Hp in r12, and the copies in memory are stale. This
 * finds the OS thread behind each running capability, and the registers of its Haskell code.
 */
#ifndef PV_RUNTIME_GHC_MUTATORS_H
#define PV_RUNTIME_GHC_MUTATORS_H

#include "runtime/ghc/ghc.h"

/* Fills `ghc->mutators`, unless that is done. */
void pv_ghc_find_mutators(struct pv_ghc *ghc);
/* The one that runs on a STACK object, or NULL. */
const struct pv_ghc_mutator *pv_ghc_stack_mutator(struct pv_ghc *ghc, pv_addr stack);

/* Whether running code has taken that word but has yet to write it. The mutators must be known. */
static inline bool pv_ghc_is_unwritten(const struct pv_ghc *ghc, pv_addr word)
{
	pv_vec_each(mutator, &ghc->mutators)
		if (word >= mutator->unwritten && word < mutator->hp_end)
			return true;
	return false;
}

#endif
