/* A copy of a stopped process's memory. Pages that it has never touched cost nothing. */
#ifndef PV_TARGET_COPY_H
#define PV_TARGET_COPY_H

#include "base/progress.h"
#include "target/target.h"

struct pv_copied_range {
	pv_addr address;
	uint64_t size;
	bool is_anonymous;
	uint8_t *bytes;
};
/* In address order. */
typedef PV_VEC(struct pv_copied_range) pv_copy_vec;

/* Fills in the ranges' bytes, from /proc/N/mem. `pagemap` is /proc/N/pagemap, or -1. */
struct pv_error *pv_copy_take(pv_copy_vec *copy, int memory, int pagemap,
			      struct pv_progress *progress);
/* The copy of an address, or NULL. `size` is cut to as much as follows it there. */
const uint8_t *pv_copy_find(const pv_copy_vec *copy, pv_addr address, size_t *size);
void pv_copy_deinit(pv_copy_vec *copy);

#endif
