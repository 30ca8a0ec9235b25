/*
 * Without counters a moment cannot be a number, so it is a recipe: the start of an event, or the
 * Nth firing of a trap after another moment. A recipe may be rewritten, but only into one for the
 * same moment.
 */
#ifndef PV_REPLAY_PLAY_MOMENT_H
#define PV_REPLAY_PLAY_MOMENT_H

#include "replay/play/runner.h"

struct pv_mark {
	unsigned references;
	uint64_t event;
	struct pv_mark *parent; /* NULL at the start of the event */
	struct pv_trap trap;
	uint64_t count;
	/*
	 * A waypoint is where a timer happened to stop the task. Its recipe gives its horizon, the
	 * first firing after it, and only its snapshot says where it is.
	 */
	bool is_waypoint;
	struct pv_machine *snapshot;
};

struct pv_player;

/* These give a new reference, or NULL if memory ran out. */
struct pv_mark *pv_moment_at_event(uint64_t event);
struct pv_mark *pv_moment_after(struct pv_mark *parent, struct pv_trap trap, uint64_t count);

static inline struct pv_mark *pv_moment_hold(struct pv_mark *moment)
{
	moment->references++;
	return moment;
}

void pv_moment_release(struct pv_player *player, struct pv_mark *moment);
/* Releases what `variable` held, and takes over the caller's reference, which may be NULL. */
struct pv_error *pv_moment_assign(struct pv_player *player, struct pv_mark **variable,
				  struct pv_mark *moment);

#endif
