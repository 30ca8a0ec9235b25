/* `provenance run`: records a program, and then gives the summary of its heap. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"
#include "terminal.h"

static int summarise(const struct pv_recorded *recorded)
{
	const char *words[8] = {"summary"};
	struct pv_request *request;
	struct pv_reply reply = {0};
	int count = 1;
	if (recorded->json)
		words[count++] = "--json";
	if (recorded->mine) {
		words[count++] = "--mine";
		words[count++] = recorded->mine;
	}
	words[count++] = "--";
	words[count++] = recorded->directory;
	struct pv_error *error = pv_request_parse(PV_FRONT_COMMAND_LINE, count, words, &request);
	if (error)
		return pv_terminal_fail(error, recorded->json);
	pv_request_run(request, pv_terminal_progress(), &reply);
	pv_request_destroy(request);
	if (!reply.status && !recorded->json) {
		pv_text_printf(&reply.out, "To look further: provenance shell ");
		pv_text_shell_word(&reply.out, recorded->directory);
		pv_text_printf(&reply.out, "\n");
	}
	return pv_terminal_reply(&reply);
}

int pv_command_run(int argc, char **argv)
{
	struct pv_recorded recorded;
	/* The recorder gives up its standard output. */
	int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	struct pv_error *error = pv_record_command_line(argc, argv, &recorded);
	if (out >= 0) {
		dup2(out, STDOUT_FILENO);
		close(out);
	}
	if (error)
		return pv_terminal_fail(error, recorded.json);
	if (!recorded.directory)
		return pv_command_help("run");
	if (WIFSIGNALED(recorded.wait_status))
		fprintf(stderr, "provenance: The program died of signal %d.\n",
			WTERMSIG(recorded.wait_status));
	else if (recorded.wait_status)
		fprintf(stderr, "provenance: The program exited with status %d.\n",
			WEXITSTATUS(recorded.wait_status));
	int status = summarise(&recorded);
	free(recorded.directory);
	return status;
}
