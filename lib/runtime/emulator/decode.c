#include "runtime/emulator/decode.h"

#include <Zydis/Zydis.h>

static bool find_code(struct pv_decoder *decoder, pv_addr pc)
{
	static const char *const names[] = {".text", ".plt", ".plt.got", ".plt.sec"};
	struct pv_section *code = &decoder->code;
	const struct pv_image *image = NULL;
	if (pc - code->address < code->size)
		return true;
	if (pv_symbols_segment(decoder->symbols, pc, &image) == PV_SEGMENT_CODE)
		for (size_t i = 0; i < PV_COUNT(names); i++)
			if (pv_symbols_section(decoder->symbols, image, names[i], code) &&
			    code->bytes && pc - code->address < code->size)
				return true;
	*code = (struct pv_section){0};
	return false;
}

static uint8_t general_register(ZydisRegister name)
{
	static const uint8_t by_number[] = {PV_RAX, PV_RCX, PV_RDX, PV_RBX, PV_RSP, PV_RBP,
					    PV_RSI, PV_RDI, PV_R8,  PV_R9,  PV_R10, PV_R11,
					    PV_R12, PV_R13, PV_R14, PV_R15};
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? by_number[whole - ZYDIS_REGISTER_RAX]
		       : PV_NO_REG;
}

static bool convert_register(ZydisRegister name, struct pv_operand *operand)
{
	if (name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_XMM15) {
		operand->kind = PV_OPERAND_VECTOR;
		operand->reg = (uint8_t)(name - ZYDIS_REGISTER_XMM0);
		return true;
	}
	bool is_high = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
	operand->kind = is_high ? PV_OPERAND_HIGH_BYTE : PV_OPERAND_REGISTER;
	operand->reg = general_register(name);
	return operand->reg != PV_NO_REG;
}

static bool convert(const ZydisDecodedOperand *from, pv_addr next, struct pv_operand *to)
{
	to->size = (uint8_t)(from->size / 8);
	switch (from->type) {
	case ZYDIS_OPERAND_TYPE_REGISTER:
		return convert_register(from->reg.value, to);
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		to->kind = PV_OPERAND_CONSTANT;
		to->value = from->imm.value.u + (from->imm.is_relative ? next : 0);
		return true;
	case ZYDIS_OPERAND_TYPE_MEMORY:
		to->kind = PV_OPERAND_MEMORY;
		to->reg = general_register(from->mem.base);
		to->index = general_register(from->mem.index);
		to->scale = from->mem.scale;
		to->is_thread_local = from->mem.segment == ZYDIS_REGISTER_FS;
		to->value = (uint64_t)from->mem.disp.value +
			    (from->mem.base == ZYDIS_REGISTER_RIP ? next : 0);
		return from->mem.segment != ZYDIS_REGISTER_GS;
	default:
		return false;
	}
}

static ZydisMnemonic family_of(const ZydisDecodedInstruction *instruction)
{
	unsigned row = instruction->opcode & 0xf0;
	if (instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
		return row == 0x70 ? ZYDIS_MNEMONIC_JO : instruction->mnemonic;
	if (instruction->opcode_map != ZYDIS_OPCODE_MAP_0F ||
	    instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return instruction->mnemonic;
	return row == 0x80   ? ZYDIS_MNEMONIC_JO
	       : row == 0x40 ? ZYDIS_MNEMONIC_CMOVO
	       : row == 0x90 ? ZYDIS_MNEMONIC_SETO
			     : instruction->mnemonic;
}

bool pv_decode(struct pv_decoder *decoder, pv_addr pc, struct pv_op *op)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoder zydis;
	ZydisDecoderInit(&zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!find_code(decoder, pc))
		return false;
	uint64_t offset = pc - decoder->code.address;
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&zydis, decoder->code.bytes + offset,
						 decoder->code.size - offset, &instruction,
						 operands)))
		return false;
	*op = (struct pv_op){.pc = pc,
			     .next = pc + instruction.length,
			     .mnemonic = family_of(&instruction),
			     .condition = instruction.opcode & 0xf,
			     .size = instruction.operand_width / 8,
			     .repeats = instruction.attributes & ZYDIS_ATTRIB_HAS_REP};
	/* The linker pads a call with the prefix for short addresses. */
	bool fits = instruction.operand_count_visible <= PV_COUNT(op->operands) &&
		    (instruction.address_width == 64 || op->mnemonic == ZYDIS_MNEMONIC_CALL);
	for (size_t i = 0; fits && i < instruction.operand_count_visible; i++)
		fits = convert(&operands[i], op->next, &op->operands[i]);
	if (!fits && op->mnemonic != ZYDIS_MNEMONIC_NOP)
		op->mnemonic = ZYDIS_MNEMONIC_INVALID;
	return true;
}
