/*
 * One traced child process with an address space of our making. It runs recorded code only under
 * PTRACE_SYSEMU, so the only system calls it really makes are those that we inject.
 */
#ifndef PV_REPLAY_PLAY_TASK_H
#define PV_REPLAY_PLAY_TASK_H

#include <sched.h>
#include <signal.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/regs.h"
#include "base/vec.h"

/* Our own pages in the task, far from anything that the kernel hands out. */
#define PV_TASK_AREA ((pv_addr)0x6e0000000000)
#define PV_TASK_AREA_SIZE (2 * PV_PAGE_SIZE)
#define PV_TASK_STAGING (PV_TASK_AREA + 64)
#define PV_TASK_FORK_FLAGS (CLONE_PARENT | CLONE_PTRACE | SIGCHLD)
#define PV_DEBUG_REGISTERS 4
#define PV_TASK_TICK_NS 100000000

struct pv_patch {
	pv_addr address;
	uint8_t original;
};

struct pv_task {
	pid_t pid;
	int memory;
	struct pv_regs regs; /* the truth; the kernel's copy is refreshed before each run */
	bool regs_stale;
	bool trapping;	 /* rdtsc and cpuid */
	bool ticked;	 /* the timer has fired */
	pv_addr tick_pc; /* where it stopped the last run, if the task had moved; else 0 */
	PV_VEC(struct pv_patch) patches;
	pv_addr watched[PV_DEBUG_REGISTERS];
	uint64_t dr7;
};

enum pv_task_stop {
	PV_TASK_SYSCALL,
	PV_TASK_TRAP,
	PV_TASK_FAULT,
	PV_TASK_TICK
};

/* A task that has nothing mapped but our own area. */
struct pv_error *pv_task_spawn(struct pv_task *task);
/* The copy has the same memory, registers and patches, and neither timer nor watchpoints. */
struct pv_error *pv_task_fork(struct pv_task *task, struct pv_task *copy);
/* Kills it. The caller reaps the pid that this returns, unless that is 0. */
pid_t pv_task_kill(struct pv_task *task);

/*
 * Makes rdtsc and cpuid fault. In a virtual machine that makes every stop about four times as dear,
 * so it is only for the events that end in one.
 */
struct pv_error *pv_task_trap_instructions(struct pv_task *task, bool on, bool cpuid_too);

/* Runs until the next stop, or for one instruction. A system call is never carried out. */
struct pv_error *pv_task_resume(struct pv_task *task, bool step, enum pv_task_stop *stop);

/* Fails if the call does. `result` may be NULL. */
struct pv_error *pv_task_call(struct pv_task *task, long number, const uint64_t args[6],
			      uint64_t *result);
/* Puts an argument for the next call at PV_TASK_STAGING. */
struct pv_error *pv_task_stage(struct pv_task *task, const void *bytes, size_t size);
/* Ticks after `first_ns`, and ten times a second from then on. */
struct pv_error *pv_task_set_timer(struct pv_task *task, uint64_t first_ns);

/* Reads see through patches. Writes ignore page protection. */
bool pv_task_read(struct pv_task *task, pv_addr address, void *buffer, size_t size);
/* Twice as quick for pages that the task has written, and far slower for those a snapshot shares.
 */
bool pv_task_read_written(struct pv_task *task, pv_addr address, void *buffer, size_t size);
bool pv_task_write(struct pv_task *task, pv_addr address, const void *bytes, size_t size);

struct pv_error *pv_task_get_xstate(struct pv_task *task, uint8_t *area, size_t *size);
struct pv_error *pv_task_set_xstate(struct pv_task *task, const uint8_t *area, size_t size);
/* No CPU's XSAVE area is larger. */
#define PV_XSTATE_MAX 16384

/* How much memory it has, in bytes. */
uint64_t pv_task_resident(const struct pv_task *task);

#endif
