/*
 * A bare program has its runtime system linked in, and no symbols. The heap still describes itself:
 * its blocks lead to the generations, those to the threads, and those to the capabilities.
 */
#ifndef PV_RUNTIME_GHC_BARE_H
#define PV_RUNTIME_GHC_BARE_H

#include "runtime/ghc/ghc.h"

#define PV_GHC_UNSTRIP                                                                             \
	"Use a build that is not stripped (for Cabal, --disable-executable-stripping; for Stack, " \
	"--no-strip)."

/* Fills in the heap's bounds and `ghc->bare`, or leaves no generations if there is no heap. */
void pv_ghc_explore(struct pv_ghc *ghc);
/* For whatever a bare program cannot answer. */
struct pv_error *pv_ghc_require_symbols(struct pv_ghc *ghc);

#endif
