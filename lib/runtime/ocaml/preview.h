/* A value's contents: as text for people, and as bytes for the analyses. */
#ifndef PV_RUNTIME_OCAML_PREVIEW_H
#define PV_RUNTIME_OCAML_PREVIEW_H

#include "runtime/contents.h"

struct pv_error *pv_ocaml_preview(struct pv_runtime *runtime, const struct pv_object *object,
				  size_t width, struct pv_text *out);
/* contents.c */
extern const struct pv_contents_ops pv_ocaml_contents;

#endif
