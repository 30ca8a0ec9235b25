/*
 * Runs a program under ptrace and saves a recording of it. Only one of its threads runs user code
 * at a time, and they change places only at events, so the events are all that a replay needs.
 */
#ifndef PV_REPLAY_RECORD_RECORD_H
#define PV_REPLAY_RECORD_RECORD_H

#include "base/safe_point.h"
#include "symbols/symbols.h"

struct pv_record_options {
	const char *directory; /* new, or empty */
	char *const *argv;
	bool check_all_memory; /* hash all of it at every event, rather than a sample */
	bool native_cpuid;     /* do as on a CPU that cannot trap cpuid */
	/* Gets what the user should hear while the program runs, such as why recording stopped. */
	void (*notice)(const char *message);
	/* The language of a program whose heap could be examined, or NULL. May be NULL. */
	const char *(*language_of)(const char *path);
	/* Called at each exec. True if it filled in `point`. May be NULL. */
	bool (*find_safe_point)(struct pv_symbols *symbols, struct pv_safe_point *point);
	/*
	 * Called once the program has started, to install `handler` for the next SIGSEGV only. With
	 * that safeguard, recording is much faster in a virtual machine. May be NULL.
	 */
	void (*catch_segv)(void (*handler)(int signal));
};

struct pv_record_result {
	int wait_status; /* the program's */
	bool saved;	 /* false if recording stopped before there was anything to keep */
};

/*
 * Returns when the program has ended. Meanwhile the calling process stands in for it: it passes
 * signals on, stops when the terminal stops the program, and waits for any child. It gives up its
 * stdin and stdout, so that their other ends notice when the program closes them.
 */
struct pv_error *pv_record(const struct pv_record_options *options,
			   struct pv_record_result *result);

#endif
