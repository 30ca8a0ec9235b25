/* Starts the program, traced, with all else as it would have been without us. */
#include "replay/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACE_OPTIONS                                                                              \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |  \
	 PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)

/* Waits to be traced, and execs. If that fails, it sends errno. */
static _Noreturn void become_program(const struct pv_recorder *recorder, int channel)
{
	char go;
	if (read(channel, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	sigaction(SIGCHLD, &recorder->inherited.child_action, NULL);
	sigprocmask(SIG_SETMASK, &recorder->inherited.mask, NULL);
	/* A container may refuse this. It only makes the addresses the same in each recording. */
	personality(recorder->inherited.personality | ADDR_NO_RANDOMIZE);
	if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0)
		execvp(recorder->options->argv[0], recorder->options->argv);
	int why = errno;
	send(channel, &why, sizeof(why), MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
}

static struct pv_error *explain_death(const struct pv_recorder *recorder, int channel)
{
	const char *program = recorder->options->argv[0];
	int why;
	if (read(channel, &why, sizeof(why)) != sizeof(why))
		return pv_error(PV_ERR_SYSTEM, "%s was killed before it started.", program);
	return pv_error(PV_ERR_SYSTEM, "Cannot run %s: %s. Check its path and permissions.",
			program, strerror(why));
}

static struct pv_error *run_to_exec(struct pv_recorder *recorder, int channel)
{
	struct pv_tracee *thread = pv_tracee_get(recorder, recorder->pid);
	if (!thread)
		return pv_error_no_memory();
	if (ptrace(PTRACE_SEIZE, thread->tid, NULL, (long)TRACE_OPTIONS) != 0)
		return pv_error(
			PV_ERR_SYSTEM,
			"Cannot trace the program: %s. Recording needs ptrace: allow it in "
			"the container, set kernel.yama.ptrace_scope below 2, and run under "
			"no other tracer.",
			strerror(errno));
	thread->request = PTRACE_CONT;
	thread->affinity = recorder->inherited.affinity;
	send(channel, "", 1, MSG_NOSIGNAL);
	int stop;
	while ((stop = pv_wait_for(recorder, thread)) && stop >> 16 != PTRACE_EVENT_EXEC)
		pv_tracee_resume(thread, PTRACE_CONT, WSTOPSIG(stop));
	if (!stop)
		return explain_death(recorder, channel);
	thread->call.number = SYS_execve;
	thread->call.rule = pv_syscall_rule(SYS_execve, thread->call.args);
	thread->phase = PV_PHASE_IN_CALL;
	thread->stop = stop;
	return NULL;
}

static void give_up_stdio(void)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (null < 0)
		return;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	close(null);
}

struct pv_error *pv_launch(struct pv_recorder *recorder)
{
	int channel[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
		return pv_error_errno("Cannot start the program");
	recorder->inherited.personality = personality(UINT32_MAX);
	recorder->pid = fork();
	if (recorder->pid == 0) {
		close(channel[0]);
		become_program(recorder, channel[1]);
	}
	struct pv_error *error =
		recorder->pid < 0 ? pv_error_errno("Cannot start the program") : NULL;
	close(channel[1]);
	if (!error)
		error = run_to_exec(recorder, channel[0]);
	close(channel[0]);
	if (!error)
		give_up_stdio();
	else if (recorder->pid > 0 && !recorder->exited)
		waitpid(recorder->pid, NULL, 0);
	return error;
}
