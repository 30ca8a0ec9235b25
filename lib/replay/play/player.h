/*
 * The replayer's state, and how it puts its one running machine, the worker, at a moment.
 * `now` is where the timeline stands; the worker catches up only when it is needed.
 */
#ifndef PV_REPLAY_PLAY_PLAYER_H
#define PV_REPLAY_PLAY_PLAYER_H

#include "base/progress.h"
#include "replay/play/moment.h"
#include "replay/play/snapshots.h"
#include "timeline/timeline.h"

struct pv_probes;

struct pv_player {
	struct pv_timeline timeline;
	struct pv_target target;
	struct pv_recording *recording;
	struct pv_progress *progress;
	struct pv_snapshots snapshots;
	struct pv_mark *now;
	struct pv_machine *worker;
	struct pv_mark *worker_at; /* NULL once the worker has run on */
	uint64_t unsaved_ns;	   /* how long the worker has run since the last snapshot */
	struct pv_probes *judging; /* while a run's `accept` is being asked */
	bool running;		   /* the target is the worker, wherever that is */
	bool sweeping;		   /* no snapshots are taken on the way */
	bool must_finish;	   /* a cancel is ignored */
	PV_VEC(struct pv_thread) threads;
};

struct pv_error *pv_player_goto(struct pv_player *player, struct pv_mark *moment);
/* Goes to a moment and starts the runner there. */
struct pv_error *pv_player_run_from(struct pv_player *player, struct pv_mark *moment,
				    struct pv_runner *runner);
/* Says that the worker has run to this moment. */
void pv_player_arrive(struct pv_player *player, struct pv_mark *moment);
/* Whether the way to where the worker stands cost much more than a snapshot would. */
bool pv_player_worth_saving(const struct pv_player *player);
/* Gives the moment at which the worker stands a snapshot, whatever the budget. */
struct pv_error *pv_player_attach_snapshot(struct pv_player *player, struct pv_mark *moment);
/* Goes to a moment and keeps a snapshot of it. */
struct pv_error *pv_player_save(struct pv_player *player, struct pv_mark *moment);

/* `pv_runner_next`, with progress and cancel. */
struct pv_error *pv_player_next(struct pv_player *player, struct pv_runner *runner,
				enum pv_outcome *outcome);
/* The same, for a run that has to meet a trap before the event ends. */
struct pv_error *pv_player_next_firing(struct pv_player *player, struct pv_runner *runner);
/* Takes a runner whose event has finished to the start of the next. */
struct pv_error *pv_player_advance(struct pv_player *player, struct pv_runner *runner);

struct pv_error *pv_error_lost(const struct pv_machine *machine);

#endif
