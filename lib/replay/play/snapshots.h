/*
 * Makes and disposes of machines, and keeps some that stand at the start of an event, thickly
 * around the present and thinly far from it. Those are only a cache: any can be replayed again.
 */
#ifndef PV_REPLAY_PLAY_SNAPSHOTS_H
#define PV_REPLAY_PLAY_SNAPSHOTS_H

#include <sched.h>

#include "replay/play/machine.h"

struct pv_snapshots {
	PV_VEC(struct pv_machine *) kept; /* in order; the first event's is never dropped */
	PV_VEC(pid_t) dying;
	cpu_set_t all_cpus;
	uint64_t budget, charged; /* bytes, of all the machines that are held as snapshots */
	uint64_t fork_ns;	  /* what the last copy cost */
};

struct pv_error *pv_snapshots_init(struct pv_snapshots *snapshots, struct pv_recording *recording);
void pv_snapshots_deinit(struct pv_snapshots *snapshots);

struct pv_error *pv_snapshots_copy(struct pv_snapshots *snapshots, struct pv_machine *machine,
				   struct pv_machine **copy);
/*
 * Charges a machine to the budget until it is discarded, and drops kept ones to make room. If even
 * that is not enough, it is refused unless it is `needed`.
 */
bool pv_snapshots_admit(struct pv_snapshots *snapshots, struct pv_machine *machine, bool needed);
/* `machine` may be NULL. */
void pv_snapshots_discard(struct pv_snapshots *snapshots, struct pv_machine *machine);

/* The latest at or before the event. */
struct pv_machine *pv_snapshots_before(const struct pv_snapshots *snapshots, uint64_t event);
/* Keeps a copy of a machine that stands at the start of an event. */
struct pv_error *pv_snapshots_keep(struct pv_snapshots *snapshots, struct pv_machine *machine);

#endif
