/* Sizes as people write them. */
#ifndef PV_BASE_SIZE_H
#define PV_BASE_SIZE_H

#include "base/base.h"

#define PV_SIZE_EXAMPLES "a size such as 4096, 512K, 64M or 1.5G"

/* Takes K, M, G and T in either case, with or without "B" or "iB": all are powers of 1024. */
bool pv_parse_size(const char *text, uint64_t *bytes);
/* A decimal number times `unit`, whatever the locale. Moves `text` past it. */
bool pv_scan_decimal(const char **text, uint64_t unit, uint64_t *value);

#endif
