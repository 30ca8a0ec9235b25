/* The collector's roots, and their names. */
#ifndef PV_RUNTIME_GAMBIT_ROOTS_H
#define PV_RUNTIME_GAMBIT_ROOTS_H

#include "runtime/gambit/gambit.h"

/* A start's `sort`. Its `detail` is the word that holds the pointer, unless it says otherwise. */
enum pv_gambit_sort {
	PV_GAMBIT_GLOBAL = 1,
	PV_GAMBIT_STACK,
	PV_GAMBIT_THREAD, /* the thread that waits */
	PV_GAMBIT_REGISTER,
	PV_GAMBIT_COUNTED_STILL,
	PV_GAMBIT_COUNTED_BLOCK,
	PV_GAMBIT_WILL,
	PV_GAMBIT_TESTATOR,
	PV_GAMBIT_PROCESSOR,
	PV_GAMBIT_VM
};

struct pv_gambit_roots {
	struct pv_gambit *gambit;
	void (*visit)(struct pv_gambit_roots *roots, struct pv_start start);
	bool is_lost; /* some may be missing */
};

/* Those that lie outside the heap and the stack, and so can be listed during a collection. */
void pv_gambit_each_fixed_root(struct pv_gambit_roots *roots);
/* live.c: what the running code holds. */
void pv_gambit_each_running_root(struct pv_gambit_roots *roots);
/* threads.c: the continuation of each thread that waits. */
void pv_gambit_each_thread(struct pv_gambit_roots *roots);
/* "thread NAME"; for 0, that of the one that is running. */
const char *pv_gambit_thread_name(struct pv_gambit *gambit, uint64_t thread);

struct pv_error *pv_gambit_starts(struct pv_runtime *runtime, pv_start_vec *starts,
				  const char **caveat);
const char *pv_gambit_root_kind(struct pv_runtime *runtime, const struct pv_start *start,
				uint64_t *identity);
bool pv_gambit_is_stack_value(struct pv_runtime *runtime, const struct pv_start *start);
void pv_gambit_name_root(struct pv_runtime *runtime, const struct pv_start *start,
			 const struct pv_edge *onward, struct pv_root *root);

#endif
