/* `provenance replay`: opens GDB, whose target is `provenance serve` or else rr. */
#include <stdio.h>
#include <string.h>

#include "bridge/errand.h"
#include "commands.h"
#include "gdb.h"
#include "replay/format/reader.h"
#include "terminal.h"

#define USAGE "Usage: provenance replay DIR [--at MOMENT] [-- GDB-ARGS]"

struct arguments {
	const char *directory, *moment;
	const char *const *for_gdb; /* ends with NULL */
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
	arguments->for_gdb = (const char *const *)(*argv ? argv + 1 : argv);
	if (!arguments->directory && !arguments->help)
		return pv_error(PV_ERR_USAGE, "Name a recording's directory.\n" USAGE);
	return NULL;
}

static struct pv_error *replay_recording(const struct arguments *arguments)
{
	struct pv_recording *recording;
	struct pv_child gdb = {0};
	PV_TRY(pv_recording_open(arguments->directory, &recording));
	pv_recording_close(recording);
	PV_TRY(pv_gdb_on_recording(arguments->directory, arguments->moment, &gdb));
	pv_words_extend(&gdb.words, arguments->for_gdb);
	return pv_child_become(&gdb);
}

static struct pv_error *replay_rr_trace(const struct arguments *arguments, struct pv_reply *reply)
{
	struct pv_rr_trace trace;
	struct pv_child gdb = {0};
	struct pv_text errand = {0};
	PV_TRY(pv_rr_open(arguments->directory, &trace));
	PV_TRY(pv_gdb_on_rr_trace(&trace, &gdb));
	pv_errand_go(&errand, trace.ending, arguments->moment);
	return pv_gdb_run_errand(&gdb, &errand, arguments->for_gdb, reply);
}

int pv_command_replay(int argc, char **argv)
{
	struct arguments arguments = {0};
	struct pv_reply reply = {0};
	struct pv_error *error = parse(argv, &arguments);
	if (!error && arguments.help)
		return pv_command_help("replay");
	if (!error)
		error = pv_is_rr_trace(arguments.directory) ? replay_rr_trace(&arguments, &reply)
							    : replay_recording(&arguments);
	return error ? pv_terminal_fail(error, false) : pv_terminal_reply(&reply);
}
