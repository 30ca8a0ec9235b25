#include "commands.h"

#include <string.h>

#include "terminal.h"

#define OPTIONS(...) ((const struct pv_option[]){__VA_ARGS__, {0}})
#define DIRECTORY                                                                                  \
	{                                                                                          \
		"output", "DIR",                                                                   \
			"a new directory for the recording (default: PROGRAM-N.recording)"         \
	}
#define EXE                                                                                        \
	{                                                                                          \
		"exe", "FILE", "for a core file: the program, if it has moved"                     \
	}
#define JSON                                                                                       \
	{                                                                                          \
		"json", NULL, "answer with one JSON document"                                      \
	}

const struct pv_command pv_commands[] = {
	{"run", pv_command_run,
	 "Runs a program, and says what fills its heap, who allocated it and what retains it",
	 "[-o DIR] [--mine PATTERN] [--json] -- PROGRAM [ARGS]", "-- ./app input.txt",
	 OPTIONS(DIRECTORY, {"mine", "PATTERN", "which code is yours, as for `trace`"}, JSON)},
	{"record", pv_command_record,
	 "Runs a program with its own input, output and exit status, and saves a recording",
	 "[-o DIR] [--engine builtin|rr] -- PROGRAM [ARGS]", "-o app.recording -- ./app input.txt",
	 OPTIONS(DIRECTORY, {"engine", "builtin|rr", "what to record with; $RR names another rr"})},
	{"replay", pv_command_replay,
	 "Opens GDB on a recording or an rr trace, with the extension loaded",
	 "DIR [--at MOMENT] [-- GDB-ARGS]", "app.recording --at peak",
	 OPTIONS({"at", "MOMENT",
		  "where to start (default: the first instruction); GDB-ARGS run there"})},
	{"shell", pv_command_shell,
	 "Asks many queries of one target, with history, completion and numbered results",
	 "TARGET [--at MOMENT] [--exe FILE]", "app.recording",
	 OPTIONS({"at", "MOMENT", "in a recording: the moment to start at"}, EXE)},
	{"doctor", pv_command_doctor,
	 "Says what works on this machine and for a target or a program, and how to fix the rest",
	 "[TARGET] [--exe FILE] [--json]", "./app", OPTIONS(EXE, JSON)},
	{.name = "serve", .run = pv_command_serve},
	{.name = "complete-words", .run = pv_command_complete},
	{.name = "man-page", .run = pv_command_manual},
	{0},
};

void pv_write_overview(struct pv_text *out)
{
	pv_text_printf(out, "Who allocated a garbage-collected object, and why is it still alive?\n"
			    "Usage: provenance COMMAND [ARGS]\n"
			    "       provenance QUERY TARGET [ARGS] [--at MOMENT] [--json]\n"
			    "\nCommands:\n");
	for (const struct pv_command *command = pv_commands; command->summary; command++)
		pv_text_printf(out, "  %s %s\n      %s\n", command->name, command->usage,
			       command->summary);
	pv_text_printf(out, "\nQueries:\n");
	pv_query_list(PV_FRONT_COMMAND_LINE, out);
	pv_text_printf(
		out, "\nTARGET  a recording's directory, an rr trace, a core file, or pid:N\n"
		     "OBJECT  an address, a register ('$rdi'), or TYPE@N, the Nth live instance\n"
		     "MOMENT  stop, peak, gc:N, break:NAME[:N], break:FILE:LINE[:N], exit or end;\n"
		     "        by default stop if the run was cut short, and otherwise peak\n"
		     "\n`provenance help NAME` describes one of them, and --version gives the "
		     "version.\nExample: provenance run -- ./app input.txt\n");
}

void pv_write_command_help(const struct pv_command *command, struct pv_text *out)
{
	pv_text_printf(out, "%s\nUsage: provenance %s %s\n\n", command->summary, command->name,
		       command->usage);
	pv_options_help(command->options, out);
	pv_text_printf(out, "\nExample: provenance %s %s\n", command->name, command->example);
}

int pv_command_help(const char *name)
{
	struct pv_reply reply = {0};
	for (const struct pv_command *command = pv_commands; command->summary; command++)
		if (!strcmp(command->name, name))
			pv_write_command_help(command, &reply.out);
	return pv_terminal_reply(&reply);
}
