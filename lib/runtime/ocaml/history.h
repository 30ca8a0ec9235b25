/* How blocks come to be where they are: one at a time, and in bulk. */
#ifndef PV_RUNTIME_OCAML_HISTORY_H
#define PV_RUNTIME_OCAML_HISTORY_H

#include "runtime/ocaml/spaces.h"
#include "runtime/turnover.h"

extern const struct pv_history_ops pv_ocaml_history;
/* turnover.c */
extern const struct pv_turnover_ops pv_ocaml_turnover;

/* OCaml 4 begins each phase of a major cycle by a store to this. */
struct pv_probe pv_ocaml_phase_probe(const struct pv_ocaml *ocaml);
/* Whether the instruction before `pc` is one that gives the program an old block. */
bool pv_ocaml_is_maker(const struct pv_ocaml *ocaml, pv_addr pc);
/* As a minor collection ends: where it has taken a young block, or 0. */
pv_addr pv_ocaml_promoted(struct pv_ocaml *ocaml, pv_addr block);

#endif
