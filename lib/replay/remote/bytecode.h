/*
 * GDB's agent expressions, in which it sends a breakpoint's condition. Evaluating them here saves
 * a stop, and going backward a single step, for each hit that does not count.
 */
#ifndef PV_REPLAY_REMOTE_BYTECODE_H
#define PV_REPLAY_REMOTE_BYTECODE_H

#include "base/base.h"

struct pv_bytecode_machine {
	/* By the protocol's numbering. */
	bool (*read_register)(void *context, unsigned number, uint64_t *value);
	bool (*read_memory)(void *context, pv_addr address, void *buffer, size_t size);
	void *context;
};

/* False if the code is malformed, faults, runs too long, or does more than compute an integer. */
bool pv_bytecode_evaluate(const uint8_t *code, size_t size,
			  const struct pv_bytecode_machine *machine, uint64_t *result);

#endif
