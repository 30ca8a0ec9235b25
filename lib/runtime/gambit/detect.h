/* Recognises a program that runs on Gambit, compiled or under gsi. */
#ifndef PV_RUNTIME_GAMBIT_DETECT_H
#define PV_RUNTIME_GAMBIT_DETECT_H

#include "runtime/runtime.h"

struct pv_error *pv_gambit_detect(struct pv_target *target, struct pv_symbols *symbols,
				  const char *assumed, struct pv_runtime **runtime);

#endif
