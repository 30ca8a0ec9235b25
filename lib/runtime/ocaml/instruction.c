#include "runtime/ocaml/instruction.h"

bool pv_ocaml_text_at(struct pv_ocaml *ocaml, pv_addr pc, struct pv_section *text)
{
	const struct pv_image *image = NULL;
	return pv_symbols_segment(ocaml->runtime.symbols, pc, &image) == PV_SEGMENT_CODE &&
	       pv_symbols_section(ocaml->runtime.symbols, image, ".text", text);
}

bool pv_ocaml_decode(const struct pv_section *text, pv_addr pc,
		     struct pv_ocaml_instruction *instruction)
{
	uint64_t offset = pc - text->address;
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!text->bytes || offset >= text->size ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, text->bytes + offset,
						 text->size - offset, &instruction->is,
						 instruction->operands)))
		return false;
	instruction->pc = pc;
	instruction->next = pc + instruction->is.length;
	return true;
}

enum pv_reg pv_ocaml_register(ZydisRegister name)
{
	static const enum pv_reg by_number[] = {PV_RAX, PV_RCX, PV_RDX, PV_RBX, PV_RSP, PV_RBP,
						PV_RSI, PV_RDI, PV_R8,	PV_R9,	PV_R10, PV_R11,
						PV_R12, PV_R13, PV_R14, PV_R15};
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? by_number[whole - ZYDIS_REGISTER_RAX]
		       : PV_REG_COUNT;
}

enum pv_reg pv_ocaml_operand_register(const struct pv_ocaml_instruction *instruction, size_t index)
{
	const ZydisDecodedOperand *operand = &instruction->operands[index];
	return index < instruction->is.operand_count && operand->type == ZYDIS_OPERAND_TYPE_REGISTER
		       ? pv_ocaml_register(operand->reg.value)
		       : PV_REG_COUNT;
}

pv_addr pv_ocaml_branch_target(const struct pv_ocaml_instruction *instruction)
{
	const ZydisDecodedOperand *operand = &instruction->operands[0];
	return instruction->is.operand_count && operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			       operand->imm.is_relative
		       ? instruction->next + (uint64_t)operand->imm.value.s
		       : 0;
}

/* The linker may have left a load from the GOT, or have made a `lea` or a constant of it. */
pv_addr pv_ocaml_address_loaded(struct pv_ocaml *ocaml,
				const struct pv_ocaml_instruction *instruction)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];
	bool is_move = instruction->is.mnemonic == ZYDIS_MNEMONIC_MOV;
	if ((!is_move && instruction->is.mnemonic != ZYDIS_MNEMONIC_LEA) ||
	    pv_ocaml_operand_register(instruction, 0) == PV_REG_COUNT)
		return 0;
	if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return source->imm.value.u;
	if (source->type != ZYDIS_OPERAND_TYPE_MEMORY || source->mem.base != ZYDIS_REGISTER_RIP)
		return 0;
	pv_addr address = instruction->next + (uint64_t)source->mem.disp.value;
	if (!is_move)
		return address;
	return pv_ocaml_range_at(&ocaml->data, address) ? 0 : pv_ocaml_word(ocaml, address);
}

bool pv_ocaml_is_branch(const struct pv_ocaml_instruction *instruction)
{
	return instruction->is.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
}
