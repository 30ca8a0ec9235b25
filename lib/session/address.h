/* Addresses as people type them, or paste them from GDB and from GHC's `findPtr`. */
#ifndef PV_SESSION_ADDRESS_H
#define PV_SESSION_ADDRESS_H

#include "base/base.h"

/* False for anything else, such as an expression. */
bool pv_parse_address(const char *text, uint64_t *value);

#endif
