/*
 * What a return frame says about its call, from the machine code. GHC calls by storing a return
 * address and jumping, and a call in tail position leaves nothing on the stack.
 */
#ifndef PV_RUNTIME_GHC_CALLS_H
#define PV_RUNTIME_GHC_CALLS_H

#include "runtime/ghc/ghc.h"

/* The place of the call that will return to a frame's code. */
void pv_ghc_return_place(struct pv_ghc *ghc, pv_addr return_address, struct pv_place *place);
/*
 * If that call is certainly to a function of the user's: where that function jumps to a library.
 * When the function is not on the stack and library code is, this is the tail call that it made.
 */
bool pv_ghc_tail_call(struct pv_ghc *ghc, pv_addr return_address, struct pv_place *place);

#endif
