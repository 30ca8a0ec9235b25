/*
 * `provenance record --engine rr`. rr insists on making its directory itself, and lets the group
 * in. So it records inside a private one, whose place the trace then takes.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rr.h"

/* If we are killed before the move, a trace by this name still opens. */
#define INNER "latest-trace"
#define OPEN_FOLDERS 16

static bool is_listed(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool is_empty_directory(const char *path)
{
	DIR *folder = opendir(path);
	const struct dirent *entry = NULL;
	while (folder && (entry = readdir(folder)) && !is_listed(entry))
		continue;
	if (folder)
		closedir(folder);
	return folder && !entry;
}

static struct pv_error *claim(const char *path, bool *made)
{
	*made = mkdir(path, 0700) == 0;
	if (!*made && errno != EEXIST)
		return pv_error_errno("Cannot create %s", path);
	if (!*made && !is_empty_directory(path))
		return pv_error(PV_ERR_USAGE,
				"%s already exists, and a recording never overwrites anything. "
				"Remove it, or name another directory.",
				path);
	return chmod(path, 0700) ? pv_error_errno("Cannot make %s private", path) : NULL;
}

static int why_not_runnable(const char *path)
{
	struct stat status;
	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

/* rr would fail too, in a way that is hard to tell from being unable to run at all. */
static struct pv_error *check_program(const char *name)
{
	const char *folders = strchr(name, '/') ? NULL : getenv("PATH");
	int cause = folders ? ENOENT : strchr(name, '/') ? why_not_runnable(name) : 0;
	while (folders && cause) {
		int length = (int)strcspn(folders, ":");
		char *path = pv_format("%.*s%s%s", length, folders, length ? "/" : "", name);
		cause = path && !why_not_runnable(path) ? 0 : cause;
		free(path);
		folders = folders[length] ? folders + length + 1 : NULL;
	}
	if (!cause)
		return NULL;
	return pv_error(PV_ERR_SYSTEM, "Cannot run %s: %s. Check its path and permissions.", name,
			strerror(cause));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	remove(path);
	return 0;
}

static bool ended_as(int wait_status, struct pv_run_ending ending)
{
	if (WIFEXITED(wait_status))
		return ending.how == PV_ENDING_EXIT && ending.status == WEXITSTATUS(wait_status);
	return ending.how == PV_ENDING_SIGNAL && ending.status == WTERMSIG(wait_status);
}

/* rr ends as the program did, so only the trace tells its own failure from the program's. */
static struct pv_error *record(const struct pv_record_options *options, const char *inner,
			       int *wait_status)
{
	struct pv_child child = {.is_recorder = true};
	struct pv_rr_trace trace;
	PV_TRY(pv_rr_command("record", &child));
	pv_words_add(&child.words, "-o", inner, "--");
	pv_words_extend(&child.words, (const char *const *)options->argv);
	PV_TRY(pv_child_run(&child, wait_status));
	if (pv_succeeded(pv_rr_open(inner, &trace)) && ended_as(*wait_status, trace.ending))
		return NULL;
	bool exited = WIFEXITED(*wait_status);
	return pv_error(PV_ERR_SYSTEM,
			"rr could not record %s: it %s %d, after any message above. " PV_RR_DOCTOR
			" Without `--engine rr`, recording needs no performance counters.",
			options->argv[0], exited ? "exited with status" : "died of signal",
			exited ? WEXITSTATUS(*wait_status) : WTERMSIG(*wait_status));
}

/* Until it is packed, a trace only links to the files that the program mapped. */
static void pack(const struct pv_record_options *options, const char *inner)
{
	struct pv_child child = {0};
	struct pv_text output = {0};
	struct pv_error *error = pv_rr_command("pack", &child);
	if (!error) {
		pv_words_add(&child.words, inner);
		error = pv_rr_ask(&child, options->directory, &output);
	}
	if (error) {
		struct pv_text message = {0};
		pv_text_printf(&message, "`rr pack` failed, so the trace replays only while the "
					 "program and its libraries stay as they are.");
		pv_quote_failure(&message, &output);
		options->notice(message.failed ? "`rr pack` failed." : message.data);
		pv_text_deinit(&message);
	}
	pv_error_free(error);
	pv_text_deinit(&output);
}

static struct pv_error *move_up(const char *inner)
{
	struct dirent **entries;
	int folder = open(inner, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int count = folder < 0 ? -1 : scandir(inner, &entries, NULL, NULL);
	bool moved = count >= 0;
	for (int i = 0; i < count; i++) {
		char above[NAME_MAX + sizeof("../")];
		snprintf(above, sizeof(above), "../%s", entries[i]->d_name);
		if (moved && is_listed(entries[i]))
			moved = renameat(folder, entries[i]->d_name, folder, above) == 0;
		free(entries[i]);
	}
	struct pv_error *error = moved && !rmdir(inner)
					 ? NULL
					 : pv_error_errno("Cannot move the trace out of %s", inner);
	if (count >= 0)
		free(entries);
	if (folder >= 0)
		close(folder);
	return error;
}

struct pv_error *pv_record_with_rr(const struct pv_record_options *options,
				   struct pv_record_result *result)
{
	char outer[PATH_MAX], inner[PATH_MAX + sizeof(INNER)];
	bool made;
	*result = (struct pv_record_result){0};
	PV_TRY(check_program(options->argv[0]));
	PV_TRY(claim(options->directory, &made));
	if (!realpath(options->directory, outer))
		return pv_error_errno("Cannot open %s", options->directory);
	snprintf(inner, sizeof(inner), "%s/" INNER, outer);
	struct pv_error *error = record(options, inner, &result->wait_status);
	if (error) {
		nftw(inner, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
		if (made)
			rmdir(outer);
		return error;
	}
	pack(options, inner);
	result->saved = true;
	return move_up(inner);
}
