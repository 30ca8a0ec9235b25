/* Names code as its source does, and says nothing where the symbols would only give a guess. */
#ifndef PV_RUNTIME_GHC_PLACE_H
#define PV_RUNTIME_GHC_PLACE_H

#include "runtime/ghc/ghc.h"

#define PV_GHC_MAX_PROCEDURE_SIZE ((uint64_t)1 << 18)

/* Compiled Haskell or Cmm, which keeps the STG registers and does not use the C stack. */
bool pv_ghc_is_stg_code(struct pv_ghc *ghc, pv_addr pc);
bool pv_ghc_in_c_library(struct pv_ghc *ghc, pv_addr pc);

void pv_ghc_place(struct pv_ghc *ghc, pv_addr pc, struct pv_place *place);
/* Whether two places are certainly in one compiled procedure. */
bool pv_ghc_same_procedure(struct pv_ghc *ghc, pv_addr a, pv_addr b);
/* The name of an evaluated CAF, and the place of its definition. */
const char *pv_ghc_caf_name(struct pv_ghc *ghc, pv_addr caf, struct pv_place *place);

#endif
