/* A timeline's `sample_time`: a timer stops the replayed task, wherever it happens to be. */
#ifndef PV_REPLAY_PLAY_SAMPLER_H
#define PV_REPLAY_PLAY_SAMPLER_H

#include "timeline/measure.h"

struct pv_error *pv_sample_time(struct pv_timeline *timeline, struct pv_time_sampler *sampler);

#endif
