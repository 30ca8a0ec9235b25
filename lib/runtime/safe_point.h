/* Finds a program's safe point from its file alone, before it has run. */
#ifndef PV_RUNTIME_SAFE_POINT_H
#define PV_RUNTIME_SAFE_POINT_H

#include "base/safe_point.h"
#include "symbols/symbols.h"

/* False if the program has no runtime that needs one, or lacks the symbols. */
bool pv_safe_point_find(struct pv_symbols *symbols, struct pv_safe_point *point);

#endif
