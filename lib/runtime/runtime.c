#include "runtime/runtime.h"

#include "runtime/ghc/detect.h"

/* Each leaves `runtime` NULL if the program is not its own, and fails if it is but is unusable. */
static struct pv_error *(*const detectors[])(struct pv_target *target, struct pv_symbols *symbols,
					     struct pv_runtime **runtime) = {
	pv_ghc_detect,
};

struct pv_error *pv_runtime_detect(struct pv_target *target, struct pv_symbols *symbols,
				   struct pv_runtime **runtime)
{
	*runtime = NULL;
	for (size_t i = 0; i < PV_COUNT(detectors); i++) {
		PV_TRY(detectors[i](target, symbols, runtime));
		if (*runtime)
			return NULL;
	}
	return pv_error(
		PV_ERR_NO_RUNTIME,
		"This is not a Haskell program: it has no GHC runtime system, and so no heap "
		"to examine. If it is a script or a launcher, use the executable that it "
		"starts.");
}
