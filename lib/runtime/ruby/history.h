/* Ruby's operations for tracing one object, and for following many. */
#ifndef PV_RUNTIME_RUBY_HISTORY_H
#define PV_RUNTIME_RUBY_HISTORY_H

#include "runtime/ruby/ruby.h"
#include "runtime/turnover.h"

/* As a compaction ends: where the object that was in this slot has gone, or 0. */
pv_addr pv_ruby_destination(struct pv_ruby *ruby, pv_addr slot);

extern const struct pv_history_ops pv_ruby_history;
extern const struct pv_turnover_ops pv_ruby_turnover;

#endif
