/* Recognises CRuby by its exported symbols, in the program or in a library. */
#ifndef PV_RUNTIME_RUBY_DETECT_H
#define PV_RUNTIME_RUBY_DETECT_H

#include "runtime/runtime.h"

struct pv_error *pv_ruby_detect(struct pv_target *target, struct pv_symbols *symbols,
				const char *assumed, struct pv_runtime **runtime);

#endif
