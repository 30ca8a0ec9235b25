/* Haskell threads: the list of them, and their names and stacks as people know them. */
#ifndef PV_RUNTIME_GHC_THREADS_H
#define PV_RUNTIME_GHC_THREADS_H

#include "runtime/ghc/ghc.h"

/* Appends every thread that has not finished. False if a list is broken. */
bool pv_ghc_threads(struct pv_ghc *ghc, pv_addr_vec *threads);
/* Appends the STACK objects of a thread, newest first. */
void pv_ghc_thread_stacks(struct pv_ghc *ghc, pv_addr tso, pv_addr_vec *stacks);
/* The thread that a STACK belongs to, or 0. It also works in the middle of a collection. */
pv_addr pv_ghc_stack_owner(struct pv_ghc *ghc, pv_addr stack);
/* `thread 5, blocked on an MVar`, or with a label `thread 5 "worker", sleeping`. */
const char *pv_ghc_thread_name(struct pv_ghc *ghc, pv_addr tso);

#endif
