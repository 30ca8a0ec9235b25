/* A task's int3 patches and debug registers. Both stay in place until they are changed. */
#ifndef PV_REPLAY_PLAY_BREAKPOINTS_H
#define PV_REPLAY_PLAY_BREAKPOINTS_H

#include "replay/play/task.h"

#define PV_INT3 0xcc

/* What one debug register watches: 1, 2, 4 or 8 aligned bytes. */
struct pv_watch {
	pv_addr address;
	unsigned size;
	bool reads;
};

bool pv_task_patched(const struct pv_task *task, pv_addr address);
/* An address with nothing mapped at it is left alone. */
struct pv_error *pv_task_patch(struct pv_task *task, pv_addr address);
void pv_task_unpatch(struct pv_task *task, pv_addr address);

struct pv_error *pv_task_watch(struct pv_task *task, const struct pv_watch *watches, size_t count);
/* After a trap: one bit for each watch that fired. */
unsigned pv_task_take_watch_hits(struct pv_task *task);

#endif
