/*
 * Places in compiled code. A whole module is one C function, so a procedure is known by its labels:
 * the records that entries and return points have, in a table with the procedure's name.
 */
#ifndef PV_RUNTIME_GAMBIT_PLACE_H
#define PV_RUNTIME_GAMBIT_PLACE_H

#include "runtime/gambit/gambit.h"

#define PV_GAMBIT_TOP_LEVEL "(top level)"

/* All of it is unknown unless the value is a label. */
struct pv_place pv_gambit_label_place(struct pv_gambit *gambit, uint64_t label);
/* Whether the label is in a procedure of the runtime's whose name starts and ends so. */
bool pv_gambit_label_is(struct pv_gambit *gambit, uint64_t label, const char *start,
			const char *end);
/* An instruction alone shows a line of Scheme at most, or else a C function. */
void pv_gambit_place(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place);
void pv_gambit_free_places(struct pv_gambit *gambit);

#endif
