/* What the recorder and the replayer need to know of one machine instruction. */
#ifndef PV_REPLAY_INSTRUCTION_H
#define PV_REPLAY_INSTRUCTION_H

#include "base/base.h"

#define PV_LONGEST_INSTRUCTION 15
#define PV_JUMP_LENGTH 5

struct pv_instruction {
	unsigned length;
	bool changes_more_than_registers; /* it may store, or use the x87 stack */
	bool is_pause;
	bool is_branch;	  /* a jump or a return: the next instruction may never be reached */
	bool is_repeated; /* a string instruction with a rep prefix */
	bool is_special;  /* it enters the kernel, traps, or sees the trap flag */
	/* A jump fits over it, and it does the same elsewhere once `relative_at` is adjusted. */
	bool is_movable;
	unsigned relative_at; /* the offset in it of a 32-bit distance from rip, or 0 */
};

bool pv_instruction_decode(const uint8_t *code, size_t size, struct pv_instruction *instruction);

#endif
