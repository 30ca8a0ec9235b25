/* The frames of a Haskell stack, which is a chain of STACK objects. */
#ifndef PV_RUNTIME_GHC_FRAMES_H
#define PV_RUNTIME_GHC_FRAMES_H

#include "runtime/ghc/closure.h"

struct pv_ghc_frame {
	const struct pv_ghc_info *info;
	pv_addr address, end;
	pv_addr function; /* the slot of a RET_FUN's function or a RET_BCO's code, or 0 */
	struct pv_ghc_bitmap bitmap; /* of the frame's last words */
};

/* False unless a frame starts at `address` and ends by `limit`. */
bool pv_ghc_frame(struct pv_ghc *ghc, pv_addr address, pv_addr limit, struct pv_ghc_frame *frame);
/* How a function or a BCO takes its arguments. False if `closure` is neither. */
bool pv_ghc_arguments(struct pv_ghc *ghc, pv_addr closure, struct pv_ghc_bitmap *bitmap);

pv_addr pv_ghc_stack_end(struct pv_ghc *ghc, pv_addr stack);
/* Where its exact frames begin, whether or not its thread is running. */
pv_addr pv_ghc_stack_top(struct pv_ghc *ghc, pv_addr stack);
/* The STACK that holds the older frames, or 0. */
pv_addr pv_ghc_next_stack(struct pv_ghc *ghc, pv_addr stack);
/* The first word at or after `from` whose frames run exactly to `end`; `end` if there is none. */
pv_addr pv_ghc_first_frame(struct pv_ghc *ghc, pv_addr from, pv_addr end);

#endif
