/* Ruby's lines and methods as places to stop at. */
#ifndef PV_RUNTIME_RUBY_SCRIPT_H
#define PV_RUNTIME_RUBY_SCRIPT_H

#include "runtime/script.h"

extern const struct pv_script_ops pv_ruby_script;

#endif
