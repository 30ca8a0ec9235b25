/* Finds the last stop before the present, by running earlier stretches forward, nearest first. */
#ifndef PV_REPLAY_PLAY_SEARCH_H
#define PV_REPLAY_PLAY_SEARCH_H

#include "replay/play/probes.h"

struct pv_found {
	struct pv_mark *moment; /* a new reference; NULL if there was no stop */
	struct pv_stop stop;
	bool after_access; /* the moment is the one just after a data probe's access */
};

/*
 * An access that has just been made counts, but no other stop at the present moment. `floor`, if
 * not NULL, is the last moment of an earlier event, and the search ends there.
 */
struct pv_error *pv_search_back(struct pv_probes *probes, struct pv_mark *floor,
				struct pv_found *found);

/* The last position of an event, as a new reference. */
struct pv_error *pv_last_moment_of(struct pv_player *player, uint64_t event,
				   struct pv_mark **moment);

#endif
