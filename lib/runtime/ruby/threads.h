/* Ruby's threads, and the system threads that they run on. */
#ifndef PV_RUNTIME_RUBY_THREADS_H
#define PV_RUNTIME_RUBY_THREADS_H

#include "runtime/ruby/ruby.h"

pv_addr pv_ruby_ractor(struct pv_ruby *ruby);
/* Fills `now.threads`, `now.host` and `now.host_ec`. */
void pv_ruby_find_host(struct pv_ruby *ruby);
/* The execution context whose machine stack the thread is on, or 0. */
pv_addr pv_ruby_context_of(struct pv_ruby *ruby, const struct pv_thread *thread);
/* The execution context that a Fiber has saved, or 0 for any other object. */
pv_addr pv_ruby_fiber_context(struct pv_ruby *ruby, pv_addr object);
/* Such as "main thread", or "thread 2 (worker)". */
const char *pv_ruby_thread_name(struct pv_ruby *ruby, const struct pv_ruby_thread *thread);

/* A context's frames lie from `first`, the innermost, up to `end`, where a dummy is. */
void pv_ruby_frames(struct pv_ruby *ruby, pv_addr ec, pv_addr *first, pv_addr *end);

/* Turns the registers of a frame of the machine's into its caller's. */
bool pv_ruby_unwind(struct pv_ruby *ruby, struct pv_regs *regs, bool is_innermost);

#endif
