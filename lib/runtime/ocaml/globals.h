/*
 * The names of a module's top-level values. The program keeps none, but each call and allocation in
 * the code that sets the module up is marked with the definition that it is part of. So a field has
 * the name of the definition whose result that code stores in it.
 */
#ifndef PV_RUNTIME_OCAML_GLOBALS_H
#define PV_RUNTIME_OCAML_GLOBALS_H

#include "runtime/ocaml/ocaml.h"

/* Where the code does not show the name, this gives the module and the field's number. */
const char *pv_ocaml_name_global(struct pv_ocaml *ocaml, pv_addr slot, struct pv_place *place);
/*
 * Fills in `now.submodules`. A `struct` has a block of its own, but its members are globals too.
 * If that block's pointers counted, all that a member holds would be shared between two roots.
 */
void pv_ocaml_find_submodules(struct pv_ocaml *ocaml, const pv_start_vec *starts);

#endif
