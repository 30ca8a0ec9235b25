/* In C, a Scheme name has each character but a letter or a digit as _HEX_, and _ doubled. */
#ifndef PV_RUNTIME_GAMBIT_MANGLING_H
#define PV_RUNTIME_GAMBIT_MANGLING_H

#include "runtime/gambit/gambit.h"

const char *pv_gambit_mangle(struct pv_gambit *gambit, const char *name);
const char *pv_gambit_demangle(struct pv_gambit *gambit, const char *mangled);

#endif
