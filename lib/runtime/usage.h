/* How a runtime has divided up the memory that it holds, whatever is or is not live in it. */
#ifndef PV_RUNTIME_USAGE_H
#define PV_RUNTIME_USAGE_H

#include "runtime/runtime.h"

enum pv_region_kind {
	PV_REGION_OBJECTS, /* each of which lives or dies alone */
	PV_REGION_LARGE,   /* one object */
	PV_REGION_PINNED,  /* kept whole while anything in it is live */
	PV_REGION_COMPACT, /* kept whole while its `keeper` is live */
	PV_REGION_NURSERY,
	PV_REGION_FREE,
	PV_REGION_COLLECTOR, /* its working memory */
	PV_REGION_DESCRIPTORS
};

struct pv_region {
	pv_addr start, keeper;
	uint64_t size;
	uint64_t used; /* how much of it has been handed out */
	uint64_t free; /* of the rest, how much is on a list to be handed out */
	enum pv_region_kind kind;
	bool counted; /* `used` is part of the last collection's figure for live bytes */
	bool open;    /* it is pinned, and is still being filled */
};

/* Starts as {0}. The sizes are the runtime's own figures. */
struct pv_usage {
	PV_VEC(struct pv_region) regions; /* in address order */
	uint64_t heap_bytes;
	uint64_t returned_bytes;  /* given back to the system since the heap was at its largest */
	uint64_t allocated_bytes; /* up to the last collection */
	/* What that collection's figure for live bytes has in it that is in no object. */
	struct {
		uint64_t reserve, stack, links, requested;
	} counted;
};

#endif
