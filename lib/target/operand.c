#include "target/operand.h"

static bool register_value(const struct pv_regs *regs, ZydisRegister name, uint64_t *value)
{
	enum pv_reg reg;
	*value = 0;
	if (name == ZYDIS_REGISTER_NONE)
		return true;
	if (!pv_reg_parse(ZydisRegisterGetString(name), &reg))
		return false;
	*value = regs->r[reg];
	return true;
}

pv_addr pv_operand_address(const ZydisDecodedInstruction *instruction,
			   const ZydisDecodedOperand *operand, const struct pv_regs *regs)
{
	uint64_t base;
	uint64_t index;
	if (!register_value(regs, operand->mem.base, &base) ||
	    !register_value(regs, operand->mem.index, &index))
		return 0;
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		base += instruction->length;
	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		base += regs->r[PV_FS_BASE];
	return base + index * operand->mem.scale + operand->mem.disp.value;
}
