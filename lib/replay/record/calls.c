/* A system call's entry, which is an event, and its exit, which gives the next event's effects. */
#include "replay/record/recorder.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* A thread that makes only calls that may hold a lock still gives way after this many. */
#include "base/random.h"

#define WAKINGS_PER_TURN 3
#define MAX_OVERTIME 10000
/* The kernel's own results for a call that a signal interrupted. */
#define ERESTARTSYS 512
#define ERESTART_RESTARTBLOCK 516

void pv_call_unsupported(struct pv_recorder *recorder, const struct pv_call *call)
{
	char *name = pv_syscall_describe(call->number, call->args);
	pv_cannot_record(recorder, "used %s", name ? name : "a system call");
	free(name);
}

static void describe(struct pv_tracee *thread)
{
	const struct user_regs_struct *regs = &thread->regs;
	struct pv_call *call = &thread->call;
	*call = (struct pv_call){
		.number = (long)regs->orig_rax,
		.args = {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9},
		.outputs = call->outputs};
	call->outputs.count = 0;
	call->rule = pv_syscall_rule(call->number, call->args);
}

static bool frees_lazily(const struct pv_call *call)
{
	return call->number == SYS_madvise && (int)call->args[2] == MADV_FREE;
}

/* Returns false if the call is not to be made. */
static bool prepare(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	struct pv_call *call = &thread->call;
	struct user_regs_struct regs = thread->regs;
	/* A handler that ran after a blocking call might be too late to wake it. */
	call->put_off = pv_signals_waiting(thread);
	if (call->rule->flags & (PV_CALL_ABSENT | PV_CALL_INVALID))
		call->refusal = call->rule->flags & PV_CALL_ABSENT ? ENOSYS : EINVAL;
	if (call->put_off || call->refusal) {
		regs.orig_rax = PV_NO_CALL;
		pv_tracee_set_regs(thread, &regs);
		return false;
	}
	/* When the kernel would take such pages back is no event. */
	if (frees_lazily(call)) {
		regs.rdx = MADV_DONTNEED;
		pv_tracee_set_regs(thread, &regs);
	}
	if (recorder->recording) {
		pv_outputs_plan(recorder, call);
		pv_files_before_call(recorder, thread);
	}
	return true;
}

static void note_segv_action(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	const struct pv_call *call = &thread->call;
	struct pv_sigaction action;
	if (call->args[0] == SIGSEGV && !pv_is_guest(recorder, thread) &&
	    pv_peek(recorder, call->args[1], &action, sizeof(action)))
		recorder->space.segv_action = action;
}

static void start(struct pv_recorder *recorder, struct pv_tracee *thread, bool really)
{
	thread->phase = PV_PHASE_IN_CALL;
	thread->call.restarting = false;
	if (really && thread->call.rule->flags & PV_CALL_BLOCKS)
		recorder->turn = NULL;
	if (really && thread->call.number == SYS_rt_sigaction)
		note_segv_action(recorder, thread);
	if (really && thread->call.number == SYS_exit)
		pv_thread_exiting(recorder, thread);
	else
		pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
}

void pv_call_enter(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	pv_safe_point_cancel(thread);
	if (thread->call.restarting) {
		start(recorder, thread, true);
		return;
	}
	if (!pv_tracee_get_regs(thread, &thread->regs))
		return;
	describe(thread);
	/* `syscall` leaves its return address in rcx. `int 0x80` numbers the calls differently. */
	if (thread->regs.rcx != thread->regs.rip) {
		pv_cannot_record(recorder, "made a 32-bit system call");
		thread->call.number = -1;
		thread->call.rule = pv_syscall_rule(-1, thread->call.args);
	}
	pv_log_event(recorder, thread, PV_EVENT_SYSCALL, 0);
	start(recorder, thread, prepare(recorder, thread));
}

/* Makes the registers what the program should see after a call that we changed. */
static void hide_changes(struct pv_tracee *thread)
{
	const struct pv_call *call = &thread->call;
	struct user_regs_struct *regs = &thread->regs;
	if (call->put_off) {
		regs->rip -= PV_SYSCALL_LENGTH;
		regs->rax = call->number;
	} else if (call->refusal) {
		regs->rax = -call->refusal;
	} else if (frees_lazily(call)) {
		regs->rdx = call->args[2];
	} else {
		return;
	}
	pv_tracee_set_regs(thread, regs);
}

static void follow_success(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	const struct pv_call *call = &thread->call;
	if (call->rule->flags & PV_CALL_OPENS && recorder->recording)
		pv_files_opened(recorder, thread, (int)thread->regs.rax);
	switch (call->number) {
	case SYS_clone:
		if (call->args[0] & CLONE_UNTRACED)
			pv_cannot_record(recorder, "used clone with CLONE_UNTRACED");
		break;
	case SYS_set_tid_address:
		thread->clear_tid = call->args[0];
		break;
	case SYS_set_robust_list:
		thread->robust_list = call->args[0];
		break;
	case SYS_sched_getaffinity:
	case SYS_sched_setaffinity:
		pv_affinity_used(recorder, thread);
		break;
	case SYS_setrlimit:
	case SYS_prlimit64:
		if (call->args[call->number == SYS_prlimit64] == RLIMIT_STACK)
			pv_memory_fit_stack(recorder, thread);
		break;
	default:
		break;
	}
}

/* These mean that the kernel knew no more of the call than we do. */
static bool was_rejected(long result)
{
	return result == -ENOSYS || result == -ENOTTY || result == -EINVAL || result == -EBADF;
}

static void log_effects(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	struct pv_call *call = &thread->call;
	long result = (long)thread->regs.rax;
	if (call->number == SYS_rt_sigprocmask || call->number == SYS_rt_sigreturn)
		pv_signals_note_mask(thread);
	if (call->number == SYS_rt_sigreturn) {
		pv_log_xstate(recorder, thread);
		return;
	}
	call->restarting = result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
	if (call->rule->flags & PV_CALL_UNSUPPORTED && !was_rejected(result))
		pv_call_unsupported(recorder, call);
	if (!pv_call_failed(result))
		follow_success(recorder, thread);
	if (call->rule->flags & PV_CALL_MAPS && recorder->recording)
		pv_memory_changed(recorder, thread);
	pv_outputs_log(recorder, call, result);
}

/*
 * Runtimes map memory and wake threads while they hold locks that other threads spin on without
 * yielding. A handler may return to any place at all.
 */
static bool may_hold_lock(const struct pv_call *call)
{
	return call->rule->flags & PV_CALL_MAPS || call->number == SYS_madvise ||
	       call->number == SYS_futex || call->number == SYS_rt_sigreturn;
}

/*
 * On a machine of its own, a thread that is woken runs at once. If it always had to wait until its
 * waker blocked, it might only ever see the same state, such as the start of the next collection.
 */
static bool gives_way(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	int operation = (int)thread->call.args[1] & FUTEX_CMD_MASK;
	return thread->call.number == SYS_futex && operation == FUTEX_WAKE &&
	       (int64_t)thread->regs.rax > 0 &&
	       pv_scramble(++recorder->wakings) % WAKINGS_PER_TURN == 0;
}

static bool turn_is_over(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	const struct pv_call *call = &thread->call;
	if (call->put_off)
		return false;
	if (call->number == SYS_sched_yield || gives_way(recorder, thread))
		return true;
	return pv_slice_is_over(recorder) &&
	       (!may_hold_lock(call) || ++recorder->overtime > MAX_OVERTIME);
}

void pv_call_leave(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	const struct pv_call *call = &thread->call;
	if (!pv_tracee_get_regs(thread, &thread->regs))
		return;
	thread->phase = PV_PHASE_READY;
	if (call->execed) {
		pv_exec_finished(recorder, thread);
		return;
	}
	hide_changes(thread);
	pv_log_regs(recorder, thread);
	if (!call->put_off && !call->refusal)
		log_effects(recorder, thread);
	if (turn_is_over(recorder, thread))
		recorder->turn = NULL;
}
