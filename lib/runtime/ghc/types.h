/* The names of types, and the many ways in which people write them. */
#ifndef PV_RUNTIME_GHC_TYPES_H
#define PV_RUNTIME_GHC_TYPES_H

#include "runtime/ghc/closure.h"

const char *pv_ghc_info_name(struct pv_ghc *ghc, struct pv_ghc_info *info);
/* A constructor with no fields, whose table claims one word that its static closure lacks. */
bool pv_ghc_is_nullary(struct pv_ghc *ghc, const struct pv_ghc_info *info, pv_addr closure);
/* "Bin" from "Data.Map.Internal.Bin". */
const char *pv_ghc_unqualified(const char *name);

const char *pv_ghc_type_name(struct pv_runtime *runtime, uint64_t type);
const char *pv_ghc_representation(struct pv_runtime *runtime, uint64_t type);
void pv_ghc_type_place(struct pv_runtime *runtime, uint64_t type, struct pv_place *place);
enum pv_match pv_ghc_match_type(struct pv_runtime *runtime, const struct pv_type *type,
				const char *text);
bool pv_ghc_has_type(struct pv_runtime *runtime, const char *text);
/* What a constructor was called in GHC 9.0, before its module moved. */
const char *pv_ghc_classic_name(struct pv_ghc *ghc, struct pv_ghc_info *info);

#endif
