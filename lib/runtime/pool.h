/* Strings that last as long as their owner. Each distinct one is kept once. Starts as {0}. */
#ifndef PV_RUNTIME_POOL_H
#define PV_RUNTIME_POOL_H

#include <stdarg.h>

#include "base/map.h"

struct pv_pool {
	struct pv_map strings;
};

void pv_pool_deinit(struct pv_pool *pool);
/* NULL if memory ran out. */
PV_PRINTF(2, 0) const char *pv_pool_vprintf(struct pv_pool *pool, const char *format, va_list args);

#endif
