/* Where an instruction's operand lies in memory. */
#ifndef PV_TARGET_OPERAND_H
#define PV_TARGET_OPERAND_H

#include <Zydis/Zydis.h>

#include "base/regs.h"

/* For a memory operand of the instruction at the pc. 0 if `regs` lacks a register that it uses. */
pv_addr pv_operand_address(const ZydisDecodedInstruction *instruction,
			   const ZydisDecodedOperand *operand, const struct pv_regs *regs);

#endif
