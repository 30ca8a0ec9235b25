/* The collector's counters, and the sums over its pages that it does not keep itself. */
#ifndef PV_RUNTIME_RUBY_FIGURES_H
#define PV_RUNTIME_RUBY_FIGURES_H

#include "runtime/ruby/ruby.h"

/* As GC.stat's total_allocated_objects. */
uint64_t pv_ruby_allocations(struct pv_ruby *ruby);
bool pv_ruby_is_major(struct pv_ruby *ruby);

struct pv_error *pv_ruby_last_collection(struct pv_runtime *runtime, struct pv_collection *last);
struct pv_error *pv_ruby_totals(struct pv_runtime *runtime, struct pv_totals *totals);
struct pv_error *pv_ruby_usage(struct pv_runtime *runtime, struct pv_usage *usage);

#endif
