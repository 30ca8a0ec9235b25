/*
 * Runs x86-64 code on paper: stores go to a table of cells, and never to the target. It does the
 * integer work that moves Scheme values about. Whatever else an instruction gives is unknown.
 */
#ifndef PV_RUNTIME_GAMBIT_EMULATOR_H
#define PV_RUNTIME_GAMBIT_EMULATOR_H

#include "base/regs.h"
#include "runtime/memory.h"

#define PV_GAMBIT_MACHINE_REGISTERS 16

struct pv_gambit_value {
	uint64_t bits;
	bool is_unknown;
	bool is_computed; /* by the emulator, rather than copied from what it started with */
};

/* An aligned word that has been used. */
struct pv_gambit_cell {
	pv_addr address;
	struct pv_gambit_value value;
	bool is_written;
	bool was_read; /* before it was written */
};

struct pv_gambit_flags {
	bool is_unknown, carry, zero, sign, overflow;
};

struct pv_gambit_emulator {
	struct pv_memory *memory;
	pv_addr pc;
	/* Numbered as instructions number them. */
	struct pv_gambit_value registers[PV_GAMBIT_MACHINE_REGISTERS];
	struct pv_gambit_value vectors[PV_GAMBIT_MACHINE_REGISTERS][2];
	struct pv_gambit_flags flags;
	PV_VEC(struct pv_gambit_cell) cells;
	struct pv_map cell_numbers; /* an index plus one, by address */
	pv_addr_vec followed;	    /* the odd values that addresses were based on */
	uint64_t hidden;	    /* a word with this value is read as 0 */
	uint64_t guesses;	    /* decisions that hung on something unknown */
};

enum pv_gambit_step {
	PV_GAMBIT_STEPPED,
	PV_GAMBIT_CALLED, /* the callee is passed over, and what it may change is unknown */
	PV_GAMBIT_RETURNED,
	PV_GAMBIT_STUCK
};

/* With `after_call`, only the registers that a callee keeps are known. */
void pv_gambit_emulator_init(struct pv_gambit_emulator *emulator, struct pv_memory *memory,
			     const struct pv_regs *regs, bool after_call);
void pv_gambit_emulator_deinit(struct pv_gambit_emulator *emulator);
enum pv_gambit_step pv_gambit_emulate(struct pv_gambit_emulator *emulator);

/* NULL if the word has not been used. It lasts until another is. */
struct pv_gambit_cell *pv_gambit_cell_at(const struct pv_gambit_emulator *emulator,
					 pv_addr address);
/* The aligned word as the code has left it. This does not count as reading it. */
struct pv_gambit_value pv_gambit_peek(const struct pv_gambit_emulator *emulator, pv_addr address);
void pv_gambit_poke(struct pv_gambit_emulator *emulator, pv_addr address,
		    struct pv_gambit_value value);

#endif
