/* GHC's allocation areas and collections, as the profiler sees them. */
#ifndef PV_RUNTIME_GHC_TURNOVER_H
#define PV_RUNTIME_GHC_TURNOVER_H

#include "runtime/ghc/blocks.h"
#include "runtime/turnover.h"

/* A lane is one of these, in one nursery or capability. */
enum pv_ghc_lane {
	GHC_LANE_HP,
	GHC_LANE_ALLOCATE,
	GHC_LANE_PINNED,
	GHC_LANE_LARGE,
	GHC_LANE_KINDS
};

struct pv_turnover {
	struct pv_ghc *ghc;
	bool has_begun;
	/* As the window opened. */
	pv_addr_vec first_blocks; /* by nursery */
	pv_addr_vec pinned_free;  /* by capability */
	pv_extent_vec young;
	/* Of the collection under way. */
	uint32_t oldest_collected;
	bool knows_slides;
	struct pv_map slides; /* where the compactor will put each object */
	/* Of the nonmoving collector's sweep: the mark of the live, or 0 if this is no sweep. */
	unsigned sweep_epoch;
	struct pv_map swept; /* a set of segments */
};

extern const struct pv_turnover_ops pv_ghc_turnover;

struct pv_error *pv_ghc_open_window(struct pv_turnover *turnover);
struct pv_error *pv_ghc_young(struct pv_turnover *turnover, const pv_extent_vec **extents);
struct pv_error *pv_ghc_newborns(struct pv_turnover *turnover, const struct pv_extent *extent,
				 pv_newborn_vec *newborns);

#endif
