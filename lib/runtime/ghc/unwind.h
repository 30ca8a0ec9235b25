/* Walks out through an OS thread's C frames, as far as the Haskell code that called them. */
#ifndef PV_RUNTIME_GHC_UNWIND_H
#define PV_RUNTIME_GHC_UNWIND_H

#include "runtime/ghc/ghc.h"

/* Starts as {regs}. */
struct pv_ghc_unwinder {
	struct pv_regs regs;
	unsigned depth;
	bool in_call; /* rip is a return address, and only the registers that C saves are known */
};

/* An address inside the instruction that the frame is at. */
static inline pv_addr pv_ghc_unwinder_pc(const struct pv_ghc_unwinder *unwinder)
{
	return unwinder->regs.r[PV_RIP] - unwinder->in_call;
}

/* False at Haskell code, at the scheduler's way into it, and where there is no way further. */
bool pv_ghc_unwind(struct pv_ghc *ghc, struct pv_ghc_unwinder *unwinder);
/* After the last step: whether it ended at one of those or at the thread's first frame. */
bool pv_ghc_unwound_fully(struct pv_ghc *ghc, const struct pv_ghc_unwinder *unwinder);

#endif
