/* A thread's general registers, numbered as x86-64 DWARF numbers them, with eflags after rip. */
#ifndef PV_BASE_REGS_H
#define PV_BASE_REGS_H

#include <sys/user.h>

#include "base/base.h"

enum pv_reg {
	PV_RAX,
	PV_RDX,
	PV_RCX,
	PV_RBX,
	PV_RSI,
	PV_RDI,
	PV_RBP,
	PV_RSP,
	PV_R8,
	PV_R9,
	PV_R10,
	PV_R11,
	PV_R12,
	PV_R13,
	PV_R14,
	PV_R15,
	PV_RIP,
	PV_EFLAGS,
	PV_FS_BASE,
	PV_GS_BASE,
	PV_REG_COUNT
};

struct pv_regs {
	uint64_t r[PV_REG_COUNT];
};

/* As GDB spells it, without the "$". */
const char *pv_reg_name(enum pv_reg reg);
bool pv_reg_parse(const char *name, enum pv_reg *reg);

void pv_regs_from_kernel(struct pv_regs *regs, const struct user_regs_struct *kernel);
/* Leaves the segment selectors and orig_rax as they are. */
void pv_regs_to_kernel(const struct pv_regs *regs, struct user_regs_struct *kernel);

#endif
