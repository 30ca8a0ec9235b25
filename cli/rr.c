#include "rr.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "replay/remote/packet.h"

/* A wrapper execs early, and printing every event of a long trace would take minutes. */
#define EXEC_SEARCH "1-50000"

/* Only record and replay take rr's general flags after their name. Every command does before. */
struct pv_error *pv_rr_command(const char *command, struct pv_child *child)
{
	static wordexp_t split;
	const char *named = getenv("RR");
	child->advice = "Install rr, or name it in $RR.";
	if (!named || !*named || access(named, F_OK) == 0) {
		pv_words_add(&child->words, named && *named ? named : "rr", command);
		return NULL;
	}
	if (!split.we_wordc && (wordexp(named, &split, WRDE_NOCMD) || !split.we_wordc))
		return pv_error(
			PV_ERR_USAGE,
			"$RR should be a program and its flags, quoted as for a shell, such "
			"as `/opt/rr/bin/rr -S`. It is: %s",
			named);
	pv_words_extend(&child->words, (const char *const *)split.we_wordv);
	pv_words_add(&child->words, command);
	return NULL;
}

struct pv_error *pv_rr_ask(struct pv_child *child, const char *directory, struct pv_text *output)
{
	int status;
	child->output = output;
	PV_TRY(pv_child_run(child, &status));
	if (output->failed)
		return pv_error_no_memory();
	if (!status)
		return NULL;
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
		return pv_error(PV_ERR_CANCELLED, "Cancelled.");
	struct pv_text said = {0};
	pv_quote_failure(&said, output);
	struct pv_error *error =
		pv_error(PV_ERR_BAD_FILE,
			 "rr cannot read the trace %s.%s\nIf another rr made it, name that one in "
			 "$RR, with its flags. Otherwise record the program again.",
			 directory, said.data ? said.data : "");
	pv_text_deinit(&said);
	return error;
}

/* The first row is "PID\t--\tEXIT\tCMD". A signal is negative, and "none" is no ending. */
static bool parse_processes(const char *table, struct pv_rr_trace *trace)
{
	static const char heading[] = "PID\tPPID\tEXIT\tCMD\n";
	const char *row = table ? strstr(table, heading) : NULL;
	char *end;
	if (!row)
		return false;
	trace->pid = strtoll(row + strlen(heading), &end, 10);
	row = end;
	if (!pv_scan_literal(&row, "\t--\t"))
		return false;
	int status = (int)strtol(row, &end, 10);
	if (end == row)
		trace->ending = (struct pv_run_ending){PV_ENDING_CUT_SHORT, 0};
	else if (status < 0)
		trace->ending = (struct pv_run_ending){PV_ENDING_SIGNAL, -status};
	else
		trace->ending = (struct pv_run_ending){PV_ENDING_EXIT, status};
	return true;
}

static struct pv_error *locate(const char *directory, char found[PATH_MAX])
{
	char *latest = pv_format("%s/latest-trace", directory);
	bool exists = (latest && realpath(latest, found)) || realpath(directory, found);
	struct pv_error *error = exists ? NULL : pv_error_errno("Cannot open %s", directory);
	free(latest);
	return error;
}

struct pv_error *pv_rr_open(const char *directory, struct pv_rr_trace *trace)
{
	struct pv_child child = {0};
	struct pv_text table = {0};
	PV_TRY(locate(directory, trace->directory));
	PV_TRY(pv_rr_command("ps", &child));
	pv_words_add(&child.words, trace->directory);
	struct pv_error *error = pv_rr_ask(&child, directory, &table);
	if (!error && !parse_processes(table.data, trace))
		error = pv_error(PV_ERR_BAD_FILE,
				 "`rr ps` lists no process in %s. Check that $RR names rr, or "
				 "record the program again.",
				 directory);
	pv_text_deinit(&table);
	return error;
}

/* Each event is a line that starts with its number. What it did to a process follows. */
static uint64_t parse_last_exec(const char *dump, int64_t pid)
{
	uint64_t event = 0, last = 0, execs = 0;
	for (const char *line = dump; line; line = strchr(line + 1, '\n')) {
		const char *text = line + strspn(line, "\n ");
		if (*text >= '0' && *text <= '9')
			event = strtoull(text, NULL, 10);
		else if (pv_scan_literal(&text, "TraceTaskEvent::EXEC tid=") &&
			 strtoll(text, NULL, 10) == pid && execs++)
			last = event;
	}
	return last;
}

struct pv_error *pv_rr_last_exec(const struct pv_rr_trace *trace, uint64_t *event)
{
	struct pv_child child = {0};
	struct pv_text dump = {0};
	PV_TRY(pv_rr_command("dump", &child));
	pv_words_add(&child.words, "--raw", "--task-events", trace->directory, EXEC_SEARCH);
	struct pv_error *error = pv_rr_ask(&child, trace->directory, &dump);
	*event = error ? 0 : parse_last_exec(dump.data, trace->pid);
	pv_text_deinit(&dump);
	return error;
}
