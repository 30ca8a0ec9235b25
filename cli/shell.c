/* `provenance shell`: many queries on one target, from a terminal or from a script on stdin. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "editor.h"
#include "explorer.h"
#include "query/numbering.h"
#include "terminal.h"
#include "words.h"

#define PROMPT "(provenance) "
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *const own_commands[] = {"at", "help", "quit", NULL};

struct shell {
	struct pv_explorer explorer;
	bool finished;
};

static void write_help(struct pv_text *out)
{
	pv_text_printf(out, "Queries:\n");
	pv_query_list(PV_FRONT_SHELL, out);
	pv_text_printf(
		out,
		"\nCommands:\n"
		"  at [MOMENT]   go to stop, peak, gc:N, break:PLACE[:N], exit or end\n"
		"  help [QUERY]  describe a query\n"
		"  quit          leave, as Ctrl-D does\n"
		"\nAn OBJECT is an address, a register, TYPE@N, or a number from the margin of "
		"an\nearlier answer, as in `trace %%3`. Tab completes, and Ctrl-C cancels a "
		"query.\n");
}

static bool is_own(const char *name)
{
	for (const char *const *command = own_commands; *command; command++)
		if (!strcmp(*command, name))
			return true;
	return false;
}

/* Advice in an answer is written for the command line, and may be pasted. */
static void skip_program_name(int *argc, const char *const **argv)
{
	if (*argc && !strcmp(**argv, "provenance")) {
		--*argc;
		++*argv;
	}
}

static void ask(struct shell *shell, int argc, const char *const *argv, struct pv_reply *reply)
{
	if (pv_query_find(argv[0]))
		pv_explorer_ask(&shell->explorer, argc, argv, reply);
	else
		pv_reply_failure(reply, pv_query_unknown(argv[0], own_commands),
				 pv_arguments_want_json(argc, argv));
	pv_label_results(reply, "%");
}

static void obey(struct shell *shell, int argc, const char *const *argv, struct pv_reply *reply)
{
	skip_program_name(&argc, &argv);
	if (!argc)
		return;
	const char *name = argv[0], *argument = argc > 1 ? argv[1] : NULL;
	if (is_own(name) && argc > 2)
		pv_reply_failure(reply,
				 pv_error(PV_ERR_USAGE, "\"%s\" is one word too many.", argv[2]),
				 false);
	else if (!strcmp(name, "quit") || !strcmp(name, "exit"))
		shell->finished = true;
	else if (!strcmp(name, "at"))
		pv_explorer_go(&shell->explorer, argument, reply);
	else if (strcmp(name, "help") != 0)
		ask(shell, argc, argv, reply);
	else if (argument && !is_own(argument))
		ask(shell, 2, (const char *[]){argument, "--help"}, reply);
	else
		write_help(&reply->out);
}

/* `number` is the line's in a script, or else 0. Gives the exit status. */
static int run_line(struct shell *shell, char *line, size_t number)
{
	pv_words words = {0};
	struct pv_reply reply = {0};
	pv_terminal_progress();
	struct pv_error *error = pv_split_words(line, &words);
	if (error)
		pv_reply_failure(&reply, error, false);
	else
		obey(shell, (int)words.count, words.items, &reply);
	pv_vec_deinit(&words);
	if (number && reply.status)
		pv_text_printf(&reply.err, "  (in line %zu of the script)\n", number);
	return pv_terminal_reply(&reply);
}

static void complete(void *context, int argc, const char *const *argv,
		     struct pv_completion *completion)
{
	struct shell *shell = context;
	skip_program_name(&argc, &argv);
	bool after_help = argc == 1 && !strcmp(argv[0], "help");
	for (const char *const *command = own_commands; !argc && *command; command++)
		pv_completion_offer(completion, *command);
	if (argc == 1 && !strcmp(argv[0], "at"))
		pv_complete_moment(completion);
	pv_complete(PV_FRONT_SHELL, after_help ? 0 : argc, argv, completion);
	if (completion->need != PV_NEEDS_TYPES && completion->need != PV_NEEDS_OBJECTS)
		return;
	struct pv_reply census = {0};
	pv_terminal_progress();
	pv_terminal_hide_progress();
	pv_explorer_list_types(&shell->explorer, &census);
	pv_complete_types(completion, census.out.data);
	pv_reply_deinit(&census);
}

static int converse(struct shell *shell)
{
	puts("`help` lists the queries, and `census` is a good start. Ctrl-D leaves.");
	pv_editor_start((struct pv_completer){complete, shell});
	for (char *line; !shell->finished && (line = pv_editor_read(PROMPT)); free(line))
		run_line(shell, line, 0);
	return 0;
}

static const char *flaw_in(const char *line, size_t length)
{
	const char *end = line + strcspn(line, "\r");
	if (strlen(line) < length)
		return "a NUL byte. Save it as UTF-8";
	return end[strspn(end, "\r\n")]
		       ? "a carriage return inside it. End its lines with LF or CRLF"
		       : NULL;
}

/* Goes on past a line that fails, and gives the status of the first that did. */
static int run_script(struct shell *shell)
{
	char *line = NULL;
	size_t size = 0, number = 0;
	int status = 0;
	while (!shell->finished && !ferror(stdout) && !pv_terminal_interrupted()) {
		signal(SIGINT, SIG_DFL);
		ssize_t length = getline(&line, &size, stdin);
		if (length < 0)
			break;
		number++;
		const char *flaw = flaw_in(line, length);
		if (flaw) {
			fprintf(stderr, "Line %zu of the script has %s.\n", number, flaw);
			status = 2;
			break;
		}
		size_t mark = strlen(BYTE_ORDER_MARK);
		int outcome = run_line(
			shell, strncmp(line, BYTE_ORDER_MARK, mark) ? line : line + mark, number);
		status = status ? status : outcome;
	}
	free(line);
	return status;
}

/* Leaves the target NULL if help was asked for. */
static struct pv_error *parse(int argc, char **argv, struct pv_explorer *explorer, const char **at)
{
	static const struct option known[] = {{"at", required_argument, NULL, 'a'},
					      {"exe", required_argument, NULL, 'e'},
					      {"help", no_argument, NULL, 'h'},
					      {0}};
	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (option == 'h')
			return NULL;
		if (option != 'a' && option != 'e')
			return pv_error(PV_ERR_USAGE, "`%s` %s. See `provenance shell --help`.",
					argv[optind - 1],
					option == ':' ? "needs a value"
						      : "is not an option of shell");
		*(option == 'a' ? at : &explorer->exe) = optarg;
	}
	if (optind + 1 != argc)
		return pv_error(PV_ERR_USAGE,
				"`shell` needs one target: a recording's directory, a "
				"core file or pid:N.");
	explorer->target = argv[optind];
	return NULL;
}

int pv_command_shell(int argc, char **argv)
{
	struct shell shell = {.explorer.progress = pv_terminal_progress()};
	struct pv_reply reply = {0};
	const char *at = NULL;
	struct pv_error *error = parse(argc, argv, &shell.explorer, &at);
	if (!error && !shell.explorer.target)
		return pv_command_help("shell");
	if (!error)
		error = pv_explorer_open(&shell.explorer);
	if (error)
		pv_reply_failure(&reply, error, false);
	else if (at)
		pv_explorer_go(&shell.explorer, at, &reply);
	int status = pv_terminal_reply(&reply);
	if (!status)
		status = isatty(STDIN_FILENO) ? converse(&shell) : run_script(&shell);
	pv_explorer_deinit(&shell.explorer);
	return status;
}
