/* Whether the built-in recorder and GDB work here. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "doctor.h"
#include "gdb.h"
#include "replay/play/replay.h"

#define ONLY_DESCENDANTS 1
#define ONLY_ADMINISTRATORS 2

static int ptrace_scope(void)
{
	char digit = '0';
	int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		pv_read_at(fd, &digit, 1, 0);
		close(fd);
	}
	return digit - '0';
}

/* Gives an errno, or 0. */
static int try_tracing(void)
{
	pid_t child = fork();
	if (child == 0)
		for (;;)
			pause();
	if (child < 0)
		return errno;
	int cause = ptrace(PTRACE_SEIZE, child, NULL, NULL) ? errno : 0;
	kill(child, SIGKILL);
	waitpid(child, NULL, __WALL);
	return cause;
}

static bool check_ptrace(json_t *checks)
{
	int cause = try_tracing(), scope = ptrace_scope();
	struct pv_finding finding = {.name = "ptrace"};
	if (cause) {
		finding.health = PV_HEALTH_FAILED;
		finding.cause = "ptrace-forbidden";
		finding.fix = scope >= ONLY_ADMINISTRATORS
				      ? "Run `sudo sysctl kernel.yama.ptrace_scope=1`. If it is 3, "
					"that takes a reboot."
				      : "In a container, add --cap-add=SYS_PTRACE --security-opt "
					"seccomp=unconfined. Do not run under strace -f or another "
					"debugger.";
		pv_doctor_note(checks, finding,
			       "ptrace is forbidden (%s), so nothing can be recorded or replayed. "
			       "Core files can still be read.",
			       strerror(cause));
	} else if (scope == ONLY_DESCENDANTS && geteuid()) {
		finding = (struct pv_finding){
			"ptrace", PV_HEALTH_LIMITED, "ptrace-children-only",
			"For pid:N, use sudo, or run `sudo sysctl kernel.yama.ptrace_scope=0`."};
		pv_doctor_note(checks, finding,
			       "Only children may be traced. That is enough to record, but not for "
			       "pid:N.");
	} else {
		pv_doctor_note(checks, finding, "Processes may be traced.");
	}
	return !cause;
}

/* A program soon reads its argument count, which is where the stack pointer starts. */
static struct pv_error *try_replay(const char *directory, bool *watches)
{
	struct pv_timeline *timeline;
	struct pv_thread thread;
	struct pv_stop stop = {.reason = PV_STOP_EDGE};
	PV_TRY(pv_replay_open(directory, NULL, &timeline));
	struct pv_error *error = pv_target_thread(timeline->target, &thread);
	if (!error) {
		struct pv_probe probe = {
			.kind = PV_PROBE_ACCESS, .address = thread.regs.r[PV_RSP], .size = 8};
		const struct pv_run run = {.probes = &probe, .probe_count = 1};
		*watches = pv_succeeded(timeline->ops->run(timeline, &run, &stop)) &&
			   stop.reason == PV_STOP_PROBE;
		error = pv_replay_seek_event(timeline, UINT64_MAX);
	}
	timeline->ops->destroy(timeline);
	return error;
}

static struct pv_error *try_record(const char *directory)
{
	struct pv_text output = {0};
	struct pv_child child = {.output = &output, .advice = ""};
	int status;
	pv_words_add(&child.words, "/proc/self/exe", "record", "-o", directory, "true");
	struct pv_error *error = pv_child_run(&child, &status);
	if (!error && (status || output.length))
		error = pv_error(PV_ERR_SYSTEM, "%s",
				 output.length ? output.data : "`record` died.");
	pv_text_deinit(&output);
	return error;
}

static void check_recorder(json_t *checks)
{
	char *directory = pv_scratch_create();
	bool watches = false;
	struct pv_error *error = directory ? try_record(directory)
					   : pv_error_errno("Cannot make a directory in $TMPDIR");
	if (!error)
		error = try_replay(directory, &watches);
	pv_scratch_remove(directory);
	if (error) {
		pv_doctor_note(checks,
			       (struct pv_finding){"recorder", PV_HEALTH_FAILED,
						   pv_error_code_name(error->code), NULL},
			       "A trial with `true` failed. %s", error->message);
		pv_error_free(error);
		return;
	}
	pv_doctor_note(checks, (struct pv_finding){.name = "recorder"},
		       "A trial run was recorded and replayed.");
	if (watches)
		pv_doctor_note(checks, (struct pv_finding){.name = "watchpoints"},
			       "Hardware watchpoints work.");
	else
		pv_doctor_note(
			checks,
			(struct pv_finding){"watchpoints", PV_HEALTH_FAILED, "no-watchpoints",
					    "Copy the recording to a machine with debug registers. "
					    "Emulators and sandboxes such as gVisor lack them."},
			"Hardware watchpoints do not fire, and `trace` and `sites` need them.");
}

bool pv_doctor_builtin(json_t *checks)
{
	bool may_trace = check_ptrace(checks);
	if (may_trace)
		check_recorder(checks);
	return may_trace;
}

void pv_doctor_gdb(json_t *checks)
{
	static const char loaded[] = "loaded into GDB ";
	struct pv_text output = {0}, said = {0};
	struct pv_child gdb = {.output = &output};
	int status;
	struct pv_error *error = pv_gdb_alone(&gdb);
	if (!error) {
		pv_words_add(&gdb.words, "-nx", "-batch", "-ex",
			     ("python __import__('sys').modules['provenance_gdb']; print('loaded', "
			      "'into GDB', gdb.VERSION)"));
		error = pv_child_run(&gdb, &status);
	}
	const char *version = output.data ? strstr(output.data, loaded) : NULL;
	pv_quote_failure(&said, &output);
	if (version)
		pv_doctor_note(checks, (struct pv_finding){.name = "gdb"}, "The extension %.*s.",
			       (int)strcspn(version, "\n"), version);
	else
		pv_doctor_note(
			checks,
			(struct pv_finding){"gdb", PV_HEALTH_LIMITED, "no-gdb",
					    "Install GDB 12 or later with Python (on Debian `gdb`, "
					    "not `gdb-minimal`), or name it in $GDB."},
			"The extension does not load, so only the command line works. %s",
			error	    ? error->message
			: said.data ? said.data + 1
				    : "");
	pv_error_free(error);
	pv_text_deinit(&output);
	pv_text_deinit(&said);
}
