#include "runtime/ocaml/lookahead.h"

#include "runtime/ocaml/instruction.h"
#include "runtime/ocaml/units.h"

#define MOST_INSTRUCTIONS 4000
#define MOST_PATHS 256
#define CLOSURE_CALL (PV_OCAML_BIT(PV_RAX) | PV_OCAML_BIT(PV_RBX))
#define KEPT_BY_C                                                                                  \
	(PV_OCAML_BIT(PV_RBX) | PV_OCAML_BIT(PV_RBP) | PV_OCAML_BIT(PV_R12) | PV_OCAML_BIT(PV_R13))

struct path {
	pv_addr pc;
	struct pv_ocaml_words open; /* neither used nor overwritten so far */
	int64_t sp;		    /* from where it was */
	pv_addr primitive;	    /* the address that was last put in rax */
	bool in_c;
};

struct search {
	struct pv_ocaml *ocaml;
	struct pv_ocaml_words needed;
	struct path paths[MOST_PATHS];
	size_t count;
	unsigned budget;
};

static void need(struct search *search, const struct path *path, uint64_t registers, uint64_t slots)
{
	search->needed.registers |= path->open.registers & registers;
	search->needed.slots |= path->open.slots & slots;
}

static void give_up(struct search *search, const struct path *path)
{
	need(search, path, path->in_c ? PV_OCAML_BIT(PV_RDI) : UINT64_MAX, UINT64_MAX);
}

static void branch_to(struct search *search, struct path path, pv_addr pc)
{
	path.pc = pc;
	path.in_c = !pv_ocaml_unit_at(search->ocaml, pc);
	for (size_t i = 0; i < search->count; i++) {
		const struct path *other = &search->paths[i];
		if (other->pc == pc && !(path.open.registers & ~other->open.registers) &&
		    !(path.open.slots & ~other->open.slots))
			return;
	}
	if (search->count < MOST_PATHS)
		search->paths[search->count++] = path;
	else
		give_up(search, &path);
}

static uint64_t slot_bit(const struct path *path, int64_t offset)
{
	uint64_t index = (uint64_t)(path->sp + offset) / OCAML_WORD;
	return index < 64 ? PV_OCAML_BIT(index) : 0;
}

static void need_live(struct search *search, const struct path *path,
		      const struct pv_ocaml_frame *frame)
{
	for (size_t i = 0; i < frame->live_count; i++) {
		uint16_t live = pv_ocaml_live(frame, i);
		if (live % 2)
			need(search, path,
			     PV_OCAML_BIT(pv_ocaml_registers[live / 2 % OCAML_REGISTERS]), 0);
		else
			need(search, path, 0, slot_bit(path, live));
	}
}

/* Only the callee's code shows how many arguments it takes. */
static void enter(struct search *search, struct path path, pv_addr callee)
{
	struct pv_ocaml *ocaml = search->ocaml;
	path.open.slots = 0;
	if (pv_ocaml_in(ocaml->code.glue, callee)) {
		struct pv_ocaml_range c_call = pv_ocaml_extent(ocaml, "caml_c_call");
		if (callee != c_call.start || !path.primitive) {
			need(search, &path,
			     CLOSURE_CALL | PV_OCAML_BIT(PV_RDI) | PV_OCAML_BIT(PV_RSI), 0);
			return;
		}
		callee = path.primitive;
	}
	if (!callee) {
		need(search, &path, path.in_c ? PV_OCAML_BIT(PV_RDI) : CLOSURE_CALL, 0);
		return;
	}
	if (!pv_ocaml_unit_at(ocaml, callee))
		path.open.registers &= PV_OCAML_C_ARGUMENTS;
	branch_to(search, path, callee);
}

/* Says whether the path goes on after it. */
static bool pass_call(struct search *search, struct path *path,
		      const struct pv_ocaml_instruction *call)
{
	const struct pv_ocaml_frame *frame = pv_ocaml_frame_at(search->ocaml, call->next);
	if (frame)
		need_live(search, path, frame);
	if (!frame || !frame->allocations)
		enter(search, *path, pv_ocaml_branch_target(call));
	path->open.registers &= KEPT_BY_C;
	return !frame;
}

static uint64_t register_bit(ZydisRegister name)
{
	enum pv_reg reg = pv_ocaml_register(name);
	return reg == PV_REG_COUNT ? 0 : PV_OCAML_BIT(reg);
}

static void pass_operands(struct search *search, struct path *path,
			  const struct pv_ocaml_instruction *instruction)
{
	struct pv_ocaml_words written = {0};
	bool clears = instruction->is.mnemonic == ZYDIS_MNEMONIC_XOR &&
		      pv_ocaml_operand_register(instruction, 0) ==
			      pv_ocaml_operand_register(instruction, 1);
	for (size_t i = 0; i < instruction->is.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];
		struct pv_ocaml_words words = {0};
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			words.registers = register_bit(operand->reg.value);
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			need(search, path,
			     register_bit(operand->mem.base) | register_bit(operand->mem.index), 0);
			if (operand->mem.base == ZYDIS_REGISTER_RSP &&
			    i < instruction->is.operand_count_visible)
				words.slots = slot_bit(path, operand->mem.disp.value);
		}
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ && !clears)
			need(search, path, words.registers, words.slots);
		if (operand->actions & ZYDIS_OPERAND_ACTION_WRITE) {
			written.registers |= words.registers;
			written.slots |= words.slots;
		}
	}
	path->open.registers &= ~written.registers;
	path->open.slots &= ~written.slots;
}

/* Anything but these is a raise, or a change to the C stack. */
static void pass_stack_change(struct search *search, struct path *path,
			      const struct pv_ocaml_instruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->is.mnemonic;
	int64_t amount = instruction->operands[1].imm.value.s;
	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) {
		path->sp += mnemonic == ZYDIS_MNEMONIC_POP ? 8 : -8;
	} else if (pv_ocaml_operand_register(instruction, 0) != PV_RSP) {
		return;
	} else if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) {
		path->sp += mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount;
	} else if (mnemonic != ZYDIS_MNEMONIC_CMP) {
		need(search, path, 0, UINT64_MAX);
	}
}

/* Says whether the path goes on with the next instruction. */
static bool pass(struct search *search, struct path *path,
		 const struct pv_ocaml_instruction *instruction)
{
	pv_addr target = pv_ocaml_branch_target(instruction);
	pass_operands(search, path, instruction);
	pass_stack_change(search, path, instruction);
	if (pv_ocaml_operand_register(instruction, 0) == PV_RAX)
		path->primitive = pv_ocaml_address_loaded(search->ocaml, instruction);
	switch (instruction->is.meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return pass_call(search, path, instruction);
	case ZYDIS_CATEGORY_RET:
		need(search, path, PV_OCAML_BIT(PV_RAX), 0);
		return false;
	case ZYDIS_CATEGORY_COND_BR:
		branch_to(search, *path, target);
		return true;
	case ZYDIS_CATEGORY_UNCOND_BR:
		if (pv_ocaml_in(search->ocaml->code.glue, target))
			enter(search, *path, target);
		else if (target)
			branch_to(search, *path, target);
		else
			give_up(search, path);
		return false;
	default:
		return true;
	}
}

static void follow(struct search *search, struct path path)
{
	struct pv_section text = {0};
	struct pv_ocaml_instruction instruction;
	pv_ocaml_text_at(search->ocaml, path.pc, &text);
	for (;; path.pc = instruction.next) {
		if (!(path.open.registers & ~search->needed.registers) &&
		    !(path.open.slots & ~search->needed.slots))
			return;
		if (!search->budget || !pv_ocaml_decode(&text, path.pc, &instruction)) {
			give_up(search, &path);
			return;
		}
		search->budget--;
		if (!pass(search, &path, &instruction))
			return;
	}
}

struct pv_ocaml_words pv_ocaml_look_ahead(struct pv_ocaml *ocaml, pv_addr pc,
					  struct pv_ocaml_words candidates)
{
	struct search search = {.ocaml = ocaml, .budget = MOST_INSTRUCTIONS};
	branch_to(&search, (struct path){.open = candidates}, pc);
	for (size_t i = 0; i < search.count; i++)
		follow(&search, search.paths[i]);
	return search.needed;
}
