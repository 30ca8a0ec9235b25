/* A process over time: what the kernel has counted of it, and letting it run between two looks. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "session/internal.h"

#define SECOND_NS INT64_C(1000000000)
#define LONGEST_NAP_NS 50000000

/* Fields of /proc/N/stat, counting from 1. */
enum {
	STATE_FIELD = 3,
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

struct pv_times pv_process_times(const struct pv_session *session)
{
	int64_t fields[START_FIELD + 1], tick_ns = SECOND_NS / sysconf(_SC_CLK_TCK);
	struct timespec now;
	if (!read_status(session->pid, fields) || clock_gettime(CLOCK_BOOTTIME, &now))
		return PV_NO_TIMES;
	int64_t age_ns = now.tv_sec * SECOND_NS + now.tv_nsec - fields[START_FIELD] * tick_ns;
	return (struct pv_times){fields[USER_FIELD] * tick_ns, fields[SYSTEM_FIELD] * tick_ns,
				 (fields[USER_FIELD] + fields[SYSTEM_FIELD]) * tick_ns,
				 PV_MAX(age_ns, -1)};
}

static struct pv_error *gone(void)
{
	return pv_error(PV_ERR_NO_TARGET, "The process has ended.");
}

static struct pv_error *no_memory(struct pv_target *target, pv_addr address, void *buffer,
				  size_t size)
{
	return gone();
}

static struct pv_error *no_threads(struct pv_target *target, const struct pv_thread **threads,
				   size_t *count)
{
	return gone();
}

static struct pv_error *no_images(struct pv_target *target, const struct pv_image **images,
				  size_t *count)
{
	return gone();
}

static void let_go(struct pv_session *session)
{
	static const struct pv_target_ops ops = {
		.read = no_memory, .threads = no_threads, .images = no_images};
	static struct pv_target nothing = {.ops = &ops};
	pv_forget_program(session);
	pv_target_destroy(session->host.target);
	session->host.target = &nothing;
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
	struct pv_session *again;
	char name[32];
	if (!read_status(session->pid, fields))
		return gone();
	let_go(session);
	PV_TRY(wait_for(session, fields[START_FIELD], ns, activity));
	snprintf(name, sizeof(name), "pid:%d", session->pid);
	PV_TRY(pv_session_open(name, NULL, session->progress, &again));
	struct pv_target *nothing = session->host.target;
	session->host.target = again->host.target;
	session->symbols = again->symbols;
	session->symbols_epoch = again->symbols_epoch;
	session->runtime = again->runtime;
	again->host.target = nothing;
	again->symbols = NULL;
	again->runtime = NULL;
	pv_session_destroy(again);
	pv_session_begin_answer(session);
	return NULL;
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
