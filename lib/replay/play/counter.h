/* A timeline's `count_calls`: a replay of its own, with hooks in the program's code. */
#ifndef PV_REPLAY_PLAY_COUNTER_H
#define PV_REPLAY_PLAY_COUNTER_H

#include "timeline/measure.h"

struct pv_error *pv_count_calls(struct pv_timeline *timeline, struct pv_call_counter *counter);

#endif
