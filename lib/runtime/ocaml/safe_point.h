/* OCaml's safe point is on the way into the collector, before anything has moved. */
#ifndef PV_RUNTIME_OCAML_SAFE_POINT_H
#define PV_RUNTIME_OCAML_SAFE_POINT_H

#include "runtime/safe_point.h"

bool pv_ocaml_safe_point(struct pv_symbols *symbols, struct pv_safe_point *point);

#endif
