/*
 * The roots that programs know by name: globals, constants, locals, fiber-locals and threads. The
 * collector reaches the same words through classes and threads. Those edges are left inert, so that
 * a variable is credited with what it holds.
 */
#ifndef PV_RUNTIME_RUBY_VARIABLES_H
#define PV_RUNTIME_RUBY_VARIABLES_H

#include "runtime/ruby/marking.h"

/* Fills `now.roots` with these, once in an epoch. */
void pv_ruby_find_variables(struct pv_ruby *ruby);
/* Whether one of them holds the object. */
bool pv_ruby_is_named(struct pv_ruby *ruby, pv_addr object);
/* Whether the mark is of such a variable, or is the interpreter's copy of one. */
bool pv_ruby_repeats_variable(struct pv_ruby *ruby, pv_addr holder,
			      const struct pv_ruby_mark *mark);

#endif
