#include "gdb.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KILLED_BY 128

/* If the extension did not load, GDB has said why, and should not stay open with no target. */
#define CALL(function)                                                                             \
	("python __import__('provenance_gdb')." function                                           \
	 " if 'provenance_gdb' in __import__('sys').modules else gdb.execute('quit 1')")

/* Command lines borrow these. */
static char program_path[PATH_MAX], extension_path[PATH_MAX], exec_event[24];

static struct pv_error *find_extension(const char *program, char extension[PATH_MAX])
{
	int folder_length = (int)(strrchr(program, '/') - program);
	static const char *const beside[] = {"gdbext", "../share/provenance"};
	for (size_t i = 0; i < PV_COUNT(beside); i++) {
		snprintf(extension, PATH_MAX, "%.*s/%s/provenance.gdb", folder_length, program,
			 beside[i]);
		if (access(extension, R_OK) == 0)
			return NULL;
	}
	snprintf(extension, PATH_MAX, "%s/provenance.gdb", PV_DATA_DIRECTORY);
	if (access(extension, R_OK) == 0)
		return NULL;
	return pv_error(PV_ERR_SYSTEM, "The GDB extension is not at %s. Run `make install` again.",
			extension);
}

static struct pv_error *find_ourselves(void)
{
	if (!realpath("/proc/self/exe", program_path))
		return pv_error_errno("Cannot tell where this program is installed");
	return find_extension(program_path, extension_path);
}

static const char *gdb_name(void)
{
	const char *gdb = getenv("GDB");
	return gdb && *gdb ? gdb : "gdb";
}

struct pv_error *pv_gdb_alone(struct pv_child *gdb)
{
	PV_TRY(find_ourselves());
	gdb->advice = "Install GDB, or name it in $GDB.";
	pv_words_add(&gdb->words, gdb_name(), "-q", "-x", extension_path);
	return NULL;
}

/* gdbext/provenance_gdb/replay.py reads the variables. */
struct pv_error *pv_gdb_on_recording(const char *directory, const char *moment,
				     struct pv_child *gdb)
{
	char absolute[PATH_MAX];
	PV_TRY(find_ourselves());
	if (!realpath(directory, absolute))
		return pv_error_errno("Cannot open %s", directory);
	if (setenv("PROVENANCE_PROGRAM", program_path, 1) ||
	    setenv("PROVENANCE_RECORDING", absolute, 1) ||
	    (moment ? setenv("PROVENANCE_MOMENT", moment, 1) : unsetenv("PROVENANCE_MOMENT")))
		return pv_error_no_memory();
	PV_TRY(pv_gdb_alone(gdb));
	pv_words_add(&gdb->words, "-ex", CALL("replay.connect()"));
	return NULL;
}

struct pv_error *pv_gdb_on_rr_trace(const struct pv_rr_trace *trace, struct pv_child *gdb)
{
	uint64_t event;
	PV_TRY(find_ourselves());
	PV_TRY(pv_rr_last_exec(trace, &event));
	if (setenv("PROVENANCE_RR_TRACE", trace->directory, 1))
		return pv_error_no_memory();
	PV_TRY(pv_rr_command("replay", gdb));
	/* GDB cannot follow a replay through an exec, so start after the last, as we do ourselves.
	 */
	snprintf(exec_event, sizeof(exec_event), "%" PRIu64, event);
	if (event)
		pv_words_add(&gdb->words, "-g", exec_event);
	pv_words_add(&gdb->words, "--no-redirect-output", "-d", gdb_name(), trace->directory, "--",
		     "-q", "-x", extension_path, "-ex", CALL("rr.prepare()"));
	/* rr connects after all of GDB's commands, or before one that is a prefix of "continue". */
	pv_words_add(&gdb->words, "-ex", "");
	return NULL;
}

static bool name_descriptor(const char *variable, int fd)
{
	char number[16];
	snprintf(number, sizeof(number), "%d", fd);
	return fd >= 0 && setenv(variable, number, 1) == 0;
}

/* gdbext/provenance_gdb/errand.py writes the status, stdout and stderr, each ended by a NUL. */
static bool read_reply(int fd, struct pv_reply *reply)
{
	struct pv_text text = {0};
	const char *parts[3];
	size_t count = 0;
	pv_append_file(&text, fd);
	for (size_t at = 0; at < text.length && count < PV_COUNT(parts); count++) {
		parts[count] = text.data + at;
		at += strlen(parts[count]) + 1;
	}
	bool whole = !text.failed && count == PV_COUNT(parts) && !text.data[text.length - 1];
	if (whole) {
		reply->status = (int)strtol(parts[0], NULL, 10);
		pv_text_append(&reply->out, parts[1], strlen(parts[1]));
		pv_text_append(&reply->err, parts[2], strlen(parts[2]));
	}
	pv_text_deinit(&text);
	return whole;
}

static struct pv_error *no_reply(bool is_rr, const struct pv_text *output)
{
	struct pv_text said = {0};
	pv_quote_failure(&said, output);
	struct pv_error *error = pv_error(
		PV_ERR_DEBUGGER, "%s%s\n%s",
		is_rr ? "rr could not replay the trace under GDB." : "GDB gave no answer.",
		said.data ? said.data : "",
		is_rr ? PV_RR_DOCTOR " If another rr made the trace, name that one in $RR, "
				     "with its flags."
		      : "Try `provenance replay DIR`, which shows all that GDB says.");
	pv_text_deinit(&said);
	return error;
}

/* rr's reason for dying is in what it printed, and GDB knows only that the connection closed. */
static void add_rr_failure(struct pv_reply *reply, const struct pv_text *output)
{
	if (!reply->status || !output->data || !strstr(output->data, "[FATAL"))
		return;
	pv_text_printf(&reply->err, "rr failed:");
	pv_quote_failure(&reply->err, output);
	pv_text_printf(&reply->err, "\n");
}

static struct pv_error *run(struct pv_child *gdb, int replies, const char *const *users,
			    struct pv_reply *reply)
{
	struct pv_text output = {0};
	bool is_rr = getenv("PROVENANCE_RR_TRACE");
	int status;
	if (users) {
		pv_words_add(&gdb->words, "-ex", CALL("errand.run(True)"));
		pv_words_extend(&gdb->words, users);
	} else {
		pv_words_add(&gdb->words, "-nx", "-batch-silent", "-ex", CALL("errand.run(False)"));
		gdb->output = &output;
	}
	struct pv_error *error = pv_child_run(gdb, &status);
	gdb->output = NULL;
	if (!error && !read_reply(replies, reply))
		error = no_reply(is_rr, &output);
	if (!error && users && !reply->status)
		reply->status =
			WIFEXITED(status) ? WEXITSTATUS(status) : KILLED_BY + WTERMSIG(status);
	if (!error)
		add_rr_failure(reply, &output);
	pv_text_deinit(&output);
	return error;
}

struct pv_error *pv_gdb_run_errand(struct pv_child *gdb, struct pv_text *errand,
				   const char *const *users, struct pv_reply *reply)
{
	/* GDB inherits both, so that its own output can be thrown away. */
	int replies = memfd_create("reply", 0);
	int progress = isatty(STDERR_FILENO) ? dup(STDERR_FILENO) : -1;
	struct pv_error *error;
	if (!name_descriptor("PROVENANCE_PROGRESS_FD", progress))
		unsetenv("PROVENANCE_PROGRESS_FD");
	if (!errand->failed && name_descriptor("PROVENANCE_REPLY_FD", replies) &&
	    !setenv("PROVENANCE_ERRAND", errand->data, 1))
		error = run(gdb, replies, users, reply);
	else
		error = pv_error_errno("Cannot prepare to run GDB");
	if (replies >= 0)
		close(replies);
	if (progress >= 0)
		close(progress);
	pv_vec_deinit(&gdb->words.list);
	pv_text_deinit(errand);
	return error;
}
