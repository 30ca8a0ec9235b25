/* The stacks that a request asks for: of the code that allocated, or of what retains. */
#ifndef PV_QUERY_FORMATS_PROFILE_H
#define PV_QUERY_FORMATS_PROFILE_H

#include "query/export.h"
#include "query/formats/stacks.h"

/*
 * Inits and fills `stacks`, and says what they are in the export's content. With `both`, a sample
 * of what is live comes with one of all that was allocated.
 */
struct pv_error *pv_export_stacks(struct pv_export *export, bool both, struct pv_stacks *stacks);

/* Part of that: every live object, under its root and the types that dominate it. */
struct pv_error *pv_add_retainer_stacks(struct pv_export *export, struct pv_stacks *stacks);

#endif
