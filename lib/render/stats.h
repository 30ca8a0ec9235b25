/* The text of `stats`, from its JSON document. */
#ifndef PV_RENDER_STATS_H
#define PV_RENDER_STATS_H

#include "render/write.h"

void pv_write_stats(const json_t *document, struct pv_text *out);

/* Its parts. The last two take the values of their own keys. */
void pv_write_figures(const json_t *document, struct pv_text *out);
void pv_write_watch(const json_t *watch, struct pv_text *out);
void pv_write_growth(const json_t *growth, struct pv_text *out);
/* What a key of `memory` stands for, or NULL. */
const char *pv_stats_part_meaning(const char *key);

#endif
