/*
 * The C interface that gdbext/ binds with ctypes. It is private to the project, and changes in step
 * with gdbext/provenance_gdb/abi.py. Python lends GDB's primitives, and the rest happens here.
 */
#ifndef PV_BRIDGE_BRIDGE_H
#define PV_BRIDGE_BRIDGE_H

#include "base/probe.h"

struct pv_debugger_run {
	bool backward;
	bool interruptible;  /* by Ctrl-C */
	int64_t step_thread; /* 0 to continue */
	uint64_t signals;    /* stop for signal N if bit N-1 is set */
};

struct pv_debugger_stop {
	uint64_t hits; /* bit N is set if the Nth probe added was hit */
	int signal;    /* as Linux numbers it; 0 for none, and for a step or a hit */
	bool interrupted;
	const char *output; /* what GDB would have printed */
};

/*
 * But for `progress`, false is a failure, whose cause the callback has given to `pv_bridge_fail`.
 * A string that a callback hands out lasts until the next callback.
 */
struct pv_debugger {
	bool (*read)(pv_addr address, void *buffer, size_t size);
	/* These two call `pv_bridge_add_thread` (the selected one first) and `pv_bridge_add_image`.
	 */
	bool (*list_threads)(void);
	bool (*list_images)(void);
	bool (*evaluate)(const char *expression, uint64_t *value);
	/* False once the user has pressed Ctrl-C. */
	bool (*progress)(const char *activity, uint64_t done, uint64_t total);
	/* Shows a sentence at once. */
	bool (*notice)(const char *message);
	/* Sends a packet to the remote server. */
	bool (*exchange)(const char *packet, const char **reply);
	/* `subject` is a location or an expression, in C. `condition` may be "". */
	bool (*add_probe)(enum pv_probe_kind kind, const char *subject, const char *condition);
	bool (*clear_probes)(void);
	bool (*resume)(const struct pv_debugger_run *run, struct pv_debugger_stop *stop);
	/* Whether GDB's last stop was for SIGKILL, with which a replay ends. */
	bool (*is_at_end)(bool *at_end);
};

enum pv_debuggee {
	PV_DEBUGGEE_PLAIN,	/* a process, a core, or nothing at all */
	PV_DEBUGGEE_REVERSIBLE, /* a remote server that runs backward, as rr's does */
	PV_DEBUGGEE_OUR_REPLAY	/* and which also answers queries itself */
};

struct pv_numbered;

/* What it points to belongs to the bridge, until it is next asked. */
struct pv_bridge_reply {
	const char *out, *err;
	int status;
	bool moved; /* the program is meant to stay at its new moment */
	const struct pv_numbered *results;
	size_t result_count;
};

/* GDB's view of one program, with one set of files. */
struct pv_bridge;

/* NULL if memory ran out. */
PV_EXPORT struct pv_bridge *pv_bridge_create(const struct pv_debugger *debugger,
					     enum pv_debuggee debuggee);
PV_EXPORT void pv_bridge_destroy(struct pv_bridge *bridge);

/*
 * `argv` starts with the query's name. `changed` is whether GDB has seen the program change.
 * With `margin`, the text shows which variable names each result.
 */
PV_EXPORT void pv_bridge_ask(struct pv_bridge *bridge, int argc, const char *const *argv,
			     bool changed, bool margin, struct pv_bridge_reply *reply);

/*
 * The ways to finish the last word, a line each, written as snprintf does. The first line is
 * "files" or "types" if those would do too; to get the types, give what `census --json` printed.
 */
PV_EXPORT size_t pv_bridge_complete(int argc, const char *const *argv, const char *census,
				    char *buffer, size_t size);

/* Does what the `provenance` program started GDB for. It is described in errand.h. */
PV_EXPORT void pv_bridge_run_errand(struct pv_bridge *bridge, const char *errand,
				    struct pv_bridge_reply *reply);

/* Before each query: the core file that is all of GDB's target, to be read in place; or NULL. */
PV_EXPORT void pv_bridge_set_core(struct pv_bridge *bridge, const char *path);

/* For the callbacks. `code` is an error code's name, as in JSON. */
PV_EXPORT void pv_bridge_fail(struct pv_bridge *bridge, const char *code, const char *message);
PV_EXPORT bool pv_bridge_add_thread(struct pv_bridge *bridge, int64_t id,
				    const uint64_t *registers);
PV_EXPORT bool pv_bridge_add_image(struct pv_bridge *bridge, const char *path, const char *name,
				   pv_addr text, bool is_program);

/* The names of the registers that `pv_bridge_add_thread` takes, and of the queries. Then NULL. */
PV_EXPORT const char *pv_bridge_register_name(size_t index);
PV_EXPORT const char *pv_bridge_query_name(size_t index);
/* Its first line is a summary. Writes as snprintf does. */
PV_EXPORT size_t pv_bridge_query_help(size_t index, char *buffer, size_t size);

#endif
