/*
 * GHC describes its stack and registers only where a collection can happen. Anywhere else, reading
 * the machine code up to the next calls and returns shows what that code may still use.
 */
#ifndef PV_RUNTIME_GHC_LOOKAHEAD_H
#define PV_RUNTIME_GHC_LOOKAHEAD_H

#include "runtime/ghc/ghc.h"

/* Offsets are in bytes from Sp, Hp and rsp as they are at the first instruction. */
struct pv_ghc_lookahead {
	int64_t lowest_sp;     /* the deepest that Sp goes */
	int64_t frame;	       /* there is a frame here, or soon after */
	bool frame_is_callers; /* and the running code does not write to it */
	int64_t lowest_hp;     /* the earliest part of the present allocation that is still used */
	int64_t unwritten_hp;  /* and the earliest that is yet to be filled in */
	uint32_t overwritten;  /* registers whose present values are never read */
	PV_VEC(int64_t) spill_slots;
	pv_addr_vec statics; /* closures and SRTs; some may be other data */
};

/* Its lists last as long as the runtime, and are empty if the code could not be read. */
void pv_ghc_look_ahead(struct pv_ghc *ghc, pv_addr pc, struct pv_ghc_lookahead *ahead);
/* For the values of `ghc->lookaheads`. */
void pv_ghc_lookahead_free(void *ahead);

#endif
