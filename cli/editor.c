#include "editor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* These need stdio.h first. */
#include <readline/history.h>
#include <readline/readline.h>

#include "words.h"

#define HISTORY_LINES 1000

/* readline's callbacks take no context. */
static struct {
	struct pv_completer completer;
	struct pv_completion completion;
	char *history_file;
	char *line;
	bool has_line;
} editor;
static volatile sig_atomic_t interrupted;

static char *next_match(const char *text, int state)
{
	static size_t next;
	next = state ? next + 1 : 0;
	return next < editor.completion.words.count ? strdup(editor.completion.words.items[next])
						    : NULL;
}

static char **complete(const char *text, int start, int end)
{
	char *before = strndup(rl_line_buffer, (size_t)start);
	pv_words words = {0};
	editor.completion = (struct pv_completion){.prefix = text};
	if (before && pv_succeeded(pv_split_words(before, &words)))
		editor.completer.complete(editor.completer.context, (int)words.count, words.items,
					  &editor.completion);
	rl_attempted_completion_over = editor.completion.need != PV_NEEDS_FILES;
	char **matches = rl_completion_matches(text, next_match);
	if (matches && !matches[1] && strchr("@:", matches[0][strlen(matches[0]) - 1]))
		rl_completion_suppress_append = 1;
	pv_completion_deinit(&editor.completion);
	pv_vec_deinit(&words);
	free(before);
	return matches;
}

/* Makes the file and its folders, for the user alone. NULL if there is no home. */
static char *make_history_file(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	char *path = NULL;
	if (state && *state == '/')
		path = pv_format("%s/provenance/history", state);
	else if (home && *home)
		path = pv_format("%s/.local/state/provenance/history", home);
	for (char *slash = path; slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, S_IRWXU);
	}
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
	if (fd >= 0)
		close(fd);
	return path;
}

void pv_editor_start(struct pv_completer completer)
{
	editor.completer = completer;
	rl_readline_name = "provenance";
	rl_attempted_completion_function = complete;
	rl_completer_word_break_characters = " \t";
	rl_catch_signals = 0;
	using_history();
	editor.history_file = make_history_file();
	if (editor.history_file) {
		history_truncate_file(editor.history_file, HISTORY_LINES);
		read_history(editor.history_file);
	}
}

/* Each line is saved at once, so that several shells can share the file. */
static void remember(const char *line)
{
	const HIST_ENTRY *last = history_get(history_base + history_length - 1);
	if (!line[strspn(line, " \t")] || (last && !strcmp(last->line, line)))
		return;
	add_history(line);
	if (editor.history_file)
		append_history(1, editor.history_file);
}

static void take_line(char *line)
{
	editor.line = line;
	editor.has_line = true;
	rl_callback_handler_remove();
}

static void on_interrupt(int number)
{
	interrupted = 1;
}

/* False on Ctrl-C. SIGINT is blocked from the check until the wait, so that none slips between. */
static bool wait_for_key(void)
{
	sigset_t blocked, usual;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGINT);
	sigprocmask(SIG_BLOCK, &blocked, &usual);
	struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
	while (!interrupted && ppoll(&input, 1, NULL, &usual) < 0 && errno == EINTR)
		rl_check_signals();
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return !interrupted;
}

char *pv_editor_read(const char *prompt)
{
	const struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
	interrupted = 0;
	editor.has_line = false;
	sigaction(SIGINT, &action, NULL);
	rl_callback_handler_install(prompt, take_line);
	while (!editor.has_line && wait_for_key()) {
		rl_callback_read_char();
		/* Completing a type runs a query, which has a handler of its own. */
		sigaction(SIGINT, &action, NULL);
	}
	if (!editor.has_line) {
		rl_free_line_state();
		rl_callback_sigcleanup();
		take_line(strdup(""));
		fputs("^C\n", stdout);
	} else if (editor.line) {
		remember(editor.line);
	} else {
		fputs("\n", stdout);
	}
	return editor.line;
}
