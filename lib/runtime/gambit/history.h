/* How objects come to be where they are, one at a time and in bulk. */
#ifndef PV_RUNTIME_GAMBIT_HISTORY_H
#define PV_RUNTIME_GAMBIT_HISTORY_H

#include "runtime/gambit/gambit.h"
#include "runtime/turnover.h"

extern const struct pv_history_ops pv_gambit_history;
extern const struct pv_turnover_ops pv_gambit_turnover;

/* Whether a store that has just been made is that of a new object's header, or a copy's. */
bool pv_gambit_stores_header(struct pv_gambit *gambit, const struct pv_thread *thread,
			     const struct pv_store *store);
/* Where a collection has copied the object that was at this address, or 0. */
pv_addr pv_gambit_copy_of(struct pv_gambit *gambit, pv_addr address);
/* holder.c */
struct pv_error *pv_gambit_holder(struct pv_runtime *runtime, const struct pv_thread *collector,
				  pv_addr slot, struct pv_holder *holder);

#endif
