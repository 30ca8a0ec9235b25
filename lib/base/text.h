/*
 * A growing string, which starts as {0}. Running out of memory is remembered, so a writer checks
 * once, at the end.
 */
#ifndef PV_BASE_TEXT_H
#define PV_BASE_TEXT_H

#include <stdarg.h>

#include "base/base.h"

struct pv_text {
	char *data; /* NUL-terminated, or NULL while nothing has been added */
	size_t length, capacity;
	bool failed;
};

void pv_text_deinit(struct pv_text *text);
void pv_text_append(struct pv_text *text, const void *bytes, size_t length);
PV_PRINTF(2, 3) void pv_text_printf(struct pv_text *text, const char *format, ...);
PV_PRINTF(2, 0) void pv_text_vprintf(struct pv_text *text, const char *format, va_list args);
/* Appends a word as bash would take it, with no control character left in it. */
void pv_text_shell_word(struct pv_text *text, const char *word);
/* Hands over the string, to be freed, and empties `text`. NULL if memory ran out. */
char *pv_text_take(struct pv_text *text);

/* A new string, to be freed. NULL if memory ran out. */
PV_PRINTF(1, 2) char *pv_format(const char *format, ...);

#endif
