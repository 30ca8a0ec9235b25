/*
 * Rewrites a moment's recipe so that its last leg is shorter. Looking back from a moment means
 * running that leg again with more traps set, and one firing costs as much as 50,000 instructions.
 */
#ifndef PV_REPLAY_PLAY_NARROW_H
#define PV_REPLAY_PLAY_NARROW_H

#include "replay/play/player.h"

/* Gives the moment a later parent, or a last leg of single steps. It must not be a waypoint. */
struct pv_error *pv_narrow(struct pv_player *player, struct pv_mark *moment);

/* Names the moment by the visits to its pc, which needs no debug register and no snapshot. */
struct pv_error *pv_rename_by_pc(struct pv_player *player, struct pv_mark *moment);

#endif
