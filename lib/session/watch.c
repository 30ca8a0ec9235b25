/* A process over time: copying it, what the kernel has counted of it, and waiting between two
 * looks. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "session/internal.h"
#include "target/process.h"

#define SECOND_NS INT64_C(1000000000)
#define LONGEST_NAP_NS 50000000
/* With pauses that double up to the longest nap, these tries span about ten seconds. */
#define CAPTURE_TRIES 200
#define STEADYING_TRIES 8 /* of those, for a moment at which the roots are exact */

/* Fields of /proc/N/stat, counting from 1. */
enum {
	STATE_FIELD = 3,
	MINOR_FAULTS_FIELD = 10,
	MAJOR_FAULTS_FIELD = 12,
	USER_FIELD = 14,
	SYSTEM_FIELD = 15,
	THREADS_FIELD = 20,
	START_FIELD = 22
};

/* False if the process has ended. A first thread that ends before the others is a zombie too. */
static bool read_status(int pid, int64_t fields[START_FIELD + 1])
{
	char text[1024] = {0};
	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	int fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	text[pv_read_at(fd, text, sizeof(text) - 1, 0)] = 0;
	close(fd);
	char *at = strrchr(text, ')');
	if (!at || strlen(at) < 3)
		return false;
	bool is_zombie = at[2] == 'Z' || at[2] == 'X';
	at += 3;
	for (int field = STATE_FIELD + 1; field <= START_FIELD; field++)
		fields[field] = strtoll(at, &at, 10);
	return !is_zombie || fields[THREADS_FIELD] > 1;
}

bool pv_session_is_process(const struct pv_session *session)
{
	return session->origin == PV_ORIGIN_PROCESS;
}

/* A debugger's thread may also be a core's or another machine's, with an unrelated number. */
static int traced_process(const struct pv_session *session)
{
	char text[1024] = {0};
	struct pv_thread thread;
	if (session->origin != PV_ORIGIN_HOST || session->host.timeline ||
	    !pv_succeeded(pv_target_thread(session->host.target, &thread)))
		return 0;
	snprintf(text, sizeof(text), "/proc/%" PRId64 "/status", thread.id);
	int fd = open(text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	text[pv_read_at(fd, text, sizeof(text) - 1, 0)] = 0;
	close(fd);
	const char *tracer = strstr(text, "\nTracerPid:");
	return tracer && strtol(strchr(tracer, ':') + 1, NULL, 10) == getpid() ? (int)thread.id : 0;
}

struct pv_kernel_counts pv_process_counts(const struct pv_session *session)
{
	int64_t fields[START_FIELD + 1], tick_ns = SECOND_NS / sysconf(_SC_CLK_TCK);
	int pid = pv_session_is_process(session) ? session->pid : traced_process(session);
	struct timespec now;
	if (!pid || !read_status(pid, fields) || clock_gettime(CLOCK_BOOTTIME, &now))
		return PV_NO_KERNEL_COUNTS;
	int64_t age_ns = now.tv_sec * SECOND_NS + now.tv_nsec - fields[START_FIELD] * tick_ns;
	struct pv_times times = {fields[USER_FIELD] * tick_ns, fields[SYSTEM_FIELD] * tick_ns,
				 (fields[USER_FIELD] + fields[SYSTEM_FIELD]) * tick_ns,
				 PV_MAX(age_ns, -1)};
	return (struct pv_kernel_counts){times, fields[MINOR_FAULTS_FIELD],
					 fields[MAJOR_FAULTS_FIELD]};
}

static struct pv_error *gone(void)
{
	return pv_error(PV_ERR_NO_TARGET, "The process has ended.");
}

static bool is_collecting(struct pv_session *session)
{
	struct pv_runtime *runtime;
	enum pv_phase phase;
	return pv_succeeded(pv_session_runtime(session, &runtime)) &&
	       pv_succeeded(runtime->ops->phase(runtime, &phase)) && phase == PV_PHASE_COLLECTING;
}

static bool is_unsteady(struct pv_session *session)
{
	struct pv_runtime *runtime;
	return pv_succeeded(pv_session_runtime(session, &runtime)) && runtime->ops->is_unsteady &&
	       runtime->ops->is_unsteady(runtime);
}

/* Its symbols are read while it runs. One that is caught in mid-collection may run on, too. */
struct pv_error *pv_session_capture(struct pv_session *session)
{
	struct pv_target *target = session->host.target;
	struct pv_runtime *runtime;
	useconds_t pause = 1000;
	pv_error_free(pv_session_runtime(session, &runtime));
	for (int tries = 1, unsteady = 0;; tries++) {
		PV_TRY(pv_process_stop(target));
		if (tries == CAPTURE_TRIES ||
		    (!is_collecting(session) &&
		     (!is_unsteady(session) || ++unsteady == STEADYING_TRIES)))
			return pv_process_copy(target, session->progress);
		pv_process_resume(target);
		PV_TRY(pv_progress_tick(session->progress, "Waiting for a collection to end", 0,
					0));
		usleep(pause);
		pause = PV_MIN(pause * 2, LONGEST_NAP_NS / 1000);
	}
}

/* Its number may have been given to another process, which must not be stopped. */
static struct pv_error *wait_for(const struct pv_session *session, int64_t start, uint64_t ns,
				 const char *activity)
{
	for (uint64_t end = pv_now_ns() + ns;;) {
		int64_t fields[START_FIELD + 1];
		if (!read_status(session->pid, fields) || fields[START_FIELD] != start)
			return gone();
		PV_TRY(pv_progress_tick(session->progress, activity, 0, 0));
		uint64_t now = pv_now_ns();
		if (now >= end)
			return NULL;
		nanosleep(&(struct timespec){.tv_nsec = (long)PV_MIN(end - now, LONGEST_NAP_NS)},
			  NULL);
	}
}

struct pv_error *pv_session_let_run(struct pv_session *session, uint64_t ns, const char *activity)
{
	int64_t fields[START_FIELD + 1];
	if (!read_status(session->pid, fields))
		return gone();
	PV_TRY(wait_for(session, fields[START_FIELD], ns, activity));
	session->answering = false;
	struct pv_error *error = pv_session_capture(session);
	pv_session_begin_answer(session);
	return error;
}

bool pv_session_has_ended(const struct pv_session *session, const struct pv_error *error)
{
	struct pv_runtime *runtime = session->runtime;
	int64_t fields[START_FIELD + 1];
	enum pv_phase phase;
	if (error->code == PV_ERR_NO_TARGET || !read_status(session->pid, fields))
		return true;
	return runtime && pv_succeeded(runtime->ops->phase(runtime, &phase)) &&
	       phase == PV_PHASE_FINISHED;
}
