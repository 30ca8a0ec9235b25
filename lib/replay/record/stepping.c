/*
 * Looking closely at a thread that is between events, without its knowing. Whatever else stops it
 * meanwhile is left to the main loop, and ends the look.
 */
#include "replay/record/recorder.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>

#define MOST_TRIES 200
#define FAULTS (PV_RAISED_BY_CPU & ~PV_SIGNAL_BIT(SIGTRAP))

static bool fetch_regs(struct pv_look *look)
{
	struct user_regs_struct regs;
	if (!pv_tracee_get_regs(look->thread, &regs))
		return false;
	pv_regs_from_kernel(&look->regs, &regs);
	return regs.orig_rax == PV_NO_CALL;
}

bool pv_look_begin(struct pv_look *look, struct pv_recorder *recorder, struct pv_tracee *thread)
{
	*look = (struct pv_look){.recorder = recorder, .thread = thread};
	if (!pv_tracee_interrupt(recorder, thread))
		return false;
	pv_safe_point_cancel(thread);
	if (!fetch_regs(look) ||
	    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(look->mask), &look->mask) != 0) {
		pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
		return false;
	}
	/* A fast timer would end every look, and a trap that is blocked loses its handler. */
	uint64_t mask = ~PV_RAISED_BY_CPU | (look->mask & FAULTS);
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask), &mask);
	return true;
}

void pv_look_end(struct pv_look *look)
{
	struct pv_tracee *thread = look->thread;
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(look->mask), &look->mask);
	if (!thread->stop && thread->phase == PV_PHASE_RUNNING)
		pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
}

/* Takes the thread's stop, if it is that kind of trap. */
static bool take_trap(struct pv_look *look, int code)
{
	struct pv_tracee *thread = look->thread;
	siginfo_t info;
	if (thread->stop >> 8 != SIGTRAP ||
	    ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0 || info.si_code != code)
		return false;
	thread->stop = 0;
	return fetch_regs(look);
}

static bool can_go_on(const struct pv_look *look)
{
	return !look->thread->stop && !look->thread->dead && look->recorder->recording;
}

bool pv_look_decode(const struct pv_look *look, struct pv_instruction *instruction)
{
	return can_go_on(look) &&
	       pv_peek_instruction(look->recorder, look->regs.r[PV_RIP], instruction) &&
	       !instruction->is_special;
}

/* True if the time ran out with the thread still running. */
static bool let_run(struct pv_look *look, uint64_t duration_ns)
{
	struct pv_tracee *thread = look->thread;
	pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
	for (uint64_t start = pv_clock_ns();
	     !thread->stop && !thread->dead && pv_clock_ns() - start < duration_ns;)
		pv_wait(look->recorder, duration_ns);
	return !thread->stop && !thread->dead && pv_tracee_interrupt(look->recorder, thread) &&
	       fetch_regs(look);
}

/* Of the whole program, whose other threads are waiting. 0 if it cannot be read. */
static uint64_t cpu_ns(const struct pv_look *look)
{
	struct timespec now;
	clockid_t clock;
	if (clock_getcpuclockid(look->recorder->pid, &clock) != 0 ||
	    clock_gettime(clock, &now) != 0)
		return 0;
	return (uint64_t)now.tv_sec * 1000 * PV_MILLISECOND + (uint64_t)now.tv_nsec;
}

/* On a busy machine the time may pass with the thread never running, which would show no change. */
bool pv_look_run_for(struct pv_look *look, uint64_t duration_ns)
{
	uint64_t start = cpu_ns(look);
	for (unsigned i = 0; i < MOST_TRIES; i++) {
		if (!can_go_on(look) || !let_run(look, duration_ns))
			return false;
		if (!start || cpu_ns(look) - start >= duration_ns / 2)
			break;
	}
	return true;
}

static bool run_to(struct pv_look *look, pv_addr address)
{
	struct pv_tracee *thread = look->thread;
	if (!pv_tracee_break_at(thread, &address, 1))
		return false;
	let_run(look, PV_TIME_SLICE_NS);
	pv_tracee_break_at(thread, NULL, 0);
	return take_trap(look, TRAP_HWBKPT) && look->regs.r[PV_RIP] == address;
}

bool pv_look_step(struct pv_look *look, const struct pv_instruction *instruction)
{
	if (instruction->is_repeated)
		return run_to(look, look->regs.r[PV_RIP] + instruction->length);
	pv_tracee_resume(look->thread, PTRACE_SINGLESTEP, 0);
	look->thread->stop = pv_wait_for(look->recorder, look->thread);
	return take_trap(look, TRAP_TRACE);
}
