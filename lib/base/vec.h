/*
 * Growing arrays: `PV_VEC(int) numbers = {0};`. Growth can fail, since the library lives inside
 * the user's GDB and may not abort.
 */
#ifndef PV_BASE_VEC_H
#define PV_BASE_VEC_H

#include <stdlib.h>

#include "base/base.h"

#define PV_VEC(type)                                                                               \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

/* `items` is the address of the array's pointer. */
bool pv_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* These two are false if memory ran out. */
#define pv_vec_reserve(vec, wanted)                                                                \
	((wanted) <= (vec)->capacity ||                                                            \
	 pv_grow(&(vec)->items, &(vec)->capacity, (wanted), sizeof(__typeof__(*(vec)->items))))
#define pv_vec_push(vec, ...)                                                                      \
	(pv_vec_reserve(vec, (vec)->count + 1) &&                                                  \
	 ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

#define pv_vec_deinit(vec)                                                                         \
	(free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* Declares `item` as a pointer to each element in turn. */
#define pv_vec_each(item, vec)                                                                     \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#endif
