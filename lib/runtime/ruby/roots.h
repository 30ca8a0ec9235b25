/* The collector's own roots, found by emulating its marking of them, and those of variables.h. */
#ifndef PV_RUNTIME_RUBY_ROOTS_H
#define PV_RUNTIME_RUBY_ROOTS_H

#include "runtime/ruby/ruby.h"

/* The collector's own, by its names for their categories. False if that could not be followed. */
bool pv_ruby_each_root(struct pv_ruby *ruby,
		       void (*visit)(void *context, const char *category, pv_addr object),
		       void *context);

struct pv_error *pv_ruby_starts(struct pv_runtime *runtime, pv_start_vec *starts,
				const char **caveat);
const char *pv_ruby_root_kind(struct pv_runtime *runtime, const struct pv_start *start,
			      uint64_t *identity);
void pv_ruby_name_root(struct pv_runtime *runtime, const struct pv_start *start,
		       const struct pv_edge *onward, struct pv_root *root);

bool pv_ruby_is_stack_value(struct pv_runtime *runtime, const struct pv_start *start);
bool pv_ruby_is_unsteady(struct pv_runtime *runtime);

#endif
