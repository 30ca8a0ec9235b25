/*
 * Runs a machine within one event, from each position where a trap fires to the next. A position
 * is the state before an instruction. Whether a trap fires there must not depend on which other
 * traps are set, or on timing, because moments are named by counting firings.
 */
#ifndef PV_REPLAY_PLAY_RUNNER_H
#define PV_REPLAY_PLAY_RUNNER_H

#include "replay/play/breakpoints.h"
#include "replay/play/machine.h"

enum pv_trap_kind {
	PV_TRAP_STEP,	/* every position */
	PV_TRAP_CODE,	/* the pc is `address` */
	PV_TRAP_WRITE,	/* the last instruction wrote there */
	PV_TRAP_ACCESS, /* or read there */
	PV_TRAP_LAST	/* the event's last position; it alone can fire where the run began */
};

struct pv_trap {
	enum pv_trap_kind kind;
	pv_addr address;
	unsigned size; /* as for a `pv_watch` */
};

static inline bool pv_trap_is_data(const struct pv_trap *trap)
{
	return trap->kind == PV_TRAP_WRITE || trap->kind == PV_TRAP_ACCESS;
}

static inline bool pv_trap_equal(const struct pv_trap *a, const struct pv_trap *b)
{
	return a->kind == b->kind && a->address == b->address && a->size == b->size;
}

struct pv_armed {
	struct pv_trap trap;
	bool fired;
	uint64_t count; /* firings since the start, or since the event began */
	unsigned slot;
};

enum pv_outcome {
	PV_OUTCOME_FIRED,
	PV_OUTCOME_TICK,    /* at no position that can be named */
	PV_OUTCOME_FINISHED /* the event has ended, as recorded */
};

/* Starts as {0}. */
struct pv_runner {
	PV_VEC(struct pv_armed) traps;
	struct pv_machine *machine;
	bool moved; /* since the start, or since the caller cleared this */
	bool stepping, finished, gave_last, patched;
	uint64_t quiet_ticks; /* in a row, with no other stop */
	unsigned watch_hits;  /* seen, and not yet reported */
};

/* Gives the trap's index, which it shares with an equal one. */
struct pv_error *pv_runner_add(struct pv_runner *runner, struct pv_trap trap, size_t *index);
size_t pv_runner_watch_count(const struct pv_runner *runner);
void pv_runner_deinit(struct pv_runner *runner);

/* Starts counting from where the machine stands. Needed again after it advances. */
struct pv_error *pv_runner_start(struct pv_runner *runner, struct pv_machine *machine);
struct pv_error *pv_runner_next(struct pv_runner *runner, enum pv_outcome *outcome);
/* Whether a tick may have caught the task in the middle of an instruction. */
bool pv_runner_inside_instruction(struct pv_runner *runner);

#endif
