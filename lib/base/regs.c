#include "base/regs.h"

#include <string.h>
#include <strings.h>

#define REG(name)                                                                                  \
	{                                                                                          \
#name, offsetof(struct user_regs_struct, name)                                     \
	}

static const struct {
	const char *name;
	size_t offset;
} table[PV_REG_COUNT] = {
	REG(rax), REG(rdx), REG(rcx), REG(rbx),	   REG(rsi),	 REG(rdi),     REG(rbp),
	REG(rsp), REG(r8),  REG(r9),  REG(r10),	   REG(r11),	 REG(r12),     REG(r13),
	REG(r14), REG(r15), REG(rip), REG(eflags), REG(fs_base), REG(gs_base),
};

const char *pv_reg_name(enum pv_reg reg)
{
	return table[reg].name;
}

bool pv_reg_parse(const char *name, enum pv_reg *reg)
{
	for (*reg = 0; *reg < PV_REG_COUNT; (*reg)++)
		if (!strcasecmp(name, table[*reg].name))
			return true;
	return false;
}

void pv_regs_from_kernel(struct pv_regs *regs, const struct user_regs_struct *kernel)
{
	for (int i = 0; i < PV_REG_COUNT; i++)
		memcpy(&regs->r[i], (const char *)kernel + table[i].offset, sizeof(regs->r[i]));
}

void pv_regs_to_kernel(const struct pv_regs *regs, struct user_regs_struct *kernel)
{
	for (int i = 0; i < PV_REG_COUNT; i++)
		memcpy((char *)kernel + table[i].offset, &regs->r[i], sizeof(regs->r[i]));
}
