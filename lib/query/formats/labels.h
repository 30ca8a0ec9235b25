/* What the formats call things, and how a name from the target is made fit for any of them. */
#ifndef PV_QUERY_FORMATS_LABELS_H
#define PV_QUERY_FORMATS_LABELS_H

#include "analysis/texts.h"
#include "query/export.h"

/* Some readers have fixed buffers. */
#define PV_LONGEST_LABEL 1000

/*
 * Appends one line of valid UTF-8 with no control character, as `pv_write_safe` does, cut short
 * after PV_LONGEST_LABEL bytes. The ASCII characters in `reserved` become \x3b and the like too.
 */
void pv_label_safe(struct pv_text *out, const char *text, const char *reserved);

/* The rest append text that has yet to be made safe. */
void pv_label_function(struct pv_text *out, const struct pv_place *place);
/* The same, with " (FILE:LINE)" if that is known. */
void pv_label_site(struct pv_text *out, const struct pv_place *place);
void pv_label_root(struct pv_text *out, struct pv_runtime *runtime, const struct pv_start *start);
/* The name of the program's file, without its folder. */
void pv_label_program(struct pv_text *out, struct pv_session *session);
/* "Modules: live bytes by type", and whether that is partial, since a file travels alone. */
void pv_label_title(struct pv_text *out, const struct pv_export *export);

/* The key of the type under which `census` counts the object. */
static inline uint64_t pv_census_type(const struct pv_texts *texts, const struct pv_object *object)
{
	return object->type == texts->cell_type && pv_marks_has(&texts->cells, object->address)
		       ? PV_TYPE_STRING
		       : object->type;
}

#endif
