/* Machine code that grows as it is written, for a known address. */
#ifndef PV_REPLAY_PLAY_ASSEMBLER_H
#define PV_REPLAY_PLAY_ASSEMBLER_H

#include "base/text.h"
#include "replay/play/code_map.h"

/* Starts as {.origin}. */
struct pv_assembler {
	pv_addr origin;
	struct pv_text code;
	bool out_of_reach; /* some distance did not fit in 32 bits */
};

#define PV_EMIT(assembler, ...)                                                                    \
	pv_text_append(&(assembler)->code, (const uint8_t[]){__VA_ARGS__},                         \
		       sizeof((const uint8_t[]){__VA_ARGS__}))

static inline pv_addr pv_assembler_here(const struct pv_assembler *assembler)
{
	return assembler->origin + assembler->code.length;
}

void pv_emit_number(struct pv_assembler *assembler, uint64_t number, size_t size);
/* The last four bytes of an instruction that refers to `target`. */
void pv_emit_distance(struct pv_assembler *assembler, pv_addr target);
void pv_emit_jump(struct pv_assembler *assembler, pv_addr target);
/* Code that does here what the instruction does where it is, return address and all. */
void pv_emit_moved(struct pv_assembler *assembler, const struct pv_step *step);
/* Code that puts in rax the address to which a transfer is about to go. */
void pv_emit_destination(struct pv_assembler *assembler, const struct pv_step *step);

#endif
