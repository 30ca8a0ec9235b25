/* Which word of memory a thread is about to write. */
#ifndef PV_TARGET_STORE_H
#define PV_TARGET_STORE_H

#include "target/target.h"

/*
 * Where the next instruction writes a word or more. 0 if it does not, if a mask may hold the store
 * back, or if it goes by the stack pointer, as a spill does.
 */
struct pv_error *pv_next_store(struct pv_target *target, const struct pv_regs *regs,
			       pv_addr *address);

/* Just after a store of a word to `address`: where that instruction starts, or 0. */
struct pv_error *pv_last_store(struct pv_target *target, const struct pv_regs *regs,
			       pv_addr address, pv_addr *pc);

#endif
