/*
 * Finds the runtime's variables and the places in its code that matter. A stripped program still
 * exports the runtime's global symbols, and the code of those shows where the others are.
 */
#ifndef PV_RUNTIME_OCAML_LANDMARKS_H
#define PV_RUNTIME_OCAML_LANDMARKS_H

#include "runtime/ocaml/ocaml.h"
#include "symbols/mentions.h"

/* These fill in `at` and `code`. They give the name of something that is missing, or NULL. */
const char *pv_ocaml_find_variables(struct pv_ocaml *ocaml);
const char *pv_ocaml_find_landmarks(struct pv_ocaml *ocaml);
/* OCaml 5's count and array of running domains. A stripped program has it only once it runs. */
pv_addr pv_ocaml_domain_table(struct pv_ocaml *ocaml);

/* Replaces `mentions` with those of the function's code. */
void pv_ocaml_mentions(struct pv_ocaml *ocaml, struct pv_ocaml_range function,
		       pv_mention_vec *mentions);

#endif
