/* The format of ObjectSpace.dump_all: a line of JSON for each category of root, and each object. */
#ifndef PV_RUNTIME_RUBY_DUMP_H
#define PV_RUNTIME_RUBY_DUMP_H

#include "runtime/dump.h"

extern const struct pv_dump_ops pv_ruby_dump;

#endif
