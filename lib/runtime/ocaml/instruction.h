/* Machine code as the files have it, without a debugger's breakpoints. */
#ifndef PV_RUNTIME_OCAML_INSTRUCTION_H
#define PV_RUNTIME_OCAML_INSTRUCTION_H

#include <Zydis/Zydis.h>

#include "runtime/ocaml/ocaml.h"

struct pv_ocaml_instruction {
	pv_addr pc, next;
	ZydisDecodedInstruction is;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* The code section that holds `pc`. */
bool pv_ocaml_text_at(struct pv_ocaml *ocaml, pv_addr pc, struct pv_section *text);
bool pv_ocaml_decode(const struct pv_section *text, pv_addr pc,
		     struct pv_ocaml_instruction *instruction);

/* The general register that this is part of, or PV_REG_COUNT. */
enum pv_reg pv_ocaml_register(ZydisRegister name);
/* The same of an operand that is a register. */
enum pv_reg pv_ocaml_operand_register(const struct pv_ocaml_instruction *instruction, size_t index);
/* Where a direct call or jump goes; else 0. */
pv_addr pv_ocaml_branch_target(const struct pv_ocaml_instruction *instruction);
/* The address that it puts into a register, as a constant; else 0. */
pv_addr pv_ocaml_address_loaded(struct pv_ocaml *ocaml,
				const struct pv_ocaml_instruction *instruction);
bool pv_ocaml_is_branch(const struct pv_ocaml_instruction *instruction);

#endif
