/* Finds a compiled procedure by its name, from the program's files alone. */
#ifndef PV_RUNTIME_GAMBIT_FUNCTIONS_H
#define PV_RUNTIME_GAMBIT_FUNCTIONS_H

#include "runtime/gambit/gambit.h"

struct pv_error *pv_gambit_find_function(struct pv_runtime *runtime, const char *name,
					 bool own_only, struct pv_function_entry *entry);

#endif
