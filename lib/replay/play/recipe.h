/* A moment of the built-in replayer, written down so that another replay can find it again. */
#ifndef PV_REPLAY_PLAY_RECIPE_H
#define PV_REPLAY_PLAY_RECIPE_H

#include "replay/format/codec.h"
#include "timeline/timeline.h"

/* Appends the present moment. False if only a snapshot says where that is. */
bool pv_recipe_write(struct pv_timeline *timeline, struct pv_text *out);
/* PV_ERR_NO_MOMENT if `recipe` is none, or does not lead to the registers that it had. */
struct pv_error *pv_recipe_follow(struct pv_timeline *timeline, struct pv_cursor *recipe);

#endif
