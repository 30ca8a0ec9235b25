/*
 * With no way to count instructions, a replay can deliver a signal only at an event. So one that
 * arrives in between is taken away from the thread, and sent again when it reaches the next.
 */
#include "replay/record/recorder.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <unistd.h>

#define RED_ZONE 128
#define FIRST_QUEUED_SIGNAL 32
#define NOT_YET_RUN (PV_NO_CALL - 1) /* in orig_rax */
/* The kernel's own codes for a call that is to be restarted. */
#define FIRST_RESTART 512
#define RESTARTS 5
#define HARMLESS_BY_DEFAULT                                                                        \
	(PV_SIGNAL_BIT(SIGCHLD) | PV_SIGNAL_BIT(SIGURG) | PV_SIGNAL_BIT(SIGWINCH) |                \
	 PV_SIGNAL_BIT(SIGCONT) | PV_SIGNAL_BIT(SIGSTOP) | PV_SIGNAL_BIT(SIGTSTP) |                \
	 PV_SIGNAL_BIT(SIGTTIN) | PV_SIGNAL_BIT(SIGTTOU))

static uint64_t fatal_signals(const struct pv_proc_status *status)
{
	return ~(status->caught | status->ignored | HARMLESS_BY_DEFAULT);
}

bool pv_signals_waiting(const struct pv_tracee *thread)
{
	pv_vec_each(held, &thread->held)
		if (!held->sent_again)
			return true;
	return false;
}

void pv_signals_send_again(struct pv_tracee *thread)
{
	pv_vec_each(held, &thread->held) {
		if (!held->sent_again)
			tgkill(thread->process, thread->tid, held->info.si_signo);
		held->sent_again = true;
	}
}

static void hold(struct pv_recorder *recorder, struct pv_tracee *thread, const siginfo_t *info)
{
	pv_vec_each(held, &thread->held) {
		if (held->info.si_signo == info->si_signo && info->si_signo < FIRST_QUEUED_SIGNAL) {
			*held = (struct pv_held_signal){*info, false};
			return;
		}
	}
	if (!pv_vec_push(&thread->held, (struct pv_held_signal){*info, false}))
		pv_go_on_unless(recorder, pv_error_no_memory());
}

/* If we sent this signal again, gives it back its true sender and cause. */
static bool restore_origin(struct pv_tracee *thread, siginfo_t *info)
{
	if (info->si_code != SI_TKILL || info->si_pid != getpid())
		return false;
	pv_vec_each(held, &thread->held) {
		if (!held->sent_again || held->info.si_signo != info->si_signo)
			continue;
		*info = held->info;
		size_t later = thread->held.items + --thread->held.count - held;
		memmove(held, held + 1, later * sizeof(*held));
		ptrace(PTRACE_SETSIGINFO, thread->tid, NULL, info);
		break;
	}
	return true;
}

void pv_signals_note_mask(struct pv_tracee *thread)
{
	uint64_t mask;
	if (ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(mask), &mask) == 0)
		thread->segv_blocked = mask & PV_SIGNAL_BIT(SIGSEGV);
}

void pv_signals_hurry_fatal(struct pv_tracee *thread)
{
	struct pv_proc_status status;
	if (!pv_proc_status(thread->tid, &status))
		return;
	uint64_t fatal = status.pending & ~status.blocked & fatal_signals(&status);
	if (fatal)
		tgkill(thread->process, thread->tid, __builtin_ctzll(fatal) + 1);
}

/* The kernel resets the action of a SIGSEGV that is blocked or ignored, and unblocks it. */
static void undo_forced_segv(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	const struct pv_sigaction *action = &recorder->space.segv_action;
	uint64_t mask;
	if (thread->segv_blocked &&
	    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(mask), &mask) == 0) {
		mask |= PV_SIGNAL_BIT(SIGSEGV);
		ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask), &mask);
	}
	bool reset = thread->segv_blocked || action->handler == (uint64_t)SIG_IGN;
	pv_addr scratch = thread->regs.rsp - RED_ZONE - sizeof(*action);
	struct pv_sigaction saved;
	if (!reset || action->handler == (uint64_t)SIG_DFL ||
	    !recorder->space.syscall_instruction ||
	    !pv_peek(recorder, scratch, &saved, sizeof(saved)))
		return;
	pv_poke(recorder, scratch, action, sizeof(*action));
	pv_tracee_inject(recorder, thread, SYS_rt_sigaction,
			 (uint64_t[4]){SIGSEGV, scratch, 0, sizeof(mask)});
	pv_poke(recorder, scratch, &saved, sizeof(saved));
}

/* Returns true if the fault was one of our traps, and is dealt with. */
static bool on_fault(struct pv_recorder *recorder, struct pv_tracee *thread, const siginfo_t *info)
{
	pv_safe_point_cancel(thread);
	pv_log_event(recorder, thread, PV_EVENT_FAULT, info->si_signo);
	thread->was_spinning = false;
	if (info->si_signo != SIGSEGV || info->si_code != SI_KERNEL ||
	    !(pv_spin_yield(recorder, &thread->regs) ||
	      pv_emulate_instruction(recorder, &thread->regs)))
		return false;
	pv_tracee_set_regs(thread, &thread->regs);
	undo_forced_segv(recorder, thread);
	pv_log_regs(recorder, thread);
	thread->phase = PV_PHASE_READY;
	/* A loop that watches the clock may be waiting for another thread. */
	if (pv_slice_is_over(recorder))
		recorder->turn = NULL;
	return true;
}

/* The frame is a return address, a ucontext and a siginfo, and above them the XSAVE area. */
static void log_frame(struct pv_recorder *recorder, pv_addr frame)
{
	pv_addr area;
	struct _fpx_sw_bytes sizes;
	const size_t fxsave_size = sizeof(struct _fpstate);
	if (!pv_peek(recorder, frame + sizeof(pv_addr) + offsetof(ucontext_t, uc_mcontext.fpregs),
		     &area, sizeof(area)) ||
	    !pv_peek(recorder, area + fxsave_size - sizeof(sizes), &sizes, sizeof(sizes)))
		return;
	size_t size = sizes.magic1 == FP_XSTATE_MAGIC1 ? sizes.extended_size : fxsave_size;
	pv_log_memory(recorder, frame, area + size - frame);
}

static void on_handler_entry(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	log_frame(recorder, thread->regs.rsp);
	pv_log_regs(recorder, thread);
	pv_log_xstate(recorder, thread);
	pv_signals_note_mask(thread);
	thread->phase = PV_PHASE_READY;
}

static void deliver(struct pv_recorder *recorder, struct pv_tracee *thread, int signal, bool caught)
{
	struct pv_sigaction *action = &recorder->space.segv_action;
	if (signal == SIGSEGV && action->flags & SA_RESETHAND && !pv_is_guest(recorder, thread))
		action->handler = (uint64_t)SIG_DFL;
	pv_safe_point_cancel(thread);
	pv_log_regs(recorder, thread);
	pv_log_event(recorder, thread, PV_EVENT_SIGNAL, signal);
	thread->call.restarting = false;
	thread->phase = PV_PHASE_TAKING_SIGNAL;
	/* A step stops before the handler's first instruction. */
	pv_tracee_resume(thread, caught ? PTRACE_SINGLESTEP : PTRACE_SYSCALL, signal);
}

/*
 * After a handler or a preemption orig_rax is clear already, and a loop may come round to the same
 * registers with other memory. Any other value would have the kernel heed a restart code in rax.
 */
void pv_signals_note_departure(struct pv_tracee *thread)
{
	if (thread->regs.orig_rax == PV_NO_CALL && -thread->regs.rax - FIRST_RESTART >= RESTARTS &&
	    !ptrace(PTRACE_POKEUSER, thread->tid, offsetof(struct user_regs_struct, orig_rax),
		    NOT_YET_RUN))
		thread->regs.orig_rax = NOT_YET_RUN;
}

static bool has_run(const struct pv_tracee *thread, const struct user_regs_struct *regs)
{
	/* An interrupt in user code clears orig_rax, even in a loop that changes no register. */
	return thread->phase == PV_PHASE_RUNNING && !thread->call.restarting &&
	       (thread->approach.passed || memcmp(regs, &thread->regs, sizeof(*regs)) != 0);
}

static void on_signal(struct pv_recorder *recorder, struct pv_tracee *thread, const siginfo_t *info,
		      bool between_events)
{
	int signal = info->si_signo;
	struct pv_proc_status status;
	if (!pv_proc_status(thread->tid, &status))
		status = (struct pv_proc_status){0};
	bool caught = status.caught & PV_SIGNAL_BIT(signal);
	bool fatal = fatal_signals(&status) & PV_SIGNAL_BIT(signal);
	if (!caught && !fatal) {
		pv_tracee_resume(thread, PTRACE_SYSCALL, signal);
	} else if (recorder->recording && between_events &&
		   (caught || pv_is_guest(recorder, thread))) {
		hold(recorder, thread, info);
		pv_safe_point_await(recorder, thread);
		pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
	} else {
		/* If a fatal one came between events, the replay ends at the earlier. */
		deliver(recorder, thread, signal, caught);
	}
}

void pv_signal_stop(struct pv_recorder *recorder, struct pv_tracee *thread, int signal)
{
	struct user_regs_struct regs;
	siginfo_t info;
	if (!pv_tracee_get_regs(thread, &regs) ||
	    ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0)
		return;
	bool ours = restore_origin(thread, &info);
	bool from_cpu = !ours && PV_SIGNAL_BIT(signal) & PV_RAISED_BY_CPU && info.si_code > 0;
	if (from_cpu && signal == SIGTRAP && info.si_code == TRAP_HWBKPT) {
		/* Ours: a safe point, or from a look that had just run out of time. */
		if (!pv_safe_point_reached(recorder, thread, &regs))
			pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
	} else if (from_cpu && signal == SIGTRAP && thread->phase == PV_PHASE_TAKING_SIGNAL) {
		thread->regs = regs;
		on_handler_entry(recorder, thread);
	} else if (from_cpu && thread->phase == PV_PHASE_RUNNING && regs.orig_rax == PV_NO_CALL) {
		thread->regs = regs;
		if (!on_fault(recorder, thread, &info))
			on_signal(recorder, thread, &info, false);
	} else {
		on_signal(recorder, thread, &info, has_run(thread, &regs));
	}
}
