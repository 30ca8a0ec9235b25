/* Values as Scheme's `write` shows them, cut short. */
#ifndef PV_RUNTIME_GAMBIT_PREVIEW_H
#define PV_RUNTIME_GAMBIT_PREVIEW_H

#include "runtime/gambit/gambit.h"

void pv_gambit_write_value(struct pv_gambit *gambit, uint64_t value, size_t width,
			   struct pv_text *out);
struct pv_error *pv_gambit_preview(struct pv_runtime *runtime, const struct pv_object *object,
				   size_t width, struct pv_text *out);

#endif
