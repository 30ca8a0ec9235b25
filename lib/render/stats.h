/* The text of `stats`, from its JSON document. */
#ifndef PV_RENDER_STATS_H
#define PV_RENDER_STATS_H

#include "render/write.h"

void pv_write_stats(const json_t *document, struct pv_text *out);

#endif
