/* The answer of `calls`, as JSON and then as text. */
#ifndef PV_RENDER_CALLS_H
#define PV_RENDER_CALLS_H

#include "analysis/calls.h"
#include "render/write.h"

/* `unit` ends the names of the amounts' keys, as in "self_bytes". */
json_t *pv_json_functions(const struct pv_call_graph *graph, const char *unit);
/* The name in an object that has the keys `function` and `symbol`. */
void pv_write_function(struct pv_text *out, const json_t *function);
void pv_write_calls(const json_t *document, struct pv_text *out);

#endif
