/*
 * Puts hooks into an image's code without a trap. A jump replaces a few instructions, and leads to
 * a copy of them with the hooks in between. Where a jump does not fit, a short one leads to it.
 */
#ifndef PV_REPLAY_PLAY_DETOURS_H
#define PV_REPLAY_PLAY_DETOURS_H

#include "replay/play/tally.h"

struct pv_detour {
	pv_addr start, end; /* of the instructions that are moved */
	pv_addr jump;	    /* where the long jump is: at `start`, or nearby */
	pv_addr copy;
};

/* Starts as {.map}. */
struct pv_detours {
	struct pv_code_map *map;
	PV_VEC(struct pv_detour) all;
	struct pv_assembler assembler;
};

/* Finds room for as many of the image's hooks as it can, and gives a bound on the copies' size. */
struct pv_error *pv_detours_plan(struct pv_detours *detours, struct pv_hooks *hooks,
				 uint64_t *size);
/* Writes the copies, and maps them in the task. */
struct pv_error *pv_detours_load(struct pv_detours *detours, const struct pv_hooks *hooks,
				 struct pv_task *task, pv_addr origin);
/* Writes the jumps, if the task has the image's code. */
void pv_detours_open(const struct pv_detours *detours, struct pv_task *task);
bool pv_detours_are_open(const struct pv_detours *detours, struct pv_task *task);
void pv_detours_deinit(struct pv_detours *detours);

#endif
