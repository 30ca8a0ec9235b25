/* Arrays with an item for each object of a heap, where first touching the pages is a real cost. */
#ifndef PV_BASE_LARGE_H
#define PV_BASE_LARGE_H

#include "base/base.h"

/* Like calloc, but asks for huge pages, and an array of no items is not NULL. */
void *pv_alloc_large(size_t count, size_t item_size);

#endif
