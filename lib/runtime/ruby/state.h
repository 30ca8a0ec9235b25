/* What the interpreter and its collector are doing, and where a run can be stopped to see. */
#ifndef PV_RUNTIME_RUBY_STATE_H
#define PV_RUNTIME_RUBY_STATE_H

#include "runtime/ruby/ruby.h"

/* These two are 0 while there is none. */
pv_addr pv_ruby_vm(struct pv_ruby *ruby);
pv_addr pv_ruby_space(struct pv_ruby *ruby);
/* A word of the collector's state. */
uint64_t pv_ruby_figure(struct pv_ruby *ruby, unsigned offset);
uint32_t pv_ruby_flags(struct pv_ruby *ruby);
/* Whether the thread that runs Ruby code stands at this instruction. */
bool pv_ruby_is_at(struct pv_ruby *ruby, pv_addr pc);
/* The collections that have finished marking, and any compaction. GC.count also has the next. */
uint64_t pv_ruby_count(struct pv_ruby *ruby);
/* Drops what was learnt before another collection. */
void pv_ruby_check_window(struct pv_ruby *ruby);

/* Refuses several ractors, which allocate and run at once. */
struct pv_error *pv_ruby_require_one_ractor(struct pv_ruby *ruby);
/* Says why there is no heap to walk, if there is none. */
struct pv_error *pv_ruby_require_heap(struct pv_ruby *ruby);

struct pv_error *pv_ruby_phase(struct pv_runtime *runtime, enum pv_phase *phase);
struct pv_error *pv_ruby_collections(struct pv_runtime *runtime, uint64_t *count);
struct pv_error *pv_ruby_milestone(struct pv_runtime *runtime, enum pv_milestone milestone,
				   struct pv_probe_list *probes);
size_t pv_ruby_limits(struct pv_runtime *runtime, int exit_status,
		      struct pv_limit limits[PV_MAX_LIMITS]);

#endif
