/* The collector's figures as JSON, for `stats` and for exports. Each gives a new reference. */
#ifndef PV_QUERY_FIGURES_H
#define PV_QUERY_FIGURES_H

#include "render/json.h"
#include "session/history.h"

/* `previous` may be NULL if it is not known. */
json_t *pv_collection_json(const struct pv_collection *collection,
			   const struct pv_collection *previous);
json_t *pv_totals_json(const struct pv_session_totals *totals);

#endif
