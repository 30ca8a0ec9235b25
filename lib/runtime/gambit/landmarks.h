/* What the runtime's own code shows, from its file alone: its version, and where to stop it. */
#ifndef PV_RUNTIME_GAMBIT_LANDMARKS_H
#define PV_RUNTIME_GAMBIT_LANDMARKS_H

#include "runtime/gambit/gambit.h"

/* As `(system-version)` gives it, or 0. */
uint32_t pv_gambit_find_version(struct pv_symbols *symbols);
/* NULL if all were found, and otherwise what is not as it should be. */
const char *pv_gambit_find_landmarks(struct pv_gambit *gambit);
/* Whether the C function at `pc` copies any object, rather than making one of a stack's frame. */
bool pv_gambit_is_copier(struct pv_gambit *gambit, pv_addr pc);

struct pv_error *pv_gambit_milestone(struct pv_runtime *runtime, enum pv_milestone milestone,
				     struct pv_probe_list *probes);
size_t pv_gambit_limits(struct pv_runtime *runtime, int exit_status,
			struct pv_limit limits[PV_MAX_LIMITS]);

#endif
