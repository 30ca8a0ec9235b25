/* Searching the arrays, sorted by address, in which this folder keeps what it has read. */
#ifndef PV_SYMBOLS_SORTED_H
#define PV_SYMBOLS_SORTED_H

#include <string.h>

#include "base/base.h"

#define PV_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* How many items start at or before `address`. An item's first member is its address. */
static inline size_t pv_count_up_to(const void *items, size_t count, size_t item_size,
				    pv_addr address)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		pv_addr start;
		memcpy(&start, (const char *)items + middle * item_size, sizeof(start));
		if (start <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

#define pv_vec_count_up_to(vec, address)                                                           \
	pv_count_up_to((vec)->items, (vec)->count, sizeof(*(vec)->items), (address))

#define pv_vec_sort(vec, compare)                                                                  \
	((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), (compare))        \
		      : (void)0)

#endif
