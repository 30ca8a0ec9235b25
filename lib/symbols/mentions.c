#include "symbols/mentions.h"

#include <Zydis/Zydis.h>
#include <string.h>

/* A REX prefix, an opcode, two bytes of addressing and a displacement, before a 32-bit constant. */
#define LONGEST_HEAD 8

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct pv_section *code, uint64_t offset, struct decoded *decoded)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return code->bytes && offset < code->size &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->bytes + offset,
						   code->size - offset, &decoded->instruction,
						   decoded->operands));
}

static enum pv_mention_kind access_of(const ZydisDecodedOperand *operand)
{
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		return PV_MENTION_WRITE;
	return operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? PV_MENTION_VALUE : PV_MENTION_READ;
}

/* Its address is 0 if the instruction mentions none. */
static struct pv_mention mention_by(const struct decoded *decoded, pv_addr pc, bool constants)
{
	pv_addr next = pc + decoded->instruction.length;
	for (int i = 0; i < decoded->instruction.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.base == ZYDIS_REGISTER_RIP)
			return (struct pv_mention){pc, next + operand->mem.disp.value,
						   access_of(operand), operand->size / 8};
		if (operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			continue;
		if (operand->imm.is_relative)
			return (struct pv_mention){pc, next + operand->imm.value.s,
						   PV_MENTION_BRANCH, 0};
		if (constants && decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOV)
			return (struct pv_mention){pc, operand->imm.value.u, PV_MENTION_VALUE, 0};
	}
	return (struct pv_mention){0};
}

/*
 * The instruction that ends with the four bytes at `offset`. The longest that fits is taken, since
 * its own tail may look like a shorter one. What would be a prefix is rather the one before.
 */
static bool ending_with(const struct pv_section *code, uint64_t offset, pv_addr address,
			struct pv_mention *mention)
{
	for (uint64_t head = PV_MIN(offset, LONGEST_HEAD); head; head--) {
		struct decoded decoded;
		if (!decode(code, offset - head, &decoded) ||
		    decoded.instruction.length != head + sizeof(uint32_t) ||
		    decoded.instruction.raw.prefix_count > decoded.instruction.raw.rex.W)
			continue;
		*mention = mention_by(&decoded, code->address + offset - head, true);
		if (mention->address == address)
			return true;
	}
	return false;
}

bool pv_mentions_of(const struct pv_section *code, pv_addr address, pv_mention_vec *mentions)
{
	for (uint64_t at = 0; code->bytes && at + sizeof(int32_t) <= code->size; at++) {
		int32_t field;
		struct pv_mention mention;
		memcpy(&field, code->bytes + at, sizeof(field));
		if (((pv_addr)field == address ||
		     code->address + at + sizeof(field) + field == address) &&
		    ending_with(code, at, address, &mention) && !pv_vec_push(mentions, mention))
			return false;
	}
	return true;
}

bool pv_mentions_in(const struct pv_section *code, const struct pv_symbol *function, bool constants,
		    pv_mention_vec *mentions)
{
	struct decoded decoded;
	for (pv_addr pc = function->address;
	     pc - function->address < function->size && decode(code, pc - code->address, &decoded);
	     pc += decoded.instruction.length) {
		struct pv_mention mention = mention_by(&decoded, pc, constants);
		if (mention.address && mention.address - function->address >= function->size &&
		    !pv_vec_push(mentions, mention))
			return false;
	}
	return true;
}
