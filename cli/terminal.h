/* What the commands share of the terminal: progress, Ctrl-C, and printing a reply. */
#ifndef PV_CLI_TERMINAL_H
#define PV_CLI_TERMINAL_H

#include "query/query.h"

/*
 * Shows slow work on stderr, if that is a terminal. From this call on, the first Ctrl-C cancels the
 * work and a second ends the program.
 */
struct pv_progress *pv_terminal_progress(void);
/* Until the next `pv_terminal_progress`, for work done while a line is being edited. */
void pv_terminal_hide_progress(void);
/* Whether Ctrl-C has come since `pv_terminal_progress`. */
bool pv_terminal_interrupted(void);
/* Prints and frees the reply, and gives the exit status. */
int pv_terminal_reply(struct pv_reply *reply);
/* The same for a failure, which it frees. */
int pv_terminal_fail(struct pv_error *error, bool json);

#endif
