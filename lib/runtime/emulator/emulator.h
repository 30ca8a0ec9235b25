/*
 * Works out what one of the program's functions would do, by interpreting its machine code over the
 * stopped target. Stores go to a copy, which is dropped afterwards, and a system call is a failure.
 * So this is as safe on a core or a live process as any other read.
 *
 * It knows the integer instructions and the SSE2 ones that C compilers use to move data.
 */
#ifndef PV_RUNTIME_EMULATOR_EMULATOR_H
#define PV_RUNTIME_EMULATOR_EMULATOR_H

#include "runtime/memory.h"

/* Addresses that no program has. The function's stack ends at the first. */
#define PV_EMULATOR_STACK_TOP ((pv_addr)0xffff900000000000)
#define PV_EMULATOR_CALLBACK (PV_EMULATOR_STACK_TOP + 16)

#define PV_MOST_POKES 2

struct pv_emulator;

struct pv_errand {
	pv_addr function;
	uint64_t args[3];
	pv_addr fs_base;
	/* Words that the function is to see otherwise than they are; an address of 0 is none. */
	struct {
		pv_addr address;
		uint64_t value;
	} pokes[PV_MOST_POKES];
	/*
	 * Stands for a function at PV_EMULATOR_CALLBACK that returns 0. False makes the errand
	 * fail. It may not start another.
	 */
	bool (*callback)(void *context, const uint64_t args[2]);
	void *context;
};

/* NULL if memory ran out. Both must outlast it. */
struct pv_emulator *pv_emulator_create(struct pv_memory *memory, struct pv_symbols *symbols);
void pv_emulator_destroy(struct pv_emulator *emulator);
/* Has to follow each clearing of the memory. */
void pv_emulator_forget(struct pv_emulator *emulator);

/* False if it faulted, ran for too long, or came to an instruction that cannot be followed. */
bool pv_emulate(struct pv_emulator *emulator, const struct pv_errand *errand, uint64_t *result);
/*
 * Where the word was from which this value has lately been loaded, or 0. `passed` says whether the
 * word at `landmark` has been loaded since.
 */
pv_addr pv_emulator_source(const struct pv_emulator *emulator, uint64_t value, pv_addr landmark,
			   bool *passed);

#endif
