/* Tells what kind of thing a TARGET names, and opens it. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "replay/play/replay.h"
#include "session/internal.h"
#include "target/core.h"
#include "target/mappings.h"
#include "target/process.h"

#define TARGETS "A target is a recording's directory, a core file or pid:N."

static bool has_file(const char *directory, const char *name)
{
	char *path = pv_format("%s/%s", directory, name);
	bool found = path && !access(path, F_OK);
	free(path);
	return found;
}

bool pv_is_rr_trace(const char *directory)
{
	return has_file(directory, "latest-trace") ||
	       (has_file(directory, "mmaps") && has_file(directory, "tasks"));
}

/* A launcher such as cabal has a heap of its own, which could be taken for its child's. */
static void warn_of_child(struct pv_session *session, const struct pv_recording_info *info)
{
	const struct pv_child_run *child = NULL;
	for (size_t i = 0; i < info->child_count; i++)
		if (info->children[i].language)
			child = &info->children[i];
	char *advice = child ? pv_child_advice(child) : NULL;
	if (advice)
		pv_text_printf(&session->target_warnings, "%s\n", advice);
	free(advice);
}

static struct pv_error *open_recording(struct pv_session *session, const char *directory)
{
	if (pv_is_rr_trace(directory))
		return pv_error(PV_ERR_UNSUPPORTED,
				"%s is an rr trace, and this needs the built-in replayer. Record "
				"the program "
				"with `provenance record`, without `--engine rr`.",
				directory);
	session->directory = strdup(directory);
	if (!session->directory)
		return pv_error_no_memory();
	struct pv_timeline *timeline;
	PV_TRY(pv_replay_open(directory, session->progress, &timeline));
	session->host = (struct pv_host){.target = timeline->target, .timeline = timeline};
	const struct pv_recording_info *info = pv_replay_info(timeline);
	if (info->ending == PV_ENDING_CUT_SHORT)
		pv_text_printf(&session->target_warnings,
			       "The recording stops before the program did.%s%s\n",
			       info->why_cut_short ? " " : "",
			       info->why_cut_short ? info->why_cut_short : "");
	warn_of_child(session, info);
	PV_TRY(timeline->ops->mark(timeline, &session->start));
	session->start_epoch = timeline->target->epoch;
	return NULL;
}

static struct pv_error *open_file(struct pv_session *session, const char *path, const char *exe)
{
	Elf64_Ehdr header = {0};
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return pv_error_errno("Cannot read %s", path);
	(void)pv_read_whole(fd, 0, &header, sizeof(header));
	close(fd);
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return pv_error(PV_ERR_BAD_FILE, "%s is not a core file. " TARGETS, path);
	if (header.e_type != ET_CORE)
		return pv_error(
			PV_ERR_NO_TARGET,
			"%s is a program, not a run of one. Record it with `provenance record "
			"-o DIR -- %s ARGS`, and give DIR as the target.",
			path, path);
	return pv_core_open(path, exe, &session->target_warnings, &session->host.target);
}

static struct pv_error *attach(struct pv_session *session, const char *number)
{
	uint64_t pid = pv_parse_ordinal(number);
	if (!pid || pid > INT_MAX)
		return pv_error(PV_ERR_USAGE, "pid:%s names no process. Write it as in pid:1234.",
				number);
	session->pid = (int)pid;
	PV_TRY(pv_process_open((pid_t)pid, &session->host.target));
	return pv_session_capture(session);
}

static struct pv_error *open_target(struct pv_session *session, const char *name, const char *exe)
{
	struct stat status;
	if (!strncmp(name, "pid:", 4)) {
		session->origin = PV_ORIGIN_PROCESS;
	} else if (stat(name, &status)) {
		return pv_error(PV_ERR_NO_TARGET, "Cannot open %s: %s. " TARGETS, name,
				strerror(errno));
	} else if (S_ISDIR(status.st_mode)) {
		session->origin = PV_ORIGIN_RECORDING;
	} else if (S_ISREG(status.st_mode)) {
		session->origin = PV_ORIGIN_CORE;
		return open_file(session, name, exe);
	} else {
		return pv_error(PV_ERR_BAD_FILE, "%s is not a regular file. " TARGETS, name);
	}
	if (exe)
		return pv_error(PV_ERR_USAGE,
				"--exe is for a core file. Leave it out: %s has its own program.",
				name);
	return pv_session_has_moments(session) ? open_recording(session, name)
					       : attach(session, name + 4);
}

struct pv_error *pv_session_open(const char *name, const char *exe, struct pv_progress *progress,
				 struct pv_session **session)
{
	PV_TRY(pv_session_host(&(struct pv_host){0}, progress, session));
	struct pv_error *error = open_target(*session, name, exe);
	if (error) {
		pv_session_destroy(*session);
		*session = NULL;
	}
	return error;
}

struct pv_error *pv_session_reopen(struct pv_session *session, struct pv_session **other)
{
	struct pv_timeline *timeline;
	PV_TRY(pv_session_timeline(session, &timeline));
	if (session->origin == PV_ORIGIN_HOST && session->start)
		return pv_session_share_run(session, other);
	if (!session->directory)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"Here GDB has no named moments. Take it to the other moment and ask "
			"again, or ask on the command line.");
	PV_TRY(pv_session_open(session->directory, NULL, session->progress, other));
	pv_session_assume_layout(*other, session->assumed_layout);
	return NULL;
}
