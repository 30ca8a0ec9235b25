/* GHC's block allocator: descriptors, and which parts of the heap's address space are in use. */
#ifndef PV_RUNTIME_GHC_BLOCKS_H
#define PV_RUNTIME_GHC_BLOCKS_H

#include "runtime/ghc/ghc.h"

struct pv_ghc_block {
	pv_addr descriptor;
	pv_addr start, free, link, scan;
	pv_addr generation_address;
	unsigned generation, flags; /* GHC_BF_… */
	uint64_t blocks;
};

/* Meaningful only in the first block of a group, which is where objects start. */
static inline pv_addr pv_ghc_descriptor(pv_addr address)
{
	uint64_t offset = address % GHC_MBLOCK_SIZE;
	return address - offset + offset / GHC_BLOCK_SIZE * GHC_BDESCR_SIZE;
}

static inline pv_addr pv_ghc_block_end(const struct pv_ghc_block *block)
{
	return block->start + block->blocks * GHC_BLOCK_SIZE;
}

/* Reads a descriptor as it stands. False if it cannot be read. */
bool pv_ghc_block(struct pv_ghc *ghc, pv_addr descriptor, struct pv_ghc_block *block);
/* The group that holds any heap address, if that group belongs to a generation. */
bool pv_ghc_group(struct pv_ghc *ghc, pv_addr address, struct pv_ghc_block *group);
/* Where the group's objects end. Its `free` is stale wherever allocation goes on. */
pv_addr pv_ghc_group_end(struct pv_ghc *ghc, const struct pv_ghc_block *group);
/* The COMPACT_NFDATA object of the region that holds an object. */
pv_addr pv_ghc_compact_owner(struct pv_ghc *ghc, pv_addr object);

#endif
