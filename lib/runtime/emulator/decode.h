/* x86-64 instructions as the program's files have them, in a form that is quick to run. */
#ifndef PV_RUNTIME_EMULATOR_DECODE_H
#define PV_RUNTIME_EMULATOR_DECODE_H

#include <Zydis/Mnemonic.h>

#include "symbols/symbols.h"

/* In an address that has no base, or no index. */
#define PV_NO_REG PV_REG_COUNT

enum pv_operand_kind {
	PV_OPERAND_NONE,
	PV_OPERAND_REGISTER,
	PV_OPERAND_HIGH_BYTE, /* such as ah */
	PV_OPERAND_VECTOR,
	PV_OPERAND_MEMORY,
	PV_OPERAND_CONSTANT
};

struct pv_operand {
	uint8_t kind, size; /* in bytes */
	uint8_t reg, index, scale;
	bool is_thread_local;
	uint64_t value; /* a constant or a displacement, with rip already added */
};

/*
 * Every conditional jump, move and set has the mnemonic of its "overflow" form, and a `condition`.
 * One with an operand that cannot be shown here is ZYDIS_MNEMONIC_INVALID.
 */
struct pv_op {
	pv_addr pc, next;
	ZydisMnemonic mnemonic;
	uint8_t condition; /* as the opcode has it */
	uint8_t size;	   /* of the operation, in bytes */
	bool repeats;
	struct pv_operand operands[3];
	struct pv_op *after, *taken; /* the emulator's: where it last went from here */
};

/* The code of one section, so that neighbours need no search. Starts as {symbols}. */
struct pv_decoder {
	struct pv_symbols *symbols;
	struct pv_section code;
};

/* False if no file has an instruction there. */
bool pv_decode(struct pv_decoder *decoder, pv_addr pc, struct pv_op *op);

#endif
