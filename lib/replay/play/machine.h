/*
 * The recorded program at one moment: a task, and the recorded threads that take turns in it.
 * A machine moves from event to event by checking the end of one and applying the next's effects.
 */
#ifndef PV_REPLAY_PLAY_MACHINE_H
#define PV_REPLAY_PLAY_MACHINE_H

#include "replay/format/reader.h"
#include "replay/play/lookout.h"
#include "symbols/symbols.h"

/* While a thread is the current one, its registers are in the task instead. */
struct pv_recorded_thread {
	int32_t id;
	struct pv_regs regs;
	uint8_t *xstate;
	size_t xstate_size;
};

struct pv_machine {
	struct pv_task task;
	struct pv_recording *recording;
	PV_VEC(struct pv_recorded_thread) threads;
	PV_VEC(struct pv_image) images;
	uint64_t charge; /* to the budget for snapshots */
	/* The event under way. */
	uint64_t event;
	enum pv_event_kind kind;
	int32_t thread;
	int signal;
	uint64_t time_ns;
	/* The instruction that ends it, if that runs only once in it; 0 for a fault. */
	pv_addr last_instruction;
	/* Only in a PV_EVENT_PREEMPTED, which may end whenever the thread is at `lookout.head`. */
	struct pv_lookout lookout;
	uint64_t duration_ns;
	uint64_t near_miss; /* the hash of memory when all else last matched */
};

/* After any of these, even a failure, the machine needs `pv_machine_deinit`. */
struct pv_error *pv_machine_boot(struct pv_machine *machine, struct pv_recording *recording);
struct pv_error *pv_machine_fork(struct pv_machine *machine, struct pv_machine *copy);
/* Returns a pid to reap, or 0. */
pid_t pv_machine_deinit(struct pv_machine *machine);

/* Whether the current event runs any code. */
static inline bool pv_event_runs(enum pv_event_kind kind)
{
	return kind == PV_EVENT_SYSCALL || kind == PV_EVENT_FAULT || kind == PV_EVENT_PREEMPTED;
}

/* Checks that a task that has stopped by itself did so as recorded. */
struct pv_error *pv_machine_verify(struct pv_machine *machine, enum pv_task_stop stop);
/* Whether a task that is at `lookout.head` has reached the end of the event. */
struct pv_error *pv_machine_is_preempted(struct pv_machine *machine, bool *preempted);
/* The same question, asked anywhere and any number of times. A failure is left for that to give. */
bool pv_machine_is_at_preemption(struct pv_machine *machine);
struct pv_error *pv_machine_diverged(const struct pv_machine *machine, const char *what);
/* Goes from the end of one event to the start of the next. */
struct pv_error *pv_machine_advance(struct pv_machine *machine);

/* Also brings the current thread's saved registers up to date. NULL if there is no such thread. */
struct pv_error *pv_machine_thread(struct pv_machine *machine, int64_t id,
				   struct pv_recorded_thread **thread);

#endif
