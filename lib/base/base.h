/* The few types and macros that every module uses. */
#ifndef PV_BASE_BASE_H
#define PV_BASE_BASE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An address in the program under study, never one of ours. */
typedef uint64_t pv_addr;

#define PV_PAGE_SIZE ((uint64_t)4096)

#define PV_EXPORT __attribute__((visibility("default")))
#define PV_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define PV_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PV_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PV_MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
