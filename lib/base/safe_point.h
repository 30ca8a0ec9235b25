/*
 * Where a recorder can stop a thread that makes no system call, so that a replay finds the same
 * moment again cheaply: code that the program often runs, and counters that tell one run of it from
 * another. A runtime describes it and the recorder uses it, and neither knows of the other.
 */
#ifndef PV_BASE_SAFE_POINT_H
#define PV_BASE_SAFE_POINT_H

#include "base/base.h"

#define PV_SAFE_POINT_COUNTERS 2
#define PV_SAFE_POINT_RETRIES 2

struct pv_safe_point {
	pv_addr function; /* a thread that allocates soon calls it, though not for each object */
	/*
	 * Words that never return to a value that they have left, and of which one changes every
	 * few calls. With a `base`, they are offsets from the pointer that is stored there.
	 */
	uint64_t counters[PV_SAFE_POINT_COUNTERS];
	size_t counter_count;
	pv_addr base;
	/* A function that runs `pause` for a thread that waits for another; size 0 if none. */
	pv_addr relax;
	uint64_t relax_size;
	/*
	 * Instructions in loops that go round until another thread has moved on; the rest are 0.
	 * That happens only while the word at `crowd` is above 1, and then they stand in for
	 * `function`.
	 */
	pv_addr retries[PV_SAFE_POINT_RETRIES];
	pv_addr crowd;
};

#endif
