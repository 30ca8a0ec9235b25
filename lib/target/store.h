/* Which word of memory a thread is about to write. */
#ifndef PV_TARGET_STORE_H
#define PV_TARGET_STORE_H

#include "target/target.h"

/*
 * `address` is 0 if the next instruction writes no whole word, or only one that it addresses by the
 * stack pointer, as a spill does.
 */
struct pv_error *pv_next_store(struct pv_target *target, const struct pv_regs *regs,
			       pv_addr *address);

#endif
