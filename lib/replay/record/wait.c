/*
 * Waiting for the program, and standing in for it. Signals are blocked and taken with
 * sigtimedwait, so there are no handlers to race with.
 */
#include "replay/record/recorder.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A signal that reaches both us and the program within this time was sent to both. */
#define SAME_SIGNAL_NS (50 * PV_MILLISECOND)

static const int awaited_signals[] = {SIGCHLD, SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
				      SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGPIPE, SIGXFSZ};

void pv_wait_init(struct pv_recorder *recorder)
{
	sigemptyset(&recorder->relay.awaited);
	for (size_t i = 0; i < PV_COUNT(awaited_signals); i++)
		sigaddset(&recorder->relay.awaited, awaited_signals[i]);
	sigprocmask(SIG_BLOCK, &recorder->relay.awaited, &recorder->inherited.mask);
	/* If SIGCHLD were ignored, the kernel would not send it. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL},
		  &recorder->inherited.child_action);
}

void pv_wait_deinit(struct pv_recorder *recorder)
{
	/* What is left was meant for the program, and must not decide how we exit. */
	while (sigtimedwait(&recorder->relay.awaited, NULL, &(struct timespec){0}) > 0)
		continue;
	sigaction(SIGCHLD, &recorder->inherited.child_action, NULL);
	sigprocmask(SIG_SETMASK, &recorder->inherited.mask, NULL);
}

static bool is_job_control(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* A thread that execs takes over the process's id, and the thread that had it is gone. */
static void follow_exec(struct pv_recorder *recorder, pid_t pid)
{
	unsigned long former;
	if (ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former) != 0 || (pid_t)former == pid)
		return;
	struct pv_tracee *leader = pv_tracee_find(recorder, pid);
	struct pv_tracee *thread = pv_tracee_find(recorder, (pid_t)former);
	if (leader)
		leader->dead = true;
	if (thread)
		thread->tid = pid;
}

/* Being stopped and continued changes nothing in the program, so it is no event. */
static void follow_group_stop(struct pv_recorder *recorder, struct pv_tracee *thread, int signal)
{
	recorder->relay.program_stopped = signal != SIGTRAP;
	if (recorder->relay.program_stopped)
		ptrace(PTRACE_LISTEN, thread->tid, NULL, NULL);
	else
		pv_tracee_resume(thread, thread->request, 0);
}

static void note_stop(struct pv_recorder *recorder, pid_t tid, int status)
{
	int event = status >> 16;
	if (event == PTRACE_EVENT_EXEC)
		follow_exec(recorder, tid);
	/* A new thread's first stop may come before its parent's word of it. */
	struct pv_tracee *thread = pv_tracee_get(recorder, tid);
	if (!thread) {
		pv_go_on_unless(recorder, pv_error_no_memory());
		kill(tid, SIGKILL);
	} else if (event == PTRACE_EVENT_STOP && thread->request &&
		   (!thread->interrupted || WSTOPSIG(status) != SIGTRAP)) {
		follow_group_stop(recorder, thread, WSTOPSIG(status));
	} else {
		thread->stop = status;
		if (!event && WSTOPSIG(status) < NSIG)
			recorder->relay.theirs_ns[WSTOPSIG(status)] = pv_clock_ns();
	}
}

static bool collect(struct pv_recorder *recorder, int options)
{
	int status;
	pid_t tid = waitpid(-1, &status, options | __WALL);
	if (tid <= 0)
		return tid < 0 && errno == EINTR;
	if (WIFSTOPPED(status)) {
		note_stop(recorder, tid, status);
		return true;
	}
	struct pv_tracee *thread = pv_tracee_find(recorder, tid);
	if (thread)
		thread->dead = true;
	if (tid == recorder->pid) {
		recorder->exited = true;
		recorder->wait_status = status;
	}
	return true;
}

static void note_own_signal(struct pv_recorder *recorder, const siginfo_t *info)
{
	struct pv_relay *relay = &recorder->relay;
	int signal = info->si_signo;
	/* Our own writes raise the last two, and fail as well. */
	if (signal == SIGCHLD || signal == SIGPIPE || signal == SIGXFSZ)
		return;
	bool from_keyboard = info->si_code == SI_KERNEL && signal != SIGHUP && signal != SIGALRM;
	if (!from_keyboard && !relay->ours_ns[signal])
		relay->ours_ns[signal] = pv_clock_ns();
	if (is_job_control(signal))
		relay->suspend_asked = true;
	else if (signal == SIGINT || signal == SIGTERM)
		pv_watch_interrupt(recorder);
}

void pv_wait(struct pv_recorder *recorder, uint64_t timeout_ns)
{
	siginfo_t info;
	struct timespec timeout = {.tv_nsec = (long)timeout_ns};
	if (sigtimedwait(&recorder->relay.awaited, &info, &timeout) > 0)
		note_own_signal(recorder, &info);
	while (collect(recorder, WNOHANG))
		continue;
}

int pv_wait_for(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	/* Job control may stop it in place of our interrupt, and then the shell waits for us. */
	while (!thread->stop && !thread->dead &&
	       !(thread->interrupted && recorder->relay.program_stopped) && collect(recorder, 0))
		continue;
	int stop = thread->dead ? 0 : thread->stop;
	thread->stop = 0;
	return stop;
}

/* A second SIGINT kills a Haskell program, so one sent to the process group is not passed on. */
static bool program_got(const struct pv_recorder *recorder, int signal)
{
	const struct pv_relay *relay = &recorder->relay;
	struct pv_proc_status status;
	return relay->theirs_ns[signal] + SAME_SIGNAL_NS > relay->ours_ns[signal] ||
	       (pv_proc_status(recorder->pid, &status) && status.pending & PV_SIGNAL_BIT(signal));
}

void pv_relay_signals(struct pv_recorder *recorder)
{
	struct pv_relay *relay = &recorder->relay;
	if (recorder->exited)
		return;
	uint64_t now = pv_clock_ns();
	for (int signal = 1; signal < NSIG; signal++) {
		if (!relay->ours_ns[signal] || now - relay->ours_ns[signal] < SAME_SIGNAL_NS)
			continue;
		if (!program_got(recorder, signal))
			kill(recorder->pid, signal);
		relay->ours_ns[signal] = 0;
	}
	/* The shell is waiting for us, not for the program. */
	if (relay->suspend_asked && relay->program_stopped) {
		relay->suspend_asked = relay->program_stopped = false;
		pv_log_flush(recorder);
		raise(SIGSTOP);
		kill(recorder->pid, SIGCONT);
	}
}
