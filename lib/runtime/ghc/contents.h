/* How String, ByteString and Text are laid out. */
#ifndef PV_RUNTIME_GHC_CONTENTS_H
#define PV_RUNTIME_GHC_CONTENTS_H

#include "runtime/contents.h"
#include "runtime/ghc/ghc.h"

#define PV_GHC_CONS "GHC.Types.:"
#define PV_GHC_CHAR "GHC.Types.C#"

struct pv_ghc_slice {
	struct pv_slice bytes;
	unsigned unit; /* 1 for bytes, and 2 for UTF-16 */
	pv_addr rest;  /* what follows a chunk that `continues` */
};

extern const struct pv_contents_ops pv_ghc_contents;

/* False unless the closure is a ByteString or a Text of some kind, or a chunk of one. */
bool pv_ghc_slice(struct pv_ghc *ghc, pv_addr closure, struct pv_ghc_slice *slice);

#endif
