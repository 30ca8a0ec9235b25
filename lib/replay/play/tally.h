/*
 * The code that a hook runs inside the replayed task, and the table in which it counts. It changes
 * no register, no flag and no byte of the program's memory, so the replay's checks still hold.
 */
#ifndef PV_REPLAY_PLAY_TALLY_H
#define PV_REPLAY_PLAY_TALLY_H

#include "replay/format/event.h"
#include "replay/play/assembler.h"
#include "replay/play/hooks.h"
#include "replay/play/task.h"

#define PV_TALLY_LONGEST_HOOK 80

/* What one hook leaves for the next. It belongs to the thread that is running. */
struct pv_tally_notes {
	pv_addr destination;
	uint64_t caller, passed_caller;
};

struct pv_tally_row {
	uint64_t next;
	/* A return address; or for a jump the complement of its hook's index; or 0. */
	int64_t caller;
	uint64_t hook, count;
};
typedef PV_VEC(struct pv_tally_row) pv_tally_row_vec;

/* The addresses that it needs in the task. */
struct pv_range pv_tally_range(void);
struct pv_error *pv_tally_create(struct pv_task *task);

/* Hooks need these two pages at the assembler's origin, which is the start of a page. */
void pv_tally_emit_base(struct pv_assembler *assembler);
void pv_tally_emit_hook(struct pv_assembler *assembler, const struct pv_hooks *hooks, size_t index);
/* Maps the assembler's code in the task. */
struct pv_error *pv_tally_load(struct pv_task *task, const struct pv_assembler *assembler);
/* Runs the hooks that belong where the task stands, and leaves it there. */
struct pv_error *pv_tally_run_hooks(struct pv_task *task, const struct pv_hooks *hooks);

/* Exchanges the task's notes for these. */
struct pv_error *pv_tally_swap_notes(struct pv_task *task, struct pv_tally_notes *notes);
struct pv_error *pv_tally_read(struct pv_task *task, pv_tally_row_vec *rows);

#endif
