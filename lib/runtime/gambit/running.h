/*
 * The state of the Scheme code that is running. The C compiler keeps that in machine registers of
 * its own choosing, so the code is emulated up to where it next writes the state out. It is made to
 * do that soon: every check seems to fail, and every jump seems to leave the module.
 */
#ifndef PV_RUNTIME_GAMBIT_RUNNING_H
#define PV_RUNTIME_GAMBIT_RUNNING_H

#include "runtime/gambit/frames.h"

#define PV_GAMBIT_MOST_C_FRAMES 64

struct pv_gambit_loose {
	uint64_t bits;
	bool is_at_hand; /* the emulator has left it where it was */
};

struct pv_gambit_running {
	struct pv_regs regs;
	/* The C functions that the Scheme code has called, innermost first. */
	pv_addr c_frames[PV_GAMBIT_MOST_C_FRAMES];
	size_t c_frame_count;
	struct pv_regs host; /* in the module's one C function; all 0 outside any */
	bool is_in_call;     /* `host` is where a call will return */

	struct pv_gambit_emulator future;
	struct pv_gambit_frame top;
	bool is_saved;	  /* the state is as a collection would take it, with every register live */
	bool is_lost;	  /* `top` leaves out the frames since the stack's last break */
	bool checks_heap; /* `top` is that of the check which follows an allocation */
	PV_VEC(struct pv_gambit_loose) loose; /* live values that are in no frame */
	pv_addr hp;			      /* the end of the objects that have been begun */
	/* Where objects may be half made: the heap since its pointer was saved, and the stack. */
	struct pv_gambit_range young, stack;
};

/* It lasts until the target moves, or another thread is asked about. NULL if the operation has
 * failed. */
const struct pv_gambit_running *pv_gambit_running_in(struct pv_gambit *gambit,
						     const struct pv_thread *thread);
/* That of the system thread that runs Scheme code. */
const struct pv_gambit_running *pv_gambit_running(struct pv_gambit *gambit);
void pv_gambit_running_destroy(struct pv_gambit_running *running);

/* Whether what a word of a new object holds is of no use, as it will be written before it is read.
 */
bool pv_gambit_is_blank(const struct pv_gambit_running *running, pv_addr address);
bool pv_gambit_is_unsteady(struct pv_runtime *runtime);

#endif
