#include "base/vec.h"

#include <string.h>

bool pv_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (wanted <= *capacity)
		return true;
	size_t count = PV_MAX(wanted, *capacity + *capacity / 2 + 8);
	void *array;
	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, count, item_size);
	if (!array)
		return false;
	memcpy(items, &array, sizeof(array));
	*capacity = count;
	return true;
}
