/* A set of word-aligned addresses, at one bit for each word of the memory in use. Starts as {0}. */
#ifndef PV_ANALYSIS_MARKS_H
#define PV_ANALYSIS_MARKS_H

#include "base/map.h"
#include "symbols/symbols.h"

#define PV_MARKS_SPAN ((uint64_t)1 << 20)

struct pv_marks {
	struct pv_map spans; /* bits, by address / PV_MARKS_SPAN */
	pv_addr_vec order;   /* the spans' numbers; sorted when `sorted` */
	bool sorted;
};

void pv_marks_deinit(struct pv_marks *marks);
/* The slow half of `pv_marks_word`. */
uint64_t *pv_marks_add_span(struct pv_marks *marks, pv_addr address);

static inline uint64_t pv_marks_bit(pv_addr address)
{
	return UINT64_C(1) << address / 8 % 64;
}

/* The word that holds the address's bit. NULL if memory ran out. */
static inline uint64_t *pv_marks_word(struct pv_marks *marks, pv_addr address)
{
	uint64_t *bits = pv_map_get(&marks->spans, address / PV_MARKS_SPAN);
	bits = bits ? bits : pv_marks_add_span(marks, address);
	return bits ? &bits[address % PV_MARKS_SPAN / 8 / 64] : NULL;
}

static inline bool pv_marks_has(const struct pv_marks *marks, pv_addr address)
{
	const uint64_t *bits = pv_map_get(&marks->spans, address / PV_MARKS_SPAN);
	return bits && bits[address % PV_MARKS_SPAN / 8 / 64] & pv_marks_bit(address);
}

/* The nearest member at or after, and at or before, an address. 0 if there is none. */
pv_addr pv_marks_next(struct pv_marks *marks, pv_addr address);
pv_addr pv_marks_previous(struct pv_marks *marks, pv_addr address);

#endif
