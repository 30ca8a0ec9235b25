/* The formats of `export`. Each streams its file, so that its memory does not grow with that. */
#ifndef PV_QUERY_EXPORT_H
#define PV_QUERY_EXPORT_H

#include "query/query.h"
#include "render/sink.h"

struct pv_export {
	struct pv_session *session;
	const struct pv_request *request;
	struct pv_sink sink;
};

struct pv_error *pv_export_jsonl(struct pv_export *export);
struct pv_error *pv_export_events(struct pv_export *export);

#endif
