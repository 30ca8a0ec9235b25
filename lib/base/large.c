#include "base/large.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

void *pv_alloc_large(size_t count, size_t item_size)
{
	char *array = calloc(count + 1, item_size);
	size_t size = count * item_size, head = -(uintptr_t)array % HUGE_PAGE_SIZE;
	if (array && size >= head + HUGE_PAGE_SIZE)
		madvise(array + head, (size - head) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE,
			MADV_HUGEPAGE);
	return array;
}
