/*
 * The addresses that an image's machine code mentions: what a function calls, reads and writes, and
 * which instructions name a given address. This needs no symbols, and reads only the image's file.
 */
#ifndef PV_SYMBOLS_MENTIONS_H
#define PV_SYMBOLS_MENTIONS_H

#include "symbols/symbols.h"

enum pv_mention_kind {
	PV_MENTION_BRANCH, /* a call or a jump */
	PV_MENTION_READ,
	PV_MENTION_WRITE,
	PV_MENTION_VALUE /* the address itself is moved somewhere */
};

struct pv_mention {
	pv_addr pc, address;
	enum pv_mention_kind kind;
	unsigned size; /* of a read or a write, in bytes */
};
typedef PV_VEC(struct pv_mention) pv_mention_vec;

/* Both append in address order, and are false if memory ran out. */
bool pv_mentions_of(const struct pv_section *code, pv_addr address, pv_mention_vec *mentions);
/* This leaves out the function's own jumps. Constants may be only numbers, so they are optional. */
bool pv_mentions_in(const struct pv_section *code, const struct pv_symbol *function, bool constants,
		    pv_mention_vec *mentions);

#endif
