/* A timeline's `count_calls`: a replay of its own, with hooks in the program's code. */
#ifndef PV_REPLAY_PLAY_COUNTER_H
#define PV_REPLAY_PLAY_COUNTER_H

#include "timeline/timeline.h"

struct pv_error *pv_count_calls(struct pv_timeline *timeline, struct pv_call_counter *counter);
/*
 * A guess, on the high side, at how long the whole run computed, for saying how long a count will
 * take. It replays nothing. The timeline is the built-in replayer's.
 */
struct pv_error *pv_whole_run_busy_ns(struct pv_timeline *timeline, uint64_t *busy_ns);

#endif
