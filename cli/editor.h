/* Reads the shell's lines from a terminal with readline: editing, history and completion. */
#ifndef PV_CLI_EDITOR_H
#define PV_CLI_EDITOR_H

#include "query/complete.h"

struct pv_completer {
	/* `argv` is the words before the one being typed. */
	void (*complete)(void *context, int argc, const char *const *argv,
			 struct pv_completion *completion);
	void *context;
};

void pv_editor_start(struct pv_completer completer);
/* A line, to be freed, or NULL at the end of input. Ctrl-C drops the line, and gives "". */
char *pv_editor_read(const char *prompt);

#endif
