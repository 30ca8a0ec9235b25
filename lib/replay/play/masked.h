/*
 * Some CPUs report a watchpoint under the lanes that an AVX-512 mask turns off. With an empty mask,
 * as in memset(p, 0, 0), they do so only if the page is present and not shared with a snapshot.
 * Such a hit would not repeat, so it must not count.
 */
#ifndef PV_REPLAY_PLAY_MASKED_H
#define PV_REPLAY_PLAY_MASKED_H

#include "replay/play/task.h"

/* Whether the instruction that has just run spanned these bytes, and its mask left them all out. */
bool pv_was_masked_off(struct pv_task *task, pv_addr address, unsigned size);

#endif
