/* Sets of small numbers, at a bit for each. */
#ifndef PV_ANALYSIS_BITS_H
#define PV_ANALYSIS_BITS_H

#include <stdlib.h>

#include "base/base.h"

/* An empty set with room for the numbers below `count`, for `free`. NULL if memory ran out. */
static inline uint64_t *pv_bits_create(size_t count)
{
	return calloc(count / 64 + 1, sizeof(uint64_t));
}

static inline bool pv_bits_has(const uint64_t *bits, size_t number)
{
	return bits[number / 64] >> number % 64 & 1;
}

static inline void pv_bits_add(uint64_t *bits, size_t number)
{
	bits[number / 64] |= UINT64_C(1) << number % 64;
}

/* The least member that is at least `number`, or else `count`. */
static inline size_t pv_bits_next(const uint64_t *bits, size_t number, size_t count)
{
	for (; number < count; number = (number | 63) + 1) {
		uint64_t rest = bits[number / 64] >> number % 64;
		if (rest)
			return number + (size_t)__builtin_ctzll(rest);
	}
	return count;
}

#endif
