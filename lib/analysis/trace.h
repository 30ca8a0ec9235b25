/* An object's past, back to its allocation, and the next thing that happens to it. */
#ifndef PV_ANALYSIS_TRACE_H
#define PV_ANALYSIS_TRACE_H

#include "analysis/blame.h"

struct pv_allocation {
	pv_addr address;
	uint64_t gc; /* collections completed by then */
	int64_t thread;
	const char *type;   /* as it was made; NULL if that cannot be told */
	pv_place_vec stack; /* from the storing instruction outward */
	bool stack_cut_short;
};

/* Starts as {0}, apart from the requests. */
struct pv_trace {
	/* Where to leave the timeline: at the allocation, or at move N, or else where it was. */
	bool go_there;
	uint64_t go_to_move;
	const struct pv_blame_rules *rules; /* NULL for no blame, which going there requires */

	struct pv_allocation allocation;
	struct pv_blame blame;
	pv_move_vec moves; /* oldest first */
};

/* After a failure or a cancel, the timeline is where it was. */
struct pv_error *pv_trace(const struct pv_tracer *tracer, pv_addr address, struct pv_trace *trace);
void pv_trace_deinit(struct pv_trace *trace);

enum pv_fate_kind {
	PV_FATE_MOVED,
	PV_FATE_DIED,
	PV_FATE_STAYED /* until the recording ended */
};

struct pv_fate {
	enum pv_fate_kind kind;
	uint64_t gc;
	struct pv_move move;
	const char *note; /* why a death may not be the end of the value, or NULL */
};

/* Leaves the timeline at what it found, or where it was after a failure. */
struct pv_error *pv_follow(const struct pv_tracer *tracer, pv_addr address, struct pv_fate *fate);

/* Ends a journey that began at `origin`: goes back there if it failed, and releases the mark. */
struct pv_error *pv_journey_end(struct pv_timeline *timeline, struct pv_mark *origin,
				struct pv_error *error, bool stay);

#endif
