/*
 * The nonmoving collector keeps the oldest generation in segments. Each has cells of one size, a
 * mark for each cell, and the number of the next cell to hand out.
 */
#ifndef PV_RUNTIME_GHC_SEGMENTS_H
#define PV_RUNTIME_GHC_SEGMENTS_H

#include "runtime/ghc/blocks.h"

#define GHC_SEGMENT_SIZE ((uint64_t)32768)
#define GHC_SEGMENT_NEXT_FREE 16 /* two bytes */

struct pv_ghc_cell {
	pv_addr segment, start;
	uint64_t index, size;
	unsigned mark;
	bool is_taken; /* by an object that is live, or is not yet swept */
};

static inline bool pv_ghc_is_segment(unsigned flags)
{
	return (flags & (GHC_BF_NONMOVING | GHC_BF_LARGE | GHC_BF_COMPACT)) == GHC_BF_NONMOVING;
}

/* The cell that holds an address in a segment. False if it lies outside the cells. */
bool pv_ghc_cell(struct pv_ghc *ghc, pv_addr address, struct pv_ghc_cell *cell);
/* The bytes of a segment's cells that are taken. */
uint64_t pv_ghc_segment_use(struct pv_ghc *ghc, pv_addr segment);

/* Appends the variables in which this collector keeps lists of threads, or of weak pointers. */
void pv_ghc_nonmoving_lists(struct pv_ghc *ghc, enum pv_ghc_closure_type type, pv_addr_vec *lists);

#endif
