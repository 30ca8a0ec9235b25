/* Runs a moment's last leg again, from its parent, to see where other traps fire along it. */
#ifndef PV_REPLAY_PLAY_LEG_H
#define PV_REPLAY_PLAY_LEG_H

#include "replay/play/player.h"

struct pv_leg {
	struct pv_player *player;
	struct pv_runner *runner;
	size_t traps;	 /* how many of the runner's are the caller's */
	size_t end_trap; /* the leg's own */
	uint64_t end_count;
	uint64_t firings; /* positions so far at which any of the caller's fired */
	/* The leg of a waypoint runs on to its horizon, so its last `beyond` firings do not count.
	 */
	uint64_t beyond;
	bool ended;
	bool fired_at_end; /* the last firing was at the moment itself */
};

/* The caller then starts the runner at the moment's parent, and ends the leg even on failure. */
struct pv_error *pv_leg_begin(struct pv_leg *leg, struct pv_player *player, struct pv_mark *moment,
			      struct pv_runner *runner);
/* Runs to the next firing of the caller's traps, or to the end of the leg, or to both. */
struct pv_error *pv_leg_next(struct pv_leg *leg, bool *fired);
void pv_leg_end(struct pv_leg *leg);

#endif
