/* Boxed numbers, written as Haskell's `show` writes them. */
#ifndef PV_RUNTIME_GHC_NUMBERS_H
#define PV_RUNTIME_GHC_NUMBERS_H

#include "runtime/ghc/ghc.h"

/* False if the constructor is no number. A negative argument of another gets parentheses. */
bool pv_ghc_show_number(struct pv_ghc *ghc, pv_addr closure, bool is_argument, struct pv_text *out);

#endif
