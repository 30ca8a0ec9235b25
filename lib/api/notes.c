#include "api/notes.h"

#include <string.h>

void pv_api_notes_clear(struct pv_api_notes *notes)
{
	pv_vec_each(warning, &notes->warnings)
		free(*warning);
	pv_vec_deinit(&notes->warnings);
	notes->shown = (struct provenance_notes){.collections = -1};
}

static struct pv_error *add_warning(struct pv_api_notes *notes, const char *line, size_t length)
{
	pv_vec_each(warning, &notes->warnings)
		if (!strncmp(*warning, line, length) && !(*warning)[length])
			return NULL;
	char *copy = strndup(line, length);
	if (!copy || !pv_vec_push(&notes->warnings, copy)) {
		free(copy);
		return pv_error_no_memory();
	}
	notes->shown.warnings = (const char *const *)notes->warnings.items;
	notes->shown.warning_count = notes->warnings.count;
	return NULL;
}

struct pv_error *pv_api_notes_add(struct pv_api_notes *notes, const struct pv_answer_notes *more)
{
	notes->shown.moment = more->moment.name;
	notes->shown.collections = more->moment.name ? more->moment.collections : -1;
	notes->shown.partial |= more->partial;
	if (more->warnings.failed)
		return pv_error_no_memory();
	for (const char *line = more->warnings.data; line && *line;) {
		size_t length = strcspn(line, "\n");
		PV_TRY(add_warning(notes, line, length));
		line += length + (line[length] == '\n');
	}
	return NULL;
}
