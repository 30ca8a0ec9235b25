/* Which OCaml built a program, by its files alone. */
#ifndef PV_RUNTIME_OCAML_VERSION_H
#define PV_RUNTIME_OCAML_VERSION_H

#include "symbols/symbols.h"

#define PV_OCAML_VERSION_SIZE 48

/*
 * Leaves `version` empty if the program is not OCaml's, and refuses bytecode. Where the program
 * does not say, this gives what its symbols show, such as "4.13" or "5.4 or later".
 */
struct pv_error *pv_ocaml_find_version(struct pv_symbols *symbols,
				       char version[PV_OCAML_VERSION_SIZE]);

#endif
