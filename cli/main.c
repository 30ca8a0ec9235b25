/* The `provenance` program: chooses the command or the query, and runs it. */
#include <signal.h>
#include <string.h>

#include "commands.h"
#include "terminal.h"

#define MOST_COMMANDS 16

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
	const char *names[MOST_COMMANDS + 1] = {0};
	for (size_t i = 0; i < MOST_COMMANDS && pv_commands[i].name; i++) {
		if (!strcmp(pv_commands[i].name, argv[0]))
			return pv_commands[i].run(argc, argv);
		names[i] = pv_commands[i].summary ? pv_commands[i].name : NULL;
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

/* Every command takes --assume-layout, and hands it on to GDB and the replayer by a variable. */
static int take_layout(int argc, char **argv)
{
	static const char option[] = "--assume-layout";
	for (int at = 1; at < argc && strcmp(argv[at], "--") != 0; at++) {
		const char *rest = argv[at] + strlen(option);
		if (strncmp(argv[at], option, strlen(option)) != 0 ||
		    (*rest ? *rest != '=' : at + 1 == argc))
			continue;
		int words = *rest ? 1 : 2;
		setenv(PV_ASSUME_LAYOUT_VARIABLE, *rest ? rest + 1 : argv[at + 1], true);
		memmove(argv + at, argv + at + words,
			(size_t)(argc - at - words + 1) * sizeof(*argv));
		return argc - words;
	}
	return argc;
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

int main(int argc, char **argv)
{
	struct pv_reply reply = {0};
	if (argc > 1 && strcmp(argv[1], "record") != 0 && strcmp(argv[1], "complete-words") != 0)
		argc = take_layout(argc, argv);
	/* Past a limit on file sizes, a write should fail and not kill. A recorded program keeps
	 * its own. */
	if (argc > 1 && pv_query_find(argv[1]))
		signal(SIGXFSZ, SIG_IGN);
	if (argc < 2) {
		pv_write_overview(&reply.err);
		reply.status = 2;
	} else if (!strcmp(argv[1], "--version")) {
		pv_text_printf(&reply.out, "provenance " PACKAGE_VERSION "\n");
	} else if (!asks_for_help(argv[1])) {
		raise_name(argc - 1, argv + 1);
		return dispatch(argc - 1, argv + 1);
	} else if (argc > 2 && !asks_for_help(argv[2])) {
		return dispatch(2, (char *[]){argv[2], "--help", NULL});
	} else {
		pv_write_overview(&reply.out);
	}
	return pv_terminal_reply(&reply);
}
