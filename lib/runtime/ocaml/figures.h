/* The collector's own counters, and how it has divided up its memory. */
#ifndef PV_RUNTIME_OCAML_FIGURES_H
#define PV_RUNTIME_OCAML_FIGURES_H

#include "runtime/runtime.h"

struct pv_error *pv_ocaml_last_collection(struct pv_runtime *runtime, struct pv_collection *last);
struct pv_error *pv_ocaml_totals(struct pv_runtime *runtime, struct pv_totals *totals);
struct pv_error *pv_ocaml_usage(struct pv_runtime *runtime, struct pv_usage *usage);

#endif
