/* The collector's own figures, which `##process-statistics` gives to the program. */
#ifndef PV_RUNTIME_GAMBIT_FIGURES_H
#define PV_RUNTIME_GAMBIT_FIGURES_H

#include "runtime/gambit/gambit.h"

/* One of the state's doubles, as a count. */
uint64_t pv_gambit_figure(struct pv_gambit *gambit, unsigned offset);
/* The size of the still object that the last collection was to make room for, and counted. */
uint64_t pv_gambit_requested_bytes(struct pv_gambit *gambit);

struct pv_error *pv_gambit_collections(struct pv_runtime *runtime, uint64_t *count);
struct pv_error *pv_gambit_last_collection(struct pv_runtime *runtime, struct pv_collection *last);
struct pv_error *pv_gambit_totals(struct pv_runtime *runtime, struct pv_totals *totals);
/* usage.c */
struct pv_error *pv_gambit_usage(struct pv_runtime *runtime, struct pv_usage *usage);

#endif
