/*
 * The recorder's state, and what its files do for one another. When recording has to stop early,
 * all of this goes on working, but logs nothing and lets the threads run freely.
 */
#ifndef PV_REPLAY_RECORD_RECORDER_H
#define PV_REPLAY_RECORD_RECORDER_H

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "replay/format/writer.h"
#include "replay/instruction.h"
#include "replay/record/own_traps.h"
#include "replay/record/proc.h"
#include "replay/record/record.h"
#include "replay/record/syscalls.h"

#define PV_MILLISECOND 1000000ULL
#define PV_TIME_SLICE_NS (2 * PV_MILLISECOND)
#define PV_SYSCALL_LENGTH 2
#define PV_SYSCALL_STOP (SIGTRAP | 0x80)
#define PV_NO_CALL ULLONG_MAX /* in orig_rax */
#define PV_RAISED_BY_CPU                                                                           \
	(PV_SIGNAL_BIT(SIGSEGV) | PV_SIGNAL_BIT(SIGBUS) | PV_SIGNAL_BIT(SIGILL) |                  \
	 PV_SIGNAL_BIT(SIGFPE) | PV_SIGNAL_BIT(SIGTRAP))

/* Memory that a call may write. */
struct pv_output {
	struct pv_range range;
	uint32_t unit; /* the call's result counts this many bytes each; 0 if it does not */
};

struct pv_call {
	long number;
	uint64_t args[6];
	const struct pv_syscall *rule;
	PV_VEC(struct pv_output) outputs;
	int refusal;	 /* an errno to give instead of making the call */
	bool put_off;	 /* until a signal has been delivered */
	bool restarting; /* interrupted; unless a handler runs, the kernel takes it up again */
	bool execed;
};

/* A signal that arrived between events. We send it again at the next. */
struct pv_held_signal {
	siginfo_t info;
	bool sent_again;
};

/* A running thread's way to a safe point. */
struct pv_approach {
	size_t armed;	 /* how many of its breakpoints */
	bool from_start; /* of the event, rather than with `counters` */
	bool passed;	 /* the place, since the thread's last event */
	struct pv_clue counters[PV_SAFE_POINT_COUNTERS]; /* when it was armed */
	unsigned passes;				 /* since then */
	uint64_t mask;					 /* of the signals that it had blocked */
	uint64_t tried_ns;
};

enum pv_phase {
	PV_PHASE_NEWBORN,
	PV_PHASE_READY, /* stopped at an event, until its turn */
	PV_PHASE_RUNNING,
	PV_PHASE_IN_CALL,
	PV_PHASE_TAKING_SIGNAL
};

struct pv_tracee {
	pid_t tid;
	/* A guest, such as a vfork child, shares the program's memory but is another process. */
	pid_t process;
	enum pv_phase phase;
	int request; /* the ptrace request that last resumed it */
	int stop;    /* a wait status still to be handled, or 0 */
	bool dead;
	bool interrupted; /* by us, so its next PTRACE_EVENT_STOP is wanted */
	bool was_spinning;
	struct user_regs_struct regs; /* as the log last had them */
	struct pv_call call;
	PV_VEC(struct pv_held_signal) held;
	struct pv_approach approach;
	pv_addr breakpoints[PV_SAFE_POINT_RETRIES]; /* in its debug registers, though perhaps off */
	bool segv_blocked;
	pv_addr clear_tid, robust_list;
	cpu_set_t affinity; /* what it believes; really it is pinned */
};

struct pv_log {
	struct pv_writer *writer;
	PV_VEC(struct pv_effect) effects; /* of the next event */
	uint64_t start_ns, last_event_ns;
	bool flush_next;
};

struct pv_checks {
	PV_VEC(struct pv_range) ranges;
	struct pv_clue clues[PV_MOST_CLUES];
	size_t clue_count;
	uint16_t busy_regs;
	bool is_safe_point;    /* so a preemption needs no hash of all memory */
	pv_region_vec regions; /* recent, though not exact */
	uint64_t regions_ns, sample_ns;
	uint64_t draws;
};

struct pv_kept_file {
	struct stat status;
	uint32_t index;
	bool changed; /* since it was copied */
	bool shared;  /* stores to a mapping of it reach the file */
};

struct pv_files {
	PV_VEC(struct pv_kept_file) kept;
	PV_VEC(char *) names; /* by descriptor, as last opened; may be out of date */
	PV_VEC(struct stat) created;
};

/* The kernel's struct sigaction. */
struct pv_sigaction {
	uint64_t handler, flags, restorer, mask;
};

/* What an exec starts afresh. */
struct pv_address_space {
	int memory, pagemap;
	pv_addr brk;
	pv_addr stack_start, stack_end; /* as the replay maps it */
	uint32_t stack_protection;
	pv_addr syscall_instruction;
	bool has_shared;
	PV_VEC(pv_addr) pauses; /* that we have made trap */
	struct pv_sigaction segv_action;
	struct pv_safe_point safe;
	pv_addr counted_place; /* in `safe.function`, or 0 if the program has none */
};

/* What the recorder changes about itself, and the program must not inherit. */
struct pv_inheritance {
	sigset_t mask;
	struct sigaction child_action;
	cpu_set_t affinity;
	int personality;
};

struct pv_relay {
	sigset_t awaited;
	/* When we and the program last got each signal. Ours is 0 once dealt with. */
	uint64_t ours_ns[NSIG], theirs_ns[NSIG];
	bool suspend_asked, program_stopped;
};

struct pv_descendant {
	pid_t pid;
	char *path, *command;
};

struct pv_offspring {
	PV_VEC(struct pv_descendant) seen;
	uint64_t gap_ns, due_ns; /* the gap is 0 while there is none to look for */
};

struct pv_recorder {
	const struct pv_record_options *options;
	bool recording;
	pid_t pid;
	bool exited;
	int wait_status;

	PV_VEC(struct pv_tracee *) threads;
	struct pv_tracee *turn; /* while recording, no other thread is attended to */
	uint64_t turn_ns;
	unsigned overtime; /* calls made since the turn's time ran out */
	uint64_t wakings;
	size_t next_thread;
	bool warned_of_spin;
	uint64_t next_preemption_ns; /* the soonest that another may be tried */
	uint64_t interrupt_ns;	     /* of the last SIGINT or SIGTERM */

	bool pinned;
	cpu_set_t pin;
	enum pv_cpuid_use cpuid_use;
	struct pv_inheritance inherited;
	struct pv_relay relay;
	struct pv_address_space space;
	struct pv_files files;
	struct pv_checks checks;
	struct pv_offspring offspring;
	struct pv_log log;
};

static inline bool pv_is_guest(const struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	return thread->process != recorder->pid;
}

static inline bool pv_tracee_can_go(const struct pv_tracee *thread)
{
	return !thread->dead && thread->phase != PV_PHASE_NEWBORN &&
	       (thread->stop || thread->phase == PV_PHASE_READY);
}

static inline bool pv_slice_is_over(const struct pv_recorder *recorder)
{
	return pv_clock_ns() - recorder->turn_ns > PV_TIME_SLICE_NS;
}

/* When the thread whose turn it is last began to run. */
static inline uint64_t pv_quiet_since(const struct pv_recorder *recorder)
{
	return PV_MAX(recorder->turn_ns, recorder->log.last_event_ns);
}

static inline bool pv_call_failed(uint64_t result)
{
	return result > -PV_PAGE_SIZE;
}

static inline uint64_t pv_page_up(uint64_t size)
{
	return (size + PV_PAGE_SIZE - 1) & -PV_PAGE_SIZE;
}

static inline bool pv_ranges_overlap(struct pv_range a, struct pv_range b)
{
	return a.size && b.size &&
	       (a.address - b.address < b.size || b.address - a.address < a.size);
}

/* tracee.c. A thread may be killed at any time: then these fail, and its death is soon reported. */
struct pv_tracee *pv_tracee_find(const struct pv_recorder *recorder, pid_t tid);
/* Finds it, or adds it as a newborn. NULL if memory ran out. */
struct pv_tracee *pv_tracee_get(struct pv_recorder *recorder, pid_t tid);
void pv_tracee_destroy(struct pv_tracee *thread);
void pv_tracee_resume(struct pv_tracee *thread, int request, int signal);
bool pv_tracee_get_regs(const struct pv_tracee *thread, struct user_regs_struct *regs);
void pv_tracee_set_regs(const struct pv_tracee *thread, const struct user_regs_struct *regs);
/* Stops a running thread. False if something else did first, which is left to the main loop. */
bool pv_tracee_interrupt(struct pv_recorder *recorder, struct pv_tracee *thread);
/* Replaces a stopped thread's hardware breakpoints. An address of 0 is none. */
bool pv_tracee_break_at(struct pv_tracee *thread, const pv_addr *addresses, size_t count);
/* Has a stopped thread make a call, and leaves it as it was. Gives the result, or -ESRCH. */
long pv_tracee_inject(struct pv_recorder *recorder, struct pv_tracee *thread, long number,
		      const uint64_t args[4]);
bool pv_peek(const struct pv_recorder *recorder, pv_addr address, void *buffer, size_t size);
bool pv_poke(const struct pv_recorder *recorder, pv_addr address, const void *bytes, size_t size);
bool pv_peek_instruction(const struct pv_recorder *recorder, pv_addr address,
			 struct pv_instruction *instruction);

/* wait.c */
void pv_wait_init(struct pv_recorder *recorder);
void pv_wait_deinit(struct pv_recorder *recorder);
/* Notes the threads that have stopped or died, and signals to pass on. */
void pv_wait(struct pv_recorder *recorder, uint64_t timeout_ns);
/* Takes this thread's next stop, or gives 0 if it has died. */
int pv_wait_for(struct pv_recorder *recorder, struct pv_tracee *thread);
void pv_relay_signals(struct pv_recorder *recorder);

/* watchdog.c */
/* Whether a signal or another thread waits for the one whose turn it is. */
bool pv_holds_up_others(const struct pv_recorder *recorder);
void pv_watch_turn(struct pv_recorder *recorder);
void pv_watch_interrupt(struct pv_recorder *recorder);

/* stepping.c. Those that move the thread are false if it did not get there. */
struct pv_look {
	struct pv_recorder *recorder;
	struct pv_tracee *thread;
	struct pv_regs regs;
	uint64_t mask; /* of the signals that it had blocked */
};
/* Stops a running thread. Only if this succeeds is there a look to end. */
bool pv_look_begin(struct pv_look *look, struct pv_recorder *recorder, struct pv_tracee *thread);
void pv_look_end(struct pv_look *look);
/* False if the next instruction may not be stepped. */
bool pv_look_decode(const struct pv_look *look, struct pv_instruction *instruction);
bool pv_look_step(struct pv_look *look, const struct pv_instruction *instruction);
bool pv_look_run_for(struct pv_look *look, uint64_t duration_ns);

/* preempt.c. Logs an event where the thread now is, or very soon after, and ends its turn. */
bool pv_preempt(struct pv_look *look);

/* safe_points.c */
void pv_safe_point_seek(struct pv_recorder *recorder, const struct pv_image *program);
/* Sends a thread that has run for long to a safe point. Gives the time until the next call. */
uint64_t pv_safe_point_watch(struct pv_recorder *recorder);
/* The rest take a stopped thread. This is for one that is about to leave an event. */
void pv_safe_point_depart(struct pv_recorder *recorder, struct pv_tracee *thread);
/* This is for one between events. It lasts until it is cancelled, as every event must do. */
void pv_safe_point_await(struct pv_recorder *recorder, struct pv_tracee *thread);
void pv_safe_point_cancel(struct pv_tracee *thread);
/* At a hardware breakpoint. True if that was made an event; otherwise the thread has to go on. */
bool pv_safe_point_reached(struct pv_recorder *recorder, struct pv_tracee *thread,
			   const struct user_regs_struct *regs);

/* spins.c */
/* Makes each `pause` in a function an event. No thread may be between events. */
void pv_spins_patch_within(struct pv_recorder *recorder, struct pv_range function);
/* If the thread is spinning on `pause`, makes that an event. */
bool pv_spin_break(struct pv_look *look);
/* If `regs` are at such a `pause`, moves them past it and ends the turn. */
bool pv_spin_yield(struct pv_recorder *recorder, struct user_regs_struct *regs);
void pv_spins_unpatch(const struct pv_recorder *recorder, const struct pv_tracee *child);

/* launch.c. Leaves the first thread at the end of its exec. */
struct pv_error *pv_launch(struct pv_recorder *recorder);

/* log.c. Effects gather until the next event. */
void pv_log_effect(struct pv_recorder *recorder, struct pv_effect effect);
/* Logs as much of the range as there is. */
void pv_log_memory(struct pv_recorder *recorder, pv_addr address, uint64_t size);
void pv_log_regs(struct pv_recorder *recorder, const struct pv_tracee *thread);
void pv_log_xstate(struct pv_recorder *recorder, const struct pv_tracee *thread);
void pv_log_event(struct pv_recorder *recorder, const struct pv_tracee *thread,
		  enum pv_event_kind kind, int signal);
void pv_log_drop_effects(struct pv_recorder *recorder);
void pv_log_flush(struct pv_recorder *recorder);
void pv_log_finish(struct pv_recorder *recorder);
/* If there is an error, stops recording for that reason and frees it. False if there was. */
bool pv_go_on_unless(struct pv_recorder *recorder, struct pv_error *error);
/* Stops recording, because "The program ...". */
PV_PRINTF(2, 3) void pv_cannot_record(struct pv_recorder *recorder, const char *format, ...);
PV_PRINTF(2, 3) void pv_notice(const struct pv_recorder *recorder, const char *format, ...);

/* checks.c. Chooses memory for the replay to compare at this event, and hashes it. */
void pv_checks_take(struct pv_recorder *recorder, const struct pv_tracee *thread,
		    struct pv_event *event);
/* False if a replay might see other bytes there. */
bool pv_checks_read(const struct pv_recorder *recorder, pv_addr address, void *buffer, size_t size);
/* Shows each writable page in use that `pv_checks_read` allows, in address order. */
typedef void pv_page_visitor(void *context, pv_addr address, const uint8_t *bytes);
void pv_checks_each_page(struct pv_recorder *recorder, const struct pv_tracee *thread,
			 pv_page_visitor *visit, void *context);

/* calls.c */
void pv_call_enter(struct pv_recorder *recorder, struct pv_tracee *thread);
void pv_call_leave(struct pv_recorder *recorder, struct pv_tracee *thread);
void pv_call_unsupported(struct pv_recorder *recorder, const struct pv_call *call);

/* outputs.c */
void pv_outputs_plan(struct pv_recorder *recorder, struct pv_call *call);
void pv_outputs_log(struct pv_recorder *recorder, const struct pv_call *call, uint64_t result);
/* The start of what the call sends out of the program, if anything. */
struct pv_range pv_call_input(const struct pv_recorder *recorder, const struct pv_call *call);

/* memory.c. Logs what a call that has the PV_CALL_MAPS flag did. */
void pv_memory_changed(struct pv_recorder *recorder, const struct pv_tracee *thread);
void pv_memory_map(struct pv_recorder *recorder, struct pv_range range, uint32_t protection,
		   uint32_t file, uint64_t offset);
/* Gives the replay all the room that the main stack may now grow into. */
void pv_memory_fit_stack(struct pv_recorder *recorder, const struct pv_tracee *thread);
void pv_memory_before_fork(struct pv_recorder *recorder, const struct pv_tracee *thread);

/* files.c. Those that give an index stop recording if they cannot. */
void pv_files_deinit(struct pv_files *files);
uint32_t pv_files_keep(struct pv_recorder *recorder, const char *path, const char *name,
		       bool shared);
uint32_t pv_files_keep_mapped(struct pv_recorder *recorder, const struct pv_tracee *thread, int fd,
			      bool shared);
void pv_files_before_call(struct pv_recorder *recorder, const struct pv_tracee *thread);
void pv_files_opened(struct pv_recorder *recorder, const struct pv_tracee *thread, int fd);

/* exec.c */
void pv_exec_finished(struct pv_recorder *recorder, struct pv_tracee *thread);
void pv_address_space_close(struct pv_address_space *space);

/* lazy_binding.c */
void pv_patch_lazy_binding(struct pv_recorder *recorder, struct pv_range linker_code);

/* children.c */
void pv_child_born(struct pv_recorder *recorder, struct pv_tracee *parent);
/* Logs that a thread has left the program's memory, by its own exit or exec. */
void pv_thread_left(struct pv_recorder *recorder, struct pv_tracee *thread);
void pv_thread_exiting(struct pv_recorder *recorder, struct pv_tracee *thread);
void pv_affinity_used(struct pv_recorder *recorder, struct pv_tracee *thread);

/* offspring.c */
void pv_offspring_expect(struct pv_offspring *offspring);
/* Gives the time until it should next be called. */
uint64_t pv_offspring_watch(struct pv_recorder *recorder);
void pv_offspring_log(struct pv_recorder *recorder);
void pv_offspring_deinit(struct pv_offspring *offspring);

/* signals.c */
void pv_signal_stop(struct pv_recorder *recorder, struct pv_tracee *thread, int signal);
bool pv_signals_waiting(const struct pv_tracee *thread);
void pv_signals_send_again(struct pv_tracee *thread);
/* Before it is let run: makes sure that a signal can tell whether it has. */
void pv_signals_note_departure(struct pv_tracee *thread);
void pv_signals_note_mask(struct pv_tracee *thread);
/* Hands a fatal signal that waits for another thread to this one. */
void pv_signals_hurry_fatal(struct pv_tracee *thread);

/* instructions.c */
void pv_trap_cpuid(struct pv_recorder *recorder, struct pv_tracee *thread);
/* If `regs` are at an instruction that we trap, carries it out on them. */
bool pv_emulate_instruction(struct pv_recorder *recorder, struct user_regs_struct *regs);

#endif
