#include "runtime/safe_point.h"

#include "runtime/ocaml/safe_point.h"

/* GHC needs none: each of its collections makes system calls. */
static bool (*const finders[])(struct pv_symbols *symbols, struct pv_safe_point *point) = {
	pv_ocaml_safe_point,
};

bool pv_safe_point_find(struct pv_symbols *symbols, struct pv_safe_point *point)
{
	for (size_t i = 0; i < PV_COUNT(finders); i++) {
		*point = (struct pv_safe_point){0};
		if (finders[i](symbols, point))
			return true;
	}
	return false;
}
