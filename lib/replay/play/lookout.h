/*
 * An event of kind PV_EVENT_PREEMPTED ends at one turn of a loop, out of perhaps a billion. A trap
 * at each would take hours, so the task tests the event's registers and clues itself, in a piece of
 * code that we map beside the loop, and traps only if all of them match.
 */
#ifndef PV_REPLAY_PLAY_LOOKOUT_H
#define PV_REPLAY_PLAY_LOOKOUT_H

#include "replay/format/event.h"
#include "replay/instruction.h"
#include "replay/play/task.h"

/* Starts as {0}, and is copied as it is when its task forks. */
struct pv_lookout {
	pv_addr area; /* 0 if there is none */
	pv_addr head; /* the instruction that the jump replaces */
	unsigned length;
	uint8_t original[PV_JUMP_LENGTH];
	/* In its code: the copy of that instruction, the way in, and where rax and rcx are put by.
	 */
	pv_addr displaced, entry, saved;
};

/* Leaves `area` 0 where a lookout cannot be had. The caller then has to use a trap. */
struct pv_error *pv_lookout_post(struct pv_lookout *lookout, struct pv_task *task,
				 const struct pv_event *event);
struct pv_error *pv_lookout_dismiss(struct pv_lookout *lookout, struct pv_task *task);

/*
 * As `pv_task_resume`, but never leaves the task inside the lookout. A stop that was the lookout's
 * own, which may be a match or not, sets `at_head`.
 */
struct pv_error *pv_lookout_resume(const struct pv_lookout *lookout, struct pv_task *task,
				   enum pv_task_stop *stop, bool *at_head);

#endif
