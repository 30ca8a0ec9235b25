#include "query/formats/labels.h"

#include <string.h>

#include "render/utf8.h"
#include "render/write.h"

/* XML, and so the SVG that a reader draws, may not have the last two of the first plane. */
#define FIRST_NOT_XML 0xfffe
#define LAST_NOT_XML 0xffff

void pv_label_safe(struct pv_text *out, const char *text, const char *reserved)
{
	struct pv_text safe = {0};
	pv_write_safe(&safe, text);
	size_t at = 0;
	while (at < safe.length && at < PV_LONGEST_LABEL) {
		uint32_t c = 0;
		size_t length = PV_MAX(pv_utf8_decode(safe.data + at, safe.length - at, &c), 1);
		if (length == 1 && strchr(reserved, (int)c))
			pv_text_printf(out, "\\x%02" PRIx32, c);
		else if (c >= FIRST_NOT_XML && c <= LAST_NOT_XML)
			pv_text_printf(out, "\\u%04" PRIx32, c);
		else
			pv_text_append(out, safe.data + at, length);
		at += length;
	}
	pv_text_printf(out, "%s", at < safe.length ? "..." : "");
	out->failed |= safe.failed;
	pv_text_deinit(&safe);
}

/* The nearest symbol may be another function's, so it is never given as the name. */
void pv_label_function(struct pv_text *out, const struct pv_place *place)
{
	if (place->function)
		pv_text_printf(out, "%s", place->function);
	else if (place->module && (strchr(place->module, '.') || !place->symbol))
		pv_text_printf(out, "(unnamed, in %s)", place->module);
	else if (place->symbol)
		pv_text_printf(out, "(unnamed, near %s)", place->symbol);
	else
		pv_text_printf(out, "(unnamed, at 0x%" PRIx64 ")", place->pc);
}

void pv_label_site(struct pv_text *out, const struct pv_place *place)
{
	pv_label_function(out, place);
	if (place->file && place->line)
		pv_text_printf(out, " (%s:%u)", place->file, place->line);
}

void pv_label_root(struct pv_text *out, struct pv_runtime *runtime, const struct pv_start *start)
{
	struct pv_root root;
	runtime->ops->name_root(runtime, start, NULL, &root);
	json_t *description = pv_json_root(&root);
	pv_write_root(out, description);
	out->failed |= !description;
	json_decref(description);
}

void pv_label_program(struct pv_text *out, struct pv_session *session)
{
	struct pv_target *target = pv_session_target(session);
	const struct pv_image *images;
	const char *name = "program";
	size_t count = 0;
	if (!pv_succeeded(target->ops->images(target, &images, &count)))
		count = 0;
	for (size_t i = 0; i < count; i++)
		if (images[i].is_program && images[i].name)
			name = images[i].name;
	const char *slash = strrchr(name, '/');
	pv_text_printf(out, "%s", slash ? slash + 1 : name);
}

void pv_label_title(struct pv_text *out, const struct pv_export *export)
{
	struct pv_runtime *runtime;
	bool is_partial = pv_session_is_partial(export->session) ||
			  pv_session_target(export->session)->is_truncated ||
			  (pv_succeeded(pv_session_runtime(export->session, &runtime)) &&
			   runtime->is_partial);
	pv_label_program(out, export->session);
	pv_text_printf(out, "%s: %s", is_partial ? " (partial)" : "",
		       export->content.data ? export->content.data : "");
}
