/* The answer of `sites`, as JSON and then as text. */
#ifndef PV_RENDER_SITES_H
#define PV_RENDER_SITES_H

#include "analysis/sites.h"
#include "render/write.h"

/* To the nearest whole number. */
json_t *pv_json_estimate(double value);
/* A place with every key, even if nothing is known of it. */
json_t *pv_json_site_place(const struct pv_place *place);
json_t *pv_json_sites(const struct pv_sites *sites, bool allocated);
json_t *pv_json_suspects(const struct pv_profile *profile, const struct pv_sites *sites);
json_t *pv_json_over_time(const struct pv_profile *profile, const struct pv_sites *sites,
			  const struct pv_sites *types);

void pv_write_sites(const json_t *document, struct pv_text *out);
/* Its parts: the table, and the sites that keep growing. */
void pv_write_site_table(const json_t *document, size_t rows, struct pv_text *out);
void pv_write_suspects(const json_t *document, size_t rows, struct pv_text *out);

#endif
