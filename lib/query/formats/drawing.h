/* The answers of `retainers` and `trace`, drawn in Graphviz's language. */
#ifndef PV_QUERY_FORMATS_DRAWING_H
#define PV_QUERY_FORMATS_DRAWING_H

#include "query/export.h"
#include "query/formats/names.h"

/* Starts as {.export}. What two paths have in common is drawn once. */
struct pv_drawing {
	struct pv_export *export;
	struct pv_names drawn; /* the keys of the nodes and edges; a node is known by its number */
	struct pv_text label;  /* of the next of them, with its lines between newlines */
};

void pv_drawing_begin(struct pv_drawing *drawing);
/* Adds the title, from the export's content, unless there is an `error`. Gives that or a new one.
 */
struct pv_error *pv_drawing_end(struct pv_drawing *drawing, struct pv_error *error);

/* These two take an answer of `retainers`. `trace` is about the same object, or is NULL. */
struct pv_error *pv_draw_type(struct pv_drawing *drawing, const json_t *retainers);
struct pv_error *pv_draw_object(struct pv_drawing *drawing, const json_t *retainers,
				const json_t *trace);

#endif
