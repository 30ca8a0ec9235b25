/* The collector's own figures, as +RTS -S and -s print them. */
#ifndef PV_RUNTIME_GHC_FIGURES_H
#define PV_RUNTIME_GHC_FIGURES_H

#include "runtime/totals.h"

struct pv_error *pv_ghc_last_collection(struct pv_runtime *runtime, struct pv_collection *last);
struct pv_error *pv_ghc_totals(struct pv_runtime *runtime, struct pv_totals *totals);

#endif
