/*
 * Finds places in an interpreter that may be stripped. The collector's functions are static, so
 * they are known by what they do to its state, and that also checks the layout.
 */
#ifndef PV_RUNTIME_RUBY_LANDMARKS_H
#define PV_RUNTIME_RUBY_LANDMARKS_H

#include "runtime/ruby/ruby.h"

/* NULL, or what could not be found. */
const char *pv_ruby_find_landmarks(struct pv_ruby *ruby);

#endif
