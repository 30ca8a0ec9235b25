/*
 * While Haskell code runs, Sp is in rbp and Hp in r12, and the copies in memory are stale. This
 * finds the OS thread behind each running capability, and the registers of its Haskell code.
 */
#ifndef PV_RUNTIME_GHC_MUTATORS_H
#define PV_RUNTIME_GHC_MUTATORS_H

#include "runtime/ghc/ghc.h"

/* Walks out through a thread's C frames. Starts as {regs}. */
struct pv_ghc_unwinder {
	struct pv_regs regs;
	unsigned depth;
};

/* An address inside the instruction that the frame is at: a return address is past its call. */
static inline pv_addr pv_ghc_unwinder_pc(const struct pv_ghc_unwinder *unwinder)
{
	return unwinder->regs.r[PV_RIP] - (unwinder->depth > 0);
}

/* False at the outermost frame, and at Haskell code. */
bool pv_ghc_unwind(struct pv_ghc *ghc, struct pv_ghc_unwinder *unwinder);

/* Fills `ghc->mutators`, unless that is done. */
void pv_ghc_find_mutators(struct pv_ghc *ghc);
/* The one that runs on a STACK object, or NULL. */
const struct pv_ghc_mutator *pv_ghc_stack_mutator(struct pv_ghc *ghc, pv_addr stack);

#endif
