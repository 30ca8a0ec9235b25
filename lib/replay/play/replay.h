/*
 * The built-in replayer, as the "direct" timeline. It runs the recorded code in child processes
 * that make no real system calls, and checks each event against the recording.
 */
#ifndef PV_REPLAY_PLAY_REPLAY_H
#define PV_REPLAY_PLAY_REPLAY_H

#include "base/progress.h"
#include "replay/format/reader.h"
#include "timeline/timeline.h"

/*
 * Stands at the program's first instruction. `progress` may be NULL, and must outlast the timeline.
 * The other functions here take only a timeline made by this one.
 */
struct pv_error *pv_replay_open(const char *directory, struct pv_progress *progress,
				struct pv_timeline **timeline);

const struct pv_recording_info *pv_replay_info(struct pv_timeline *timeline);
/* The number of the event that is under way. */
uint64_t pv_replay_event(struct pv_timeline *timeline);
/* When the event under way ended, since the recording began. */
struct pv_error *pv_replay_time(struct pv_timeline *timeline, uint64_t *time_ns);
/* Goes to the start of an event, or to the nearest one that there is. */
struct pv_error *pv_replay_seek_event(struct pv_timeline *timeline, uint64_t event);
/* A thread's XSAVE area, in the standard format. It lasts until the timeline moves. */
struct pv_error *pv_replay_xstate(struct pv_timeline *timeline, int64_t thread,
				  const uint8_t **bytes, size_t *size);

#endif
