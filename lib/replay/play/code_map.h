/*
 * One image's machine code, with what has to be known before any of it is replaced: where its
 * instructions start, where control may arrive from elsewhere, and which bytes never run.
 */
#ifndef PV_REPLAY_PLAY_CODE_MAP_H
#define PV_REPLAY_PLAY_CODE_MAP_H

#include "target/target.h"

enum pv_flow {
	PV_FLOW_ON,
	PV_FLOW_BRANCH, /* a conditional jump */
	PV_FLOW_JUMP,
	PV_FLOW_CALL,
	PV_FLOW_END /* a return, or a deliberate crash */
};

/* An instruction, as far as moving it or following it takes. */
struct pv_step {
	pv_addr address;
	const uint8_t *bytes;
	unsigned length;
	enum pv_flow flow;
	pv_addr target;	   /* of a direct transfer; else 0 */
	pv_addr operand;   /* the address in a rip-relative operand; else 0 */
	pv_addr table;	   /* an address that it takes, where a table of targets might be; else 0 */
	uint8_t condition; /* of a branch, as in its opcode */
	uint8_t rex;	   /* the X and B bits */
	uint8_t modrm_at, distance_at; /* offsets in `bytes` */
	bool is_fixed;		       /* it would not do the same elsewhere */
	bool is_padding;
	bool builds_frame; /* it may be part of a function's prologue */
	bool checks_stack; /* it is the first of three that test for room on the stack */
	bool loads_offset, adds_registers; /* as a switch does, just before it jumps */
};

bool pv_step_decode(pv_addr address, const uint8_t *bytes, size_t size, struct pv_step *step);

static inline bool pv_step_falls_through(const struct pv_step *step)
{
	return step->flow != PV_FLOW_JUMP && step->flow != PV_FLOW_END;
}

/* What is known of one byte. */
enum {
	PV_CODE_START = 1,  /* of an instruction */
	PV_CODE_TARGET = 2, /* control may come here other than from the instruction before */
	PV_CODE_FIXED = 4,  /* the instruction has to run where it is */
	PV_CODE_FREE = 8,   /* it never runs */
	PV_CODE_TAKEN = 16, /* it has been replaced */
	PV_CODE_PADDING = 32,
	PV_CODE_AFTER_END = 64
};

struct pv_code_map {
	const struct pv_image *image;
	struct pv_section text;
	uint8_t *marks; /* one for each byte */
	pv_addr_vec tables;
	bool failed;
};

struct pv_error *pv_code_map_init(struct pv_code_map *map, struct pv_symbols *symbols,
				  const struct pv_image *image);
void pv_code_map_deinit(struct pv_code_map *map);

static inline bool pv_code_has(const struct pv_code_map *map, pv_addr address)
{
	return address - map->text.address < map->text.size;
}

/* These two take any address. */
static inline unsigned pv_code_marks(const struct pv_code_map *map, pv_addr address)
{
	return pv_code_has(map, address) ? map->marks[address - map->text.address] : 0;
}

static inline void pv_code_mark(struct pv_code_map *map, pv_addr address, unsigned marks)
{
	if (pv_code_has(map, address))
		map->marks[address - map->text.address] |= marks;
}

bool pv_code_step(const struct pv_code_map *map, pv_addr address, struct pv_step *step);

/*
 * Takes in a function that has nothing but instructions in it, and the padding after it. False,
 * with nothing marked, if it does not decode.
 */
bool pv_code_map_function(struct pv_code_map *map, const struct pv_symbol *function);
/* Takes in the straight run from an address, in code that may have data in it. */
void pv_code_map_stretch(struct pv_code_map *map, pv_addr address);
/* After the last of those two. The tables of switches are read from `target`. */
struct pv_error *pv_code_map_finish(struct pv_code_map *map, struct pv_target *target);

#endif
