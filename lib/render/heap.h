/* The text of the queries about the heap, each written from its JSON document. */
#ifndef PV_RENDER_HEAP_H
#define PV_RENDER_HEAP_H

#include "render/write.h"

void pv_write_census(const json_t *document, struct pv_text *out);
void pv_write_objects(const json_t *document, struct pv_text *out);
void pv_write_dominators(const json_t *document, struct pv_text *out);
void pv_write_inspect(const json_t *document, struct pv_text *out);
void pv_write_retainers(const json_t *document, struct pv_text *out);
void pv_write_roots(const json_t *document, struct pv_text *out);
/* A path's root and steps, a line to each, with what repeats folded. */
void pv_write_path(const json_t *path, struct pv_text *out);

/* "Main.Module at 0x4200012340" */
static inline void pv_write_object(struct pv_text *out, const json_t *object)
{
	pv_write_key(out, object, "type");
	pv_text_printf(out, " at ");
	pv_write_key(out, object, "address");
}
/* Moves `*index` past one line's worth of the listed steps, and gives how many it stood for. */
uint64_t pv_path_pass_line(const json_t *steps, size_t *index);

#endif
