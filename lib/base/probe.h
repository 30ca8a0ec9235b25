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

#endif
