/*
 * A frame's pc is mostly past the instruction that is running. But 3.1 moves it only afterwards for
 * those that call no method, such as the making of a string or an array. The two may be on
 * different lines, and only the machine's own stack tells which it is.
 */
#ifndef PV_RUNTIME_RUBY_LEAF_H
#define PV_RUNTIME_RUBY_LEAF_H

#include "runtime/ruby/ruby.h"

/* Whether the thread is within the instruction at `pc`, which is its innermost frame's. */
bool pv_ruby_is_within(struct pv_ruby *ruby, const struct pv_thread *thread, pv_addr pc);

#endif
