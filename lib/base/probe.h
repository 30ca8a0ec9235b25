/* Something for a run to stop at: an instruction, or a use of some memory. */
#ifndef PV_BASE_PROBE_H
#define PV_BASE_PROBE_H

#include "base/regs.h"

enum pv_probe_kind {
	PV_PROBE_CODE,	 /* `break` */
	PV_PROBE_CHANGE, /* `watch`: a store that changes the value */
	PV_PROBE_ACCESS, /* `awatch`: every read, and every store */
	PV_PROBE_STORE	 /* every store; only on a timeline that has `cheap_steps` */
};

/* Holds when low <= register <= high, unsigned. */
struct pv_condition {
	bool enabled;
	enum pv_reg reg;
	uint64_t low, high;
};

struct pv_probe {
	enum pv_probe_kind kind;
	pv_addr address;
	unsigned size;		       /* of a data probe */
	struct pv_condition condition; /* of a code probe */
};

#define PV_MOST_LISTED_PROBES 24

/* Probes for one run, each with a number that says what a stop there means. Starts as {0}. */
struct pv_probe_list {
	size_t count;
	struct pv_probe probes[PV_MOST_LISTED_PROBES];
	unsigned meanings[PV_MOST_LISTED_PROBES];
};

/* There is room for all of a runtime's milestones and limits at once, and a few more. */
static inline void pv_probe_list_add(struct pv_probe_list *list, struct pv_probe probe,
				     unsigned meaning)
{
	if (list->count == PV_MOST_LISTED_PROBES)
		return;
	list->probes[list->count] = probe;
	list->meanings[list->count++] = meaning;
}

static inline struct pv_probe pv_probe_code(pv_addr address)
{
	return (struct pv_probe){.kind = PV_PROBE_CODE, .address = address};
}

#endif
