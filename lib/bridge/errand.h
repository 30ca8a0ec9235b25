/*
 * What the `provenance` program has GDB do once it has a target. An errand is one string of fields
 * in hexadecimal, which Python passes on unread, so no user's text is ever parsed by GDB.
 */
#ifndef PV_BRIDGE_ERRAND_H
#define PV_BRIDGE_ERRAND_H

#include "session/hosted.h"

/* These two are for an rr trace, at its start. A NULL `moment` stays there. */
void pv_errand_go(struct pv_text *errand, struct pv_run_ending ending, const char *moment);
/* `argv` is the query's command line, from its name on. */
void pv_errand_seek_and_ask(struct pv_text *errand, struct pv_run_ending ending, int argc,
			    const char *const *argv);
/* For our own replay, which is already at the moment that `notes` describes. */
void pv_errand_ask(struct pv_text *errand, const struct pv_answer_notes *notes, int argc,
		   const char *const *argv);

#endif
