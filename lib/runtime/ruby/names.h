/* The names of identifiers, classes and variables. Each is NULL if there is none. */
#ifndef PV_RUNTIME_RUBY_NAMES_H
#define PV_RUNTIME_RUBY_NAMES_H

#include "runtime/ruby/ruby.h"

/* A String's text, cut short if it is very long. */
const char *pv_ruby_text(struct pv_ruby *ruby, uint64_t string);
const char *pv_ruby_id_name(struct pv_ruby *ruby, uint64_t id);
const char *pv_ruby_symbol_name(struct pv_ruby *ruby, uint64_t symbol);
/* Of a class or a module. */
const char *pv_ruby_module_name(struct pv_ruby *ruby, pv_addr module);
/* Past any singleton class. 0 if that is no class. */
pv_addr pv_ruby_real_class(struct pv_ruby *ruby, pv_addr class);
/* Whose singleton class this is, or 0. */
uint64_t pv_ruby_attached(struct pv_ruby *ruby, pv_addr class);

/* An entry of a table whose keys are identifiers, or an instance variable. */
struct pv_ruby_binding {
	uint64_t id, value;
	pv_addr slot;
};
typedef PV_VEC(struct pv_ruby_binding) pv_ruby_binding_vec;

/* These three append. A class's instance variables include its class variables. */
void pv_ruby_list_table(struct pv_ruby *ruby, pv_addr table, pv_ruby_binding_vec *bindings);
void pv_ruby_list_constants(struct pv_ruby *ruby, pv_addr module, pv_ruby_binding_vec *bindings);
void pv_ruby_list_ivars(struct pv_ruby *ruby, pv_addr object, pv_ruby_binding_vec *bindings);
/* The value of one of Object's constants, or 0. */
uint64_t pv_ruby_constant(struct pv_ruby *ruby, const char *name);

#endif
