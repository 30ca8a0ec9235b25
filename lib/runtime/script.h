/*
 * Places in a program that an interpreter loads as it runs. They have no machine code of their own,
 * but the interpreter reads a word of bytecode to come to each.
 */
#ifndef PV_RUNTIME_SCRIPT_H
#define PV_RUNTIME_SCRIPT_H

#include "runtime/runtime.h"

/* A function, or with a line, a suffix of a file's path. */
struct pv_script_place {
	const char *name;
	unsigned line;
};

struct pv_script_ops {
	/* Whether the place can only be one of the program's, by the way that it is written. */
	bool (*claims)(struct pv_runtime *runtime, const struct pv_script_place *place);
	/* Appends code probes for where the interpreter is about to run what it has loaded. */
	void (*loaders)(struct pv_runtime *runtime, struct pv_probe_list *probes);
	/* At one of those: appends the words for the place in the new code. */
	struct pv_error *(*find)(struct pv_runtime *runtime, const struct pv_thread *thread,
				 const struct pv_script_place *place, pv_addr_vec *words);
	/* Just after a read of one: whether that was to run it. The code may have been freed. */
	bool (*is_reached)(struct pv_runtime *runtime, const struct pv_thread *thread,
			   const struct pv_script_place *place, pv_addr word);
};

#endif
