/* A timeline's `run`, in each direction. Both leave `now` at the stop, or where it was if they
 * fail. */
#ifndef PV_REPLAY_PLAY_TRAVEL_H
#define PV_REPLAY_PLAY_TRAVEL_H

#include "replay/play/player.h"

struct pv_error *pv_run_forward(struct pv_player *player, const struct pv_run *run,
				struct pv_stop *stop);
struct pv_error *pv_run_backward(struct pv_player *player, const struct pv_run *run,
				 struct pv_stop *stop);

#endif
