#include "runtime/ocaml/rehearsal.h"

#include "runtime/ocaml/instruction.h"

#define MOST_GLUE_STEPS 200

static uint64_t load(struct pv_ocaml_rehearsal *rehearsal, pv_addr address)
{
	for (size_t i = rehearsal->store_count; i--;)
		if (rehearsal->stores[i].address == address)
			return rehearsal->stores[i].word;
	return pv_ocaml_word(rehearsal->ocaml, address);
}

static void store(struct pv_ocaml_rehearsal *rehearsal, pv_addr address, uint64_t word)
{
	if (rehearsal->store_count == PV_OCAML_MOST_GLUE_STORES)
		return;
	rehearsal->stores[rehearsal->store_count].address = address;
	rehearsal->stores[rehearsal->store_count++].word = word;
}

/* 0 unless it is a register plus a constant, which is all that the glue's stacks are found by. */
static pv_addr address_of(const struct pv_ocaml_rehearsal *rehearsal,
			  const ZydisDecodedOperand *operand)
{
	enum pv_reg base = operand->type == ZYDIS_OPERAND_TYPE_MEMORY
				   ? pv_ocaml_register(operand->mem.base)
				   : PV_REG_COUNT;
	return base == PV_REG_COUNT ? 0
				    : rehearsal->regs.r[base] + (uint64_t)operand->mem.disp.value;
}

static uint64_t value_of(struct pv_ocaml_rehearsal *rehearsal,
			 const struct pv_ocaml_instruction *step, size_t index)
{
	const ZydisDecodedOperand *operand = &step->operands[index];
	enum pv_reg reg = pv_ocaml_operand_register(step, index);
	if (reg != PV_REG_COUNT)
		return rehearsal->regs.r[reg];
	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE
		       ? operand->imm.value.u
		       : load(rehearsal, address_of(rehearsal, operand));
}

static void rehearse_step(struct pv_ocaml_rehearsal *rehearsal,
			  const struct pv_ocaml_instruction *step)
{
	uint64_t *regs = rehearsal->regs.r, result;
	enum pv_reg reg = pv_ocaml_operand_register(step, 0);
	switch (step->is.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		store(rehearsal, regs[PV_RSP] - OCAML_WORD, value_of(rehearsal, step, 0));
		regs[PV_RSP] -= OCAML_WORD;
		return;
	case ZYDIS_MNEMONIC_POP:
		result = load(rehearsal, regs[PV_RSP]);
		regs[PV_RSP] += OCAML_WORD;
		if (reg != PV_REG_COUNT)
			rehearsal->end.regs.r[reg] = result;
		break;
	case ZYDIS_MNEMONIC_MOV:
		result = value_of(rehearsal, step, 1);
		rehearsal->changes_stack |= reg == PV_RSP;
		break;
	case ZYDIS_MNEMONIC_LEA:
		result = address_of(rehearsal, &step->operands[1]);
		break;
	case ZYDIS_MNEMONIC_ADD:
		result = value_of(rehearsal, step, 0) + value_of(rehearsal, step, 1);
		break;
	case ZYDIS_MNEMONIC_SUB:
		result = value_of(rehearsal, step, 0) - value_of(rehearsal, step, 1);
		break;
	default:
		return;
	}
	if (reg != PV_REG_COUNT)
		regs[reg] = result;
	else if (address_of(rehearsal, step->operands))
		store(rehearsal, address_of(rehearsal, step->operands), result);
}

bool pv_ocaml_rehearse(struct pv_ocaml_rehearsal *rehearsal)
{
	struct pv_ocaml *ocaml = rehearsal->ocaml;
	struct pv_ocaml_instruction step;
	struct pv_section text;
	pv_addr pc = rehearsal->regs.r[PV_RIP];
	bool has_looped = false;
	if (!pv_ocaml_text_at(ocaml, pc, &text))
		return false;
	for (int i = 0; i < MOST_GLUE_STEPS && pv_ocaml_decode(&text, pc, &step); i++) {
		pv_addr target = pv_ocaml_branch_target(&step);
		bool jumps = step.is.mnemonic == ZYDIS_MNEMONIC_JMP ||
			     (has_looped && step.is.meta.category == ZYDIS_CATEGORY_COND_BR);
		if (step.is.mnemonic == ZYDIS_MNEMONIC_RET ||
		    (jumps && !pv_ocaml_in(ocaml->code.glue, target))) {
			rehearsal->end.regs.r[PV_RSP] = rehearsal->regs.r[PV_RSP];
			return true;
		}
		rehearse_step(rehearsal, &step);
		has_looped |= jumps && target <= pc;
		pc = jumps ? target : step.next;
	}
	return false;
}
