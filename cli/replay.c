/* `provenance replay`: becomes GDB, whose extension then starts `provenance serve`. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "commands.h"
#include "replay/format/reader.h"
#include "terminal.h"

#define USAGE "Usage: provenance replay DIR [--at MOMENT] [-- GDB-ARGS]"

/* If the extension did not load, GDB has said why, and should not stay open with no target. */
static const char connect_command[] = "python __import__('provenance_gdb').replay.connect() "
				      "if 'provenance_gdb' in __import__('sys').modules "
				      "else gdb.execute('quit 1')";

struct arguments {
	const char *directory, *moment;
	char **for_gdb; /* ends with NULL */
	bool help;
};

static struct pv_error *parse(char **argv, struct arguments *arguments)
{
	for (argv++; *argv && strcmp(*argv, "--") != 0; argv++) {
		if (!strcmp(*argv, "--help") || !strcmp(*argv, "-h"))
			arguments->help = true;
		else if (!strncmp(*argv, "--at=", 5))
			arguments->moment = *argv + 5;
		else if (!strcmp(*argv, "--at") && argv[1] && strcmp(argv[1], "--") != 0)
			arguments->moment = *++argv;
		else if (!strcmp(*argv, "--at"))
			return pv_error(PV_ERR_USAGE, "--at needs a MOMENT.\n" USAGE);
		else if (**argv == '-' || arguments->directory)
			return pv_error(
				PV_ERR_USAGE,
				"`replay` does not take %s. Arguments for GDB go after --.\n" USAGE,
				*argv);
		else
			arguments->directory = *argv;
	}
	arguments->for_gdb = *argv ? argv + 1 : argv;
	if (!arguments->directory && !arguments->help)
		return pv_error(PV_ERR_USAGE, "Name a recording's directory.\n" USAGE);
	return NULL;
}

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

/* gdbext/provenance_gdb/replay.py reads these. */
static struct pv_error *name_server(const char *program, const struct arguments *arguments)
{
	char directory[PATH_MAX];
	if (!realpath(arguments->directory, directory))
		return pv_error_errno("Cannot open %s", arguments->directory);
	if (setenv("PROVENANCE_PROGRAM", program, 1) ||
	    setenv("PROVENANCE_RECORDING", directory, 1) ||
	    (arguments->moment ? setenv("PROVENANCE_MOMENT", arguments->moment, 1)
			       : unsetenv("PROVENANCE_MOMENT")))
		return pv_error_no_memory();
	return NULL;
}

static struct pv_error *become_gdb(const char *extension, char **users)
{
	const char *gdb = getenv("GDB");
	const char *ours[] = {
		gdb && *gdb ? gdb : "gdb", "-q", "-x", extension, "-ex", connect_command};
	size_t count = 0;
	while (users[count])
		count++;
	char **argv = calloc(PV_COUNT(ours) + count + 1, sizeof(*argv));
	if (!argv)
		return pv_error_no_memory();
	memcpy(argv, ours, sizeof(ours));
	memcpy(argv + PV_COUNT(ours), users, count * sizeof(*argv));
	execvp(ours[0], argv);
	struct pv_error *error =
		pv_error_errno("Install GDB, or name it in $GDB. Cannot run %s", ours[0]);
	free(argv);
	return error;
}

static struct pv_error *replay(const struct arguments *arguments)
{
	struct pv_recording *recording;
	PV_TRY(pv_recording_open(arguments->directory, &recording));
	pv_recording_close(recording);
	char program[PATH_MAX], extension[PATH_MAX];
	if (!realpath("/proc/self/exe", program))
		return pv_error_errno("Cannot tell where this program is installed");
	PV_TRY(find_extension(program, extension));
	PV_TRY(name_server(program, arguments));
	return become_gdb(extension, arguments->for_gdb);
}

int pv_command_replay(int argc, char **argv)
{
	struct arguments arguments = {0};
	struct pv_error *error = parse(argv, &arguments);
	if (!error && arguments.help) {
		puts(USAGE
		     "\nOpens GDB on a recording, with the extension loaded, at MOMENT or at the "
		     "first instruction.\nGDB-ARGS run once it is there. $GDB names another gdb.");
		return 0;
	}
	if (!error)
		error = replay(&arguments);
	return pv_terminal_fail(error, false);
}

/* Finds the moment first, so that a bad target or moment fails as it does for any other query. */
static struct pv_error *name_moment(const struct pv_request *request, char **moment)
{
	struct pv_session *session;
	struct pv_timeline *timeline;
	struct pv_answer_notes notes = {0};
	PV_TRY(pv_session_open(pv_request_target(request), NULL, pv_terminal_progress(), &session));
	struct pv_error *error = pv_session_timeline(session, &timeline);
	if (!error)
		error = pv_session_seek(session, pv_request_option(request, "at"));
	if (!error) {
		pv_session_begin_answer(session);
		pv_session_end_answer(session, false, &notes);
		*moment = strdup(notes.moment.name);
		error = *moment ? NULL : pv_error_no_memory();
	}
	pv_text_deinit(&notes.warnings);
	pv_session_destroy(session);
	return error;
}

/* gdbext/provenance_gdb/commands.py reads this, a word to a line. */
static struct pv_error *name_query(const struct pv_request *request)
{
	const struct pv_query *query = pv_request_query(request);
	struct pv_text words = {0};
	pv_text_printf(&words, "%s%s", query->name,
		       pv_request_option(request, "json") ? "\n--json" : "");
	for (const struct pv_option *option = query->options; option->name; option++)
		if (pv_request_option(request, option->name))
			pv_text_printf(&words, "\n--%s=%s", option->name,
				       pv_request_option(request, option->name));
	pv_text_printf(&words, "\n--\n%s", pv_request_operand(request));
	bool named = !words.failed && !setenv("PROVENANCE_QUERY", words.data, 1);
	pv_text_deinit(&words);
	return named ? NULL : pv_error_no_memory();
}

int pv_command_ask_gdb(const struct pv_request *request)
{
	char *for_gdb[] = {"-nx", "-batch-silent", "-ex",
			   "python __import__('provenance_gdb').commands.answer_and_quit()", NULL};
	char *moment = NULL;
	struct pv_error *error = name_moment(request, &moment);
	if (!error)
		error = name_query(request);
	if (!error)
		error = replay(
			&(struct arguments){pv_request_target(request), moment, for_gdb, false});
	free(moment);
	return pv_terminal_fail(error, pv_request_option(request, "json"));
}
