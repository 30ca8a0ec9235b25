/*
 * A set of word-aligned addresses, at one bit for each word of the memory in use. Starts as {0}.
 * Once it is complete, its members can be numbered in address order, for half as much again.
 */
#ifndef PV_ANALYSIS_MARKS_H
#define PV_ANALYSIS_MARKS_H

#include "base/map.h"
#include "symbols/symbols.h"

#define PV_MARKS_SPAN ((uint64_t)1 << 20)
#define PV_SPAN_WORDS (PV_MARKS_SPAN / 8 / 64)

struct pv_span {
	pv_addr base;
	uint64_t bits[PV_SPAN_WORDS];
	uint32_t before[PV_SPAN_WORDS]; /* members of the whole set that precede each word */
};

struct pv_marks {
	struct pv_map spans;		/* by address / PV_MARKS_SPAN */
	PV_VEC(struct pv_span *) order; /* by address, once numbered */
	uint32_t count;			/* once numbered */
	/* For every 64th member, which word of all the spans' has its bit; and then the last. */
	PV_VEC(uint32_t) signposts;
};

void pv_marks_deinit(struct pv_marks *marks);
/* The slow half of `pv_marks_word`. */
struct pv_span *pv_marks_add_span(struct pv_marks *marks, pv_addr address);

static inline uint64_t pv_marks_bit(pv_addr address)
{
	return UINT64_C(1) << address / 8 % 64;
}

static inline size_t pv_span_word(pv_addr address)
{
	return address % PV_MARKS_SPAN / 8 / 64;
}

/* The word that holds the address's bit. NULL if memory ran out. */
static inline uint64_t *pv_marks_word(struct pv_marks *marks, pv_addr address)
{
	struct pv_span *span = pv_map_get(&marks->spans, address / PV_MARKS_SPAN);
	span = span ? span : pv_marks_add_span(marks, address);
	return span ? &span->bits[pv_span_word(address)] : NULL;
}

static inline bool pv_marks_has(const struct pv_marks *marks, pv_addr address)
{
	const struct pv_span *span = pv_map_get(&marks->spans, address / PV_MARKS_SPAN);
	return span && span->bits[pv_span_word(address)] & pv_marks_bit(address);
}

/* Ends the adding; the rest need this first. False if memory or 31-bit numbers ran out. */
bool pv_marks_number(struct pv_marks *marks);

/* How many members come before this one. UINT32_MAX if it is not a member. */
static inline uint32_t pv_marks_rank(const struct pv_marks *marks, pv_addr address)
{
	const struct pv_span *span = pv_map_get(&marks->spans, address / PV_MARKS_SPAN);
	uint64_t word = span ? span->bits[pv_span_word(address)] : 0, bit = pv_marks_bit(address);
	if (!(word & bit))
		return UINT32_MAX;
	return span->before[pv_span_word(address)] +
	       (uint32_t)__builtin_popcountll(word & (bit - 1));
}

/* The `count` members from that rank on, which must all exist. */
void pv_marks_select(const struct pv_marks *marks, uint32_t rank, size_t count, pv_addr *members);

/* The nearest member at or after, and at or before, an address. 0 if there is none. */
pv_addr pv_marks_next(const struct pv_marks *marks, pv_addr address);
pv_addr pv_marks_previous(const struct pv_marks *marks, pv_addr address);

#endif
