/* The options of `stats` that look at the heap more than once: --watch and --max-growth. */
#ifndef PV_QUERY_STATS_WATCH_H
#define PV_QUERY_STATS_WATCH_H

#include "query/query.h"

/* Adds the figures of the present moment to `document`, in place of any earlier ones. */
typedef struct pv_error *pv_stats_look(struct pv_session *session, json_t *document);

/* Looks once, or with --watch many times, and adds `watch` and `growth`. */
struct pv_error *pv_stats_watch(struct pv_session *session, const struct pv_request *request,
				pv_stats_look *look, json_t *document);

#endif
