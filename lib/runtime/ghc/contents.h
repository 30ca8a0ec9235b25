/* How String, ByteString and Text are laid out. */
#ifndef PV_RUNTIME_GHC_CONTENTS_H
#define PV_RUNTIME_GHC_CONTENTS_H

#include "runtime/contents.h"
#include "runtime/ghc/ghc.h"

#define PV_GHC_CONS "GHC.Types.:"
#define PV_GHC_CHAR "GHC.Types.C#"

enum pv_ghc_encoding {
	PV_GHC_BYTES,
	PV_GHC_UTF8,
	PV_GHC_UTF16
};

struct pv_ghc_slice {
	struct pv_slice bytes;
	enum pv_ghc_encoding encoding;
	pv_addr rest; /* what follows a chunk that `continues` */
};

extern const struct pv_contents_ops pv_ghc_contents;

/* False unless the closure is a ByteString or a Text of some kind, or a chunk of one. */
bool pv_ghc_slice(struct pv_ghc *ghc, pv_addr closure, struct pv_ghc_slice *slice);

#endif
