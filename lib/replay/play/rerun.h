/*
 * Runs the recording from its start to the player's present moment, in a machine that is then
 * thrown away. So that machine may be changed in ways that no snapshot should inherit.
 */
#ifndef PV_REPLAY_PLAY_RERUN_H
#define PV_REPLAY_PLAY_RERUN_H

#include "replay/play/player.h"

struct pv_rerun;

struct pv_rerun_ops {
	const char *activity;
	/* Of each event, once its effects are applied. May be NULL. */
	struct pv_error *(*at_start)(struct pv_rerun *rerun);
	/* Takes the place of `pv_runner_next`. */
	struct pv_error *(*next)(struct pv_rerun *rerun, enum pv_outcome *outcome);
	/* The code is not as it was recorded, so only breakpoints fire as they did then. */
	bool changes_code;
};

struct pv_rerun {
	const struct pv_rerun_ops *ops;
	struct pv_player *player;
	struct pv_machine *machine;
	struct pv_runner runner; /* the caller may add traps before the run */
	uint64_t last_event;
	PV_VEC(const struct pv_mark *) legs; /* within that event, the last first */
	bool falls_short; /* the moment has further legs, which cannot be followed */
};

/* Needs `pv_rerun_deinit` even if it fails. The machine stands at the start. */
struct pv_error *pv_rerun_init(struct pv_rerun *rerun, struct pv_player *player,
			       const struct pv_rerun_ops *ops);
/* While this runs, the player's target is the machine. */
struct pv_error *pv_rerun_go(struct pv_rerun *rerun);
void pv_rerun_deinit(struct pv_rerun *rerun);

#endif
