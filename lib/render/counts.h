/* The part of `calls` that --count adds, as JSON and then as text. */
#ifndef PV_RENDER_COUNTS_H
#define PV_RENDER_COUNTS_H

#include "analysis/counts.h"
#include "render/write.h"

json_t *pv_json_counts(const struct pv_counts *counts);
void pv_write_counts(const json_t *counts, size_t limit, struct pv_text *out);

#endif
