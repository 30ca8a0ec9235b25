/* SplitMix64: random numbers that depend only on their seed. */
#ifndef PV_BASE_RANDOM_H
#define PV_BASE_RANDOM_H

#include "base/base.h"

#define PV_GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t pv_scramble(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

/* Strictly between 0 and 1. The state starts as a scrambled seed. */
static inline double pv_random_share(uint64_t *state)
{
	return ((double)(pv_scramble(*state += PV_GOLDEN_RATIO) >> 12) + 0.5) /
	       (double)(UINT64_C(1) << 52);
}

#endif
