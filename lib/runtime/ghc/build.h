/* Which GHC made a program, and with which runtime system, as even a stripped one says. */
#ifndef PV_RUNTIME_GHC_BUILD_H
#define PV_RUNTIME_GHC_BUILD_H

#include "runtime/ghc/layout.h"
#include "symbols/symbols.h"

#define PV_GHC_WORD_MAX 24

struct pv_ghc_build {
	const struct pv_image *image; /* that has the runtime system; NULL if this is not Haskell */
	char version[PV_GHC_WORD_MAX];
	struct pv_ghc_flavour flavour;
};

/* PV_ERR_HEAP_UNAVAILABLE if the runtime system is in a library that is not there. */
struct pv_error *pv_ghc_find_build(struct pv_symbols *symbols, struct pv_ghc_build *build);

const char *pv_ghc_file_name(const struct pv_image *image);
/* Whether the file is one of GHC's shared libraries, the runtime system's included. */
bool pv_ghc_is_library(const struct pv_image *image);

#endif
