#include "target/store.h"

#include "target/operand.h"

#define WORD_BITS 64

static pv_addr word_written(const ZydisDecodedInstruction *instruction,
			    const ZydisDecodedOperand *operand, const struct pv_regs *regs)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->size < WORD_BITS ||
	    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) ||
	    instruction->avx.mask.mode > ZYDIS_MASK_MODE_DISABLED ||
	    operand->mem.base == ZYDIS_REGISTER_RSP)
		return 0;
	return pv_operand_address(instruction, operand, regs);
}

struct pv_error *pv_next_store(struct pv_target *target, const struct pv_regs *regs,
			       pv_addr *address)
{
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = sizeof(code);
	pv_addr pc = regs->r[PV_RIP];
	if (!pv_succeeded(pv_target_read(target, pc, code, size))) {
		size = PV_MIN(size, PV_PAGE_SIZE - pc % PV_PAGE_SIZE);
		PV_TRY(pv_target_read(target, pc, code, size));
	}
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	*address = 0;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &instruction, operands)))
		for (size_t i = 0; i < instruction.operand_count && !*address; i++)
			*address = word_written(&instruction, &operands[i], regs);
	return NULL;
}

/* The shortest that fits, since the end of the instruction before may look like a prefix. */
struct pv_error *pv_last_store(struct pv_target *target, const struct pv_regs *regs,
			       pv_addr address, pv_addr *pc)
{
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	PV_TRY(pv_target_read(target, regs->r[PV_RIP] - sizeof(code), code, sizeof(code)));
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	*pc = 0;
	for (size_t length = 1; length <= sizeof(code) && !*pc; length++)
		if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + sizeof(code) - length,
							length, &instruction, operands)) &&
		    instruction.length == length && instruction.operand_count &&
		    word_written(&instruction, &operands[0], regs) == address)
			*pc = regs->r[PV_RIP] - length;
	return NULL;
}
