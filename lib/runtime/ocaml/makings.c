/* Finds the stores of headers in a function's code, and the descriptor of each. */
#include "runtime/ocaml/instruction.h"
#include "runtime/ocaml/place.h"
#include "symbols/sorted.h"

struct reading {
	struct pv_ocaml *ocaml;
	struct pv_ocaml_function *function;
	pv_addr taken; /* just after the last change of the allocation pointer */
	const struct pv_ocaml_frame *frame; /* of the allocation under way, or NULL */
	uint32_t left;			    /* headers that it has yet to store */
	size_t first;			    /* of its makings */
};

/* An allocation is a call of a helper, or a branch to a call of the collector. */
static const struct pv_ocaml_frame *allocation_by(struct reading *reading,
						  const struct pv_ocaml_instruction *branch)
{
	struct pv_ocaml_instruction call = *branch;
	if (branch->is.mnemonic == ZYDIS_MNEMONIC_JB &&
	    !pv_ocaml_decode(&reading->function->unit->text, pv_ocaml_branch_target(branch), &call))
		return NULL;
	const struct pv_ocaml_frame *frame = call.is.mnemonic == ZYDIS_MNEMONIC_CALL
						     ? pv_ocaml_frame_at(reading->ocaml, call.next)
						     : NULL;
	return frame && frame->allocation_count ? frame : NULL;
}

static void pass_branch(struct reading *reading, const struct pv_ocaml_instruction *branch)
{
	struct pv_ocaml_function *function = reading->function;
	const struct pv_ocaml_frame *frame = allocation_by(reading, branch);
	/* A bounds check may come between two blocks of one allocation. */
	if (!frame && reading->left)
		return;
	for (; reading->first < function->makings.count; reading->first++)
		function->makings.items[reading->first].until =
			reading->taken > function->makings.items[reading->first].pc ? reading->taken
										    : branch->pc;
	reading->frame = frame;
	reading->left = frame ? frame->allocation_count : 0;
	if (frame && branch->is.mnemonic == ZYDIS_MNEMONIC_CALL)
		reading->taken = branch->next;
}

static bool stores_header(const struct pv_ocaml_instruction *instruction, uint64_t words)
{
	const ZydisDecodedOperand *to = &instruction->operands[0],
				  *from = &instruction->operands[1];
	return instruction->is.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       to->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       to->mem.disp.value == -(int64_t)OCAML_WORD && to->mem.index == ZYDIS_REGISTER_NONE &&
	       from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	       pv_ocaml_words(from->imm.value.u) == words;
}

static void read_makings(struct pv_ocaml *ocaml, struct pv_ocaml_function *function)
{
	struct reading reading = {.ocaml = ocaml, .function = function};
	struct pv_ocaml_instruction instruction;
	function->knows_makings = true;
	for (pv_addr pc = function->code.start;
	     pc < function->code.end && pv_ocaml_decode(&function->unit->text, pc, &instruction);
	     pc = instruction.next) {
		if (pv_ocaml_is_branch(&instruction)) {
			pass_branch(&reading, &instruction);
		} else if (instruction.is.mnemonic == ZYDIS_MNEMONIC_SUB &&
			   pv_ocaml_operand_register(&instruction, 0) == PV_R15) {
			reading.taken = instruction.next;
		} else if (reading.left &&
			   stores_header(&instruction,
					 reading.frame->allocations[reading.left - 1] + 1U)) {
			struct pv_ocaml_making making = {
				pc,
				reading.taken,
				function->code.end,
				--reading.left,
				reading.frame,
				pv_ocaml_tag(instruction.operands[1].imm.value.u) == OCAML_CLOSURE};
			pv_ocaml_allocated(ocaml, pv_vec_push(&function->makings, making));
		}
	}
}

const struct pv_ocaml_making *pv_ocaml_making_at(struct pv_ocaml *ocaml, pv_addr pc)
{
	struct pv_ocaml_function *function = pv_ocaml_function_at(ocaml, pc);
	if (!function)
		return NULL;
	if (!function->knows_makings)
		read_makings(ocaml, function);
	size_t passed = pv_vec_count_up_to(&function->makings, pc - 1);
	const struct pv_ocaml_making *makings = function->makings.items;
	if (passed < function->makings.count && makings[passed].from <= pc)
		return &makings[passed];
	return passed && pc < makings[passed - 1].until ? &makings[passed - 1] : NULL;
}

bool pv_ocaml_makes_closure(struct pv_ocaml *ocaml, pv_addr pc, const uint8_t *debug)
{
	struct pv_ocaml_function *function = pv_ocaml_function_at(ocaml, pc);
	const struct pv_ocaml_frame *call = pv_ocaml_frame_at(ocaml, pc + 1);
	if (!function || (call && !call->allocation_count))
		return false;
	if (!function->knows_makings)
		read_makings(ocaml, function);
	pv_vec_each(making, &function->makings)
		if (making->is_closure && pv_ocaml_debug_of(making->frame, making->index) == debug)
			return true;
	return false;
}
