/* An output file that is written as it is made, and appears whole or not at all. */
#ifndef PV_RENDER_SINK_H
#define PV_RENDER_SINK_H

#include "base/draft.h"
#include "render/json.h"

struct pv_sink {
	struct pv_text text; /* append to this */
	struct pv_draft draft;
	uint64_t bytes, records;
};

/* After a success, `pv_sink_close` must be called. */
struct pv_error *pv_sink_open(struct pv_sink *sink, const char *path);
/* Writes out what has gathered, if that is enough. */
struct pv_error *pv_sink_spill(struct pv_sink *sink);
/* The same, at the end of a record. */
struct pv_error *pv_sink_next(struct pv_sink *sink);
/* A record of one line of JSON. Takes the reference, which may be NULL. */
struct pv_error *pv_sink_json(struct pv_sink *sink, json_t *value);
/* Keeps the file unless there is an `error`. Gives that, or a new one. */
struct pv_error *pv_sink_close(struct pv_sink *sink, struct pv_error *error);

/* Appends compact JSON, in ASCII. Takes the reference, which may be NULL. */
void pv_write_json(struct pv_text *out, json_t *value);

#endif
