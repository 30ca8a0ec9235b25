#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

#define LONGEST_QUOTE 600

static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM, SIGUSR1, SIGUSR2};

void pv_words_extend(struct pv_words *words, const char *const *more)
{
	for (; *more; more++)
		words->failed |= !pv_vec_push(&words->list, *more);
}

void pv_append_file(struct pv_text *text, int fd)
{
	char bytes[65536];
	uint64_t offset = 0;
	for (size_t count; (count = pv_read_at(fd, bytes, sizeof(bytes), offset)); offset += count)
		pv_text_append(text, bytes, count);
}

/* rr puts its reason first, and follows it with its own stack. GDB's comes last. */
void pv_quote_failure(struct pv_text *message, const struct pv_text *output)
{
	const char *text = output->data ? output->data : "";
	const char *reason = strstr(text, "[FATAL");
	if (!reason)
		reason = text + strlen(text) - PV_MIN(strlen(text), (size_t)LONGEST_QUOTE);
	reason += strspn(reason, " \n");
	const char *stack = strstr(reason, "=== Start rr backtrace");
	size_t length = stack ? (size_t)(stack - reason) : strlen(reason);
	length = PV_MIN(length, (size_t)LONGEST_QUOTE);
	while (length && strchr(" \n", reason[length - 1]))
		length--;
	if (length)
		pv_text_printf(message, "\n%.*s", (int)length, reason);
}

static struct pv_error *cannot_run(const struct pv_child *child, int cause)
{
	return pv_error(PV_ERR_SYSTEM, "Cannot run %s: %s. %s", child->words.list.items[0],
			strerror(cause), child->advice);
}

static bool end_words(struct pv_words *words)
{
	return !words->failed && pv_vec_push(&words->list, NULL);
}

static void execute(const struct pv_child *child)
{
	execvp(child->words.list.items[0], (char *const *)child->words.list.items);
}

struct pv_error *pv_child_become(struct pv_child *child)
{
	struct pv_error *error;
	if (end_words(&child->words)) {
		execute(child);
		error = cannot_run(child, errno);
	} else {
		error = pv_error_no_memory();
	}
	pv_vec_deinit(&child->words.list);
	return error;
}

/* On SIGTERM, rr ends the program and still closes its trace. */
static void start(const struct pv_child *child, pid_t parent, int capture, int complaints)
{
	prctl(PR_SET_PDEATHSIG, child->is_recorder ? SIGTERM : SIGKILL);
	if (getppid() != parent)
		_exit(1);
	if (capture >= 0) {
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(capture, STDOUT_FILENO);
		dup2(capture, STDERR_FILENO);
	}
	execute(child);
	int cause = errno;
	pv_write_all(complaints, &cause, sizeof(cause));
	_exit(1);
}

/* Or `pid` itself, if it has none. */
static pid_t first_child(pid_t pid)
{
	char path[64], list[32] = "";
	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		pv_read_at(fd, list, sizeof(list) - 1, 0);
		close(fd);
	}
	pid_t found = (pid_t)strtol(list, NULL, 10);
	return found > 0 ? found : pid;
}

/* What a terminal sends has already reached the whole process group. */
static int wait_for(const struct pv_child *child, pid_t pid, const sigset_t *awaited)
{
	int status = 0;
	while (waitpid(pid, &status, WNOHANG) == 0) {
		siginfo_t sent;
		if (sigwaitinfo(awaited, &sent) > 0 && sent.si_signo != SIGCHLD &&
		    sent.si_code != SI_KERNEL)
			kill(child->is_recorder ? first_child(pid) : pid, sent.si_signo);
	}
	return status;
}

static struct pv_error *supervise(const struct pv_child *child, int capture, int complaints,
				  int *wait_status)
{
	sigset_t awaited, old;
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGCHLD);
	for (size_t i = 0; i < PV_COUNT(passed_on); i++)
		sigaddset(&awaited, passed_on[i]);
	sigprocmask(SIG_BLOCK, &awaited, &old);
	/* While SIGCHLD is ignored, a child leaves no status. */
	void (*on_child)(int) = signal(SIGCHLD, SIG_DFL);
	pid_t parent = getpid(), pid = fork();
	if (pid == 0) {
		sigprocmask(SIG_SETMASK, &old, NULL);
		start(child, parent, capture, complaints);
	}
	int cause = pid < 0 ? errno : 0;
	if (pid > 0) {
		*wait_status = wait_for(child, pid, &awaited);
		pv_read_at(complaints, &cause, sizeof(cause), 0);
	}
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, &old, NULL);
	return cause ? cannot_run(child, cause) : NULL;
}

struct pv_error *pv_child_run(struct pv_child *child, int *wait_status)
{
	int capture = child->output ? memfd_create("output", MFD_CLOEXEC) : -1;
	int complaints = memfd_create("errno", MFD_CLOEXEC);
	struct pv_error *error;
	*wait_status = 0;
	if (complaints < 0 || (child->output && capture < 0))
		error = pv_error_errno("Cannot make a file in memory");
	else if (!end_words(&child->words))
		error = pv_error_no_memory();
	else
		error = supervise(child, capture, complaints, wait_status);
	if (capture >= 0) {
		pv_append_file(child->output, capture);
		close(capture);
	}
	if (complaints >= 0)
		close(complaints);
	pv_vec_deinit(&child->words.list);
	return error;
}
