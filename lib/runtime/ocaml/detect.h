/* Recognises a native OCaml program and its version, and makes a runtime for it. */
#ifndef PV_RUNTIME_OCAML_DETECT_H
#define PV_RUNTIME_OCAML_DETECT_H

#include "runtime/runtime.h"

/* Leaves `runtime` alone if the program is not OCaml's. */
struct pv_error *pv_ocaml_detect(struct pv_target *target, struct pv_symbols *symbols,
				 const char *assumed, struct pv_runtime **runtime);

#endif
