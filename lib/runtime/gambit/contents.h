/* A string and a u8vector are each a buffer of their own. There are no chains, and no slices. */
#ifndef PV_RUNTIME_GAMBIT_CONTENTS_H
#define PV_RUNTIME_GAMBIT_CONTENTS_H

#include "runtime/contents.h"

extern const struct pv_contents_ops pv_gambit_contents;

#endif
