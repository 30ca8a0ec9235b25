/* Ruby's own frames as places. A method that is written in C is part of the runtime. */
#ifndef PV_RUNTIME_RUBY_STACK_H
#define PV_RUNTIME_RUBY_STACK_H

#include "runtime/ruby/ruby.h"

/* `thread` is given only with its innermost frame. False for a frame that backtraces leave out. */
bool pv_ruby_frame_place(struct pv_ruby *ruby, pv_addr frame, const struct pv_thread *thread,
			 struct pv_place *place);
/* Compiled code leaves frames out, and does not keep the others up to date. */
bool pv_ruby_has_jit(struct pv_ruby *ruby);
struct pv_error *pv_ruby_refuse_jit(struct pv_ruby *ruby);

void pv_ruby_place(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place);
struct pv_error *pv_ruby_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				   size_t limit, pv_place_vec *frames);

#endif
