/* The names of global variables and of procedures, from the table of symbols. */
#ifndef PV_RUNTIME_GAMBIT_GLOBALS_H
#define PV_RUNTIME_GAMBIT_GLOBALS_H

#include "runtime/gambit/gambit.h"

/* By the variable's own address, or by a compiled procedure that no other holds; or NULL. */
const char *pv_gambit_global_name(struct pv_gambit *gambit, uint64_t key);
bool pv_gambit_is_interned(struct pv_gambit *gambit, const char *name);
/* Of the interned symbols and keywords, with their names. */
struct pv_error *pv_gambit_permanent_bytes(struct pv_runtime *runtime, uint64_t *bytes);
/* The value of the global variable that has this symbol, or 0. */
uint64_t pv_gambit_global_value(struct pv_gambit *gambit, uint64_t symbol);

#endif
