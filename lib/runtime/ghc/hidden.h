/*
 * Distributions strip the shared runtime system, which leaves only what it exports. The rest is
 * found again from the code: by the strings that a function prints, and by whom it calls.
 */
#ifndef PV_RUNTIME_GHC_HIDDEN_H
#define PV_RUNTIME_GHC_HIDDEN_H

#include "runtime/ghc/ghc.h"

/* Restores each symbol that the code shows. Whatever needs one that it does not must say so. */
void pv_ghc_restore_hidden(struct pv_ghc *ghc);

#endif
