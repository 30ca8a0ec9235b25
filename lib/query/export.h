/* The formats of `export`. Each streams its file, so that its memory does not grow with that. */
#ifndef PV_QUERY_EXPORT_H
#define PV_QUERY_EXPORT_H

#include "query/query.h"
#include "render/sink.h"

struct pv_export {
	struct pv_session *session;
	const struct pv_request *request;
	struct pv_sink sink;
	json_t *document;	/* the answer, to which a format may add keys */
	struct pv_text content; /* what the file has, such as "live bytes by type"; may be empty */
};

/* Refuses the first of these options, between spaces, that was given. `what` follows "apply to". */
struct pv_error *pv_export_refuse(const struct pv_export *export, const char *options,
				  const char *what);

struct pv_error *pv_export_pprof(struct pv_export *export);
struct pv_error *pv_export_heapsnapshot(struct pv_export *export);
struct pv_error *pv_export_hp(struct pv_export *export);
struct pv_error *pv_export_folded(struct pv_export *export);
struct pv_error *pv_export_dot(struct pv_export *export);
struct pv_error *pv_export_jsonl(struct pv_export *export);
struct pv_error *pv_export_events(struct pv_export *export);
struct pv_error *pv_export_own_dump(struct pv_export *export);

/* Whether the request for `hp` is about the run up to the moment, and needs no heap at it. */
bool pv_export_hp_spans_run(const struct pv_request *request);

#endif
