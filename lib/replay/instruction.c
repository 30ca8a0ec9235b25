#include "replay/instruction.h"

#include <Zydis/Zydis.h>

static bool is_special(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_POPF:
	case ZYDIS_MNEMONIC_POPFQ:
		return true;
	default:
		return decoded->meta.category == ZYDIS_CATEGORY_SYSCALL ||
		       decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
		       decoded->meta.category == ZYDIS_CATEGORY_SYSTEM;
	}
}

bool pv_instruction_decode(const uint8_t *code, size_t size, struct pv_instruction *instruction)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &decoded, operands)))
		return false;
	bool is_x87 = decoded.meta.isa_ext == ZYDIS_ISA_EXT_X87;
	*instruction = (struct pv_instruction){
		.length = decoded.length,
		.changes_more_than_registers = is_x87,
		.is_pause = decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE && decoded.length == 2,
		.is_branch = decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE &&
			     decoded.meta.category != ZYDIS_CATEGORY_CALL,
		.is_repeated = decoded.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE |
						     ZYDIS_ATTRIB_HAS_REPNE),
		.is_special = is_special(&decoded)};
	/* A call pushes its own address, and the x87 unit remembers one. */
	instruction->is_movable = decoded.length >= PV_JUMP_LENGTH && !instruction->is_special &&
				  !instruction->is_repeated && !is_x87 &&
				  decoded.meta.category != ZYDIS_CATEGORY_CALL;
	for (unsigned i = 0; i < decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			instruction->changes_more_than_registers |=
				(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
			if (operand->mem.base == ZYDIS_REGISTER_RIP)
				instruction->relative_at = decoded.raw.disp.offset;
			instruction->is_movable &= operand->mem.base != ZYDIS_REGISTER_EIP;
		} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			   operand->imm.is_relative) {
			instruction->relative_at = decoded.raw.imm[0].offset;
			instruction->is_movable &= decoded.raw.imm[0].size == 32;
		}
	}
	return true;
}
