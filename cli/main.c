/* The `provenance` program: chooses the command or the query, and runs it. */
#include <string.h>

#include "commands.h"
#include "terminal.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *usage, *summary; /* NULL for one that only other commands run */
} commands[] = {
	{"record", pv_command_record, "[-o DIR] [--engine builtin|rr] -- PROGRAM ARGS",
	 "run a program, and save a recording of it"},
	{"replay", pv_command_replay, "DIR [--at MOMENT] [-- GDB-ARGS]",
	 "open GDB on a recording, with the extension loaded"},
	{"serve", pv_command_serve, NULL, NULL},
	{0},
};

static void write_help(struct pv_text *out)
{
	pv_text_printf(out, "Who allocated a garbage-collected object, and why is it still alive?\n"
			    "Usage: provenance COMMAND [ARGS]\n"
			    "       provenance QUERY TARGET [ARGS] [--at MOMENT] [--json]\n"
			    "\nCommands:\n");
	for (const struct command *command = commands; command->name; command++)
		if (command->summary)
			pv_text_printf(out, "  %s %s\n      %s\n", command->name, command->usage,
				       command->summary);
	pv_text_printf(out, "\nQueries:\n");
	pv_query_list(PV_FRONT_COMMAND_LINE, out);
	pv_text_printf(
		out, "\nTARGET  a recording's directory, a core file (with --exe FILE if the "
		     "program has\n"
		     "        moved), or pid:N\n"
		     "OBJECT  an address, a register ('$rdi'), or TYPE@N, the Nth live instance\n"
		     "MOMENT  stop, peak, gc:N, break:NAME[:N], break:FILE:LINE[:N], exit or end;\n"
		     "        by default stop if the run was cut short, and otherwise peak\n"
		     "\n`provenance help NAME` describes one of them, and --version gives the "
		     "version.\n");
}

static int run_query(int argc, const char *const *argv)
{
	struct pv_request *request;
	struct pv_reply reply = {0};
	struct pv_error *error = pv_request_parse(PV_FRONT_COMMAND_LINE, argc, argv, &request);
	if (error)
		return pv_terminal_fail(error, pv_arguments_want_json(argc, argv));
	if (pv_query_needs_gdb(request)) {
		int status = pv_command_ask_gdb(request, argc, argv);
		pv_request_destroy(request);
		return status;
	}
	pv_request_run(request, pv_terminal_progress(), &reply);
	pv_request_destroy(request);
	return pv_terminal_reply(&reply);
}

static int dispatch(int argc, char **argv)
{
	const char *const *words = (const char *const *)argv;
	const char *names[PV_COUNT(commands)] = {0};
	for (size_t i = 0; commands[i].name; i++) {
		if (!strcmp(commands[i].name, argv[0]))
			return commands[i].run(argc, argv);
		names[i] = commands[i].name;
	}
	if (pv_query_find(argv[0]))
		return run_query(argc, words);
	return pv_terminal_fail(pv_query_unknown(argv[0], names),
				pv_arguments_want_json(argc, words));
}

/* Options may come before the query's name too: this brings the name to the front. */
static void raise_name(int argc, char **argv)
{
	int at = 0;
	while (at < argc && argv[at][0] == '-')
		at += !strcmp(argv[at], "--at") || !strcmp(argv[at], "--exe") ? 2 : 1;
	if (at >= argc)
		return;
	char *name = argv[at];
	memmove(argv + 1, argv, (size_t)at * sizeof(*argv));
	argv[0] = name;
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

int main(int argc, char **argv)
{
	struct pv_reply reply = {0};
	if (argc < 2) {
		write_help(&reply.err);
		reply.status = 2;
	} else if (!strcmp(argv[1], "--version")) {
		pv_text_printf(&reply.out, "provenance " PACKAGE_VERSION "\n");
	} else if (!asks_for_help(argv[1])) {
		raise_name(argc - 1, argv + 1);
		return dispatch(argc - 1, argv + 1);
	} else if (argc > 2 && !asks_for_help(argv[2])) {
		return dispatch(2, (char *[]){argv[2], "--help", NULL});
	} else {
		write_help(&reply.out);
	}
	return pv_terminal_reply(&reply);
}
