/*
 * Where a heap's memory goes, by laying the live objects over the runtime's regions. It keeps two
 * books, and each has to balance against a figure of the runtime's own.
 */
#ifndef PV_ANALYSIS_ACCOUNT_H
#define PV_ANALYSIS_ACCOUNT_H

#include "analysis/graph.h"

/* These add up to the heap's size. Only the first has any live bytes. */
enum pv_part {
	PV_PART_LIVE,
	PV_PART_GARBAGE,
	PV_PART_SLOP,
	PV_PART_NURSERY,
	PV_PART_PINNED,
	PV_PART_COMPACT,
	PV_PART_FREE,
	PV_PART_COLLECTOR,
	PV_PART_DESCRIPTORS,
	PV_PART_UNACCOUNTED,
	PV_PART_COUNT
};

/* These and the live bytes add up to the last collection's figure for live bytes. */
enum pv_difference {
	PV_DIFFERENCE_GARBAGE,
	PV_DIFFERENCE_PINNED,
	PV_DIFFERENCE_PADDING,
	PV_DIFFERENCE_COMPACT,
	PV_DIFFERENCE_RESERVE,
	PV_DIFFERENCE_STACK,
	PV_DIFFERENCE_LINKS,
	PV_DIFFERENCE_REQUESTED,
	PV_DIFFERENCE_OPEN_PINNED, /* this and the next two are never above 0 */
	PV_DIFFERENCE_NEW,
	PV_DIFFERENCE_EXTERNAL,
	PV_DIFFERENCE_UNACCOUNTED,
	PV_DIFFERENCE_COUNT
};

struct pv_account {
	uint64_t heap_bytes, returned_bytes, allocated_bytes;
	int64_t parts[PV_PART_COUNT];
	struct pv_collection last; /* its number is 0 if there has been none */
	int64_t differences[PV_DIFFERENCE_COUNT];
	uint64_t unmovable_bytes; /* of the live ones */
	uint64_t external_bytes;  /* of those: outside the heap */
	uint64_t stray_bytes;	  /* of live objects that are in no region for objects */
	/* The pinned blocks that something live holds. */
	struct {
		uint64_t blocks;
		struct pv_tally live;
		pv_addr example; /* the first object of the one that has least live in it */
		uint64_t example_bytes;
	} pinned;
};

struct pv_error *pv_account_take(struct pv_graph *graph, struct pv_account *account);

#endif
