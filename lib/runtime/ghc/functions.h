/* From a function's name in the source to the one procedure that each of its calls goes through. */
#ifndef PV_RUNTIME_GHC_FUNCTIONS_H
#define PV_RUNTIME_GHC_FUNCTIONS_H

#include "runtime/runtime.h"

struct pv_error *pv_ghc_find_function(struct pv_runtime *runtime, const char *text, bool own_only,
				      struct pv_function_entry *entry);
struct pv_error *pv_ghc_list_functions(struct pv_runtime *runtime, const char *text,
				       pv_function_entry_vec *entries);

#endif
