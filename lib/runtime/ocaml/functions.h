/* Functions by the names that the source has for them. */
#ifndef PV_RUNTIME_OCAML_FUNCTIONS_H
#define PV_RUNTIME_OCAML_FUNCTIONS_H

#include "runtime/ocaml/ocaml.h"

struct pv_error *pv_ocaml_find_function(struct pv_runtime *runtime, const char *name, bool own_only,
					struct pv_function_entry *entry);
struct pv_error *pv_ocaml_list_functions(struct pv_runtime *runtime, const char *name,
					 pv_function_entry_vec *entries);
bool pv_ocaml_is_go_between(struct pv_runtime *runtime, const struct pv_symbol *function);
/* Whether `text` is the name, or its end from a dot on: List.map fits Stdlib.List.map. */
bool pv_ocaml_name_fits(const char *name, const char *text);

#endif
