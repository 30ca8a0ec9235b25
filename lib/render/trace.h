/* The answers of `trace`, `goto` and `follow`, as JSON and then as text. */
#ifndef PV_RENDER_TRACE_H
#define PV_RENDER_TRACE_H

#include "analysis/trace.h"
#include "render/write.h"

/* `allocation`, `blame` and `forced_by`. A static object's trace is empty. */
json_t *pv_json_origin(const struct pv_trace *trace);
/* The same three keys, from what the object itself shows. */
json_t *pv_json_birthmark(const struct pv_birthmark *mark, const struct pv_place *blame);
/* Of an object with those keys: the blame, or else the allocation; NULL if it has neither. */
json_t *pv_json_site(const json_t *origin);
/* The program's own frames; or the first, if the runtime made the object with none on the stack. */
json_t *pv_json_program_frames(const pv_place_vec *stack);
json_t *pv_json_moves(const struct pv_trace *trace);
json_t *pv_json_fate(const struct pv_fate *fate);

void pv_write_trace(const json_t *document, struct pv_text *out);
void pv_write_goto(const json_t *document, struct pv_text *out);
void pv_write_follow(const json_t *document, struct pv_text *out);

#endif
