/*
 * New threads and processes, and their ends. Whatever shares the program's memory is recorded as
 * one of its threads. Any other child gets back what recording took from it, and is let go.
 */
#include "replay/record/recorder.h"

#include <asm/prctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t clone_flags(const struct pv_call *call)
{
	if (call->number == SYS_clone)
		return call->args[0];
	return call->number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0;
}

/* Both of these last across an exec. A child that found rdtsc trapped would crash. */
static void give_back(struct pv_recorder *recorder, struct pv_tracee *child)
{
	if (recorder->space.syscall_instruction) {
		pv_tracee_inject(recorder, child, SYS_prctl,
				 (uint64_t[4]){PR_SET_TSC, PR_TSC_ENABLE});
		long persona = pv_tracee_inject(recorder, child, SYS_personality,
						(uint64_t[4]){UINT32_MAX});
		if (persona >= 0 && !(recorder->inherited.personality & ADDR_NO_RANDOMIZE))
			pv_tracee_inject(recorder, child, SYS_personality,
					 (uint64_t[4]){persona & ~ADDR_NO_RANDOMIZE});
	}
	if (recorder->pinned)
		sched_setaffinity(child->tid, sizeof(child->affinity), &child->affinity);
}

static void let_go(struct pv_recorder *recorder, struct pv_tracee *child)
{
	give_back(recorder, child);
	if (recorder->space.syscall_instruction)
		pv_tracee_inject(recorder, child, SYS_arch_prctl, (uint64_t[4]){ARCH_SET_CPUID, 1});
	pv_spins_unpatch(recorder, child);
	pv_tracee_resume(child, PTRACE_DETACH, 0);
	child->dead = true;
}

static void adopt(struct pv_recorder *recorder, const struct pv_tracee *parent,
		  struct pv_tracee *child, uint64_t flags)
{
	pv_addr tid_address = parent->call.args[3];
	if (flags & CLONE_THREAD)
		child->process = parent->process;
	else
		give_back(recorder, child);
	child->phase = PV_PHASE_READY;
	child->clear_tid = flags & CLONE_CHILD_CLEARTID ? tid_address : 0;
	if (flags & CLONE_CHILD_SETTID)
		pv_log_memory(recorder, tid_address, sizeof(pid_t));
	if (!pv_tracee_get_regs(child, &child->regs))
		return;
	pv_signals_note_mask(child);
	pv_log_regs(recorder, child);
	pv_log_xstate(recorder, child);
}

void pv_child_born(struct pv_recorder *recorder, struct pv_tracee *parent)
{
	uint64_t flags = clone_flags(&parent->call);
	unsigned long tid;
	if (ptrace(PTRACE_GETEVENTMSG, parent->tid, NULL, &tid) != 0)
		return;
	if (flags & (CLONE_PARENT_SETTID | CLONE_PIDFD))
		pv_log_memory(recorder, parent->call.args[2], sizeof(pid_t));
	if (!(flags & CLONE_VM))
		pv_memory_before_fork(recorder, parent);
	struct pv_tracee *child = pv_tracee_get(recorder, (pid_t)tid);
	if (child && pv_wait_for(recorder, child)) {
		child->affinity = parent->affinity;
		if (flags & CLONE_VM)
			adopt(recorder, parent, child, flags);
		else
			let_go(recorder, child);
	}
	if (!(flags & CLONE_THREAD))
		pv_offspring_expect(&recorder->offspring);
	if (flags & CLONE_VFORK)
		recorder->turn = NULL;
	pv_tracee_resume(parent, PTRACE_SYSCALL, 0);
}

static bool has_siblings(const struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	pv_vec_each(other, &recorder->threads)
		if (*other != thread && !(*other)->dead && (*other)->process == thread->process)
			return true;
	return false;
}

void pv_thread_exiting(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	pv_addr first_lock;
	/* The kernel would mark each one as abandoned. An empty list points to itself. */
	if (thread->robust_list && has_siblings(recorder, thread) &&
	    pv_peek(recorder, thread->robust_list, &first_lock, sizeof(first_lock)) &&
	    first_lock != thread->robust_list)
		pv_cannot_record(recorder, "ended a thread that held a robust mutex");
	pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
	if (thread->tid != thread->process || !has_siblings(recorder, thread))
		return;
	/* The first thread's death is not reported until the others have died too. */
	struct pv_proc_status status;
	while (pv_proc_status(thread->tid, &status) && !status.zombie)
		usleep(100);
	thread->dead = true;
}

void pv_thread_left(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	bool guest = pv_is_guest(recorder, thread);
	bool exited = thread->phase == PV_PHASE_IN_CALL && thread->call.number == SYS_exit;
	/* Other threads die only when the process does, or execs. */
	if (thread->phase == PV_PHASE_NEWBORN || (!guest && !exited))
		return;
	if (guest && thread->phase == PV_PHASE_RUNNING)
		pv_cannot_record(recorder, "lost a child that was running in its memory");
	if (thread->clear_tid)
		pv_log_memory(recorder, thread->clear_tid, sizeof(pid_t));
	pv_log_effect(recorder, (struct pv_effect){PV_EFFECT_THREAD_EXIT, .thread = thread->tid});
}

/* Hides the pinning, or `+RTS -N` would see one core. */
void pv_affinity_used(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	const struct pv_call *call = &thread->call;
	pid_t tid = (pid_t)call->args[0];
	struct pv_tracee *subject = tid ? pv_tracee_find(recorder, tid) : thread;
	if (!recorder->pinned || !subject || pv_is_guest(recorder, subject))
		return;
	if (call->number == SYS_sched_getaffinity) {
		pv_poke(recorder, call->args[2], &subject->affinity,
			PV_MIN(thread->regs.rax, sizeof(subject->affinity)));
		return;
	}
	sched_getaffinity(subject->tid, sizeof(subject->affinity), &subject->affinity);
	sched_setaffinity(subject->tid, sizeof(recorder->pin), &recorder->pin);
}
