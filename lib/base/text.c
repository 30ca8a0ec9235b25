#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/vec.h"

void pv_text_deinit(struct pv_text *text)
{
	free(text->data);
	*text = (struct pv_text){0};
}

static bool make_room(struct pv_text *text, size_t more)
{
	if (!text->failed && !pv_grow(&text->data, &text->capacity, text->length + more + 1, 1))
		text->failed = true;
	return !text->failed;
}

void pv_text_append(struct pv_text *text, const void *bytes, size_t length)
{
	if (!make_room(text, length))
		return;
	if (length)
		memcpy(text->data + text->length, bytes, length);
	text->length += length;
	text->data[text->length] = '\0';
}

void pv_text_vprintf(struct pv_text *text, const char *format, va_list args)
{
	va_list again;
	va_copy(again, args);
	int length = vsnprintf(NULL, 0, format, args);
	if (length < 0)
		text->failed = true;
	else if (make_room(text, length))
		text->length += vsnprintf(text->data + text->length, length + 1UL, format, again);
	va_end(again);
}

void pv_text_printf(struct pv_text *text, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	pv_text_vprintf(text, format, args);
	va_end(args);
}

void pv_text_shell_word(struct pv_text *text, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
	bool is_printable = true;
	for (const char *at = word; *at; at++)
		is_printable &= *at >= ' ' && *at <= '~' && *at != '\'';
	if (is_printable) {
		pv_text_printf(text, *word && !word[strspn(word, plain)] ? "%s" : "'%s'", word);
		return;
	}
	pv_text_printf(text, "$'");
	for (const unsigned char *at = (const unsigned char *)word; *at; at++)
		pv_text_printf(text,
			       *at < ' ' || *at > '~' ? "\\x%02x"
			       : strchr("'\\", *at)   ? "\\%c"
						      : "%c",
			       *at);
	pv_text_printf(text, "'");
}

char *pv_text_take(struct pv_text *text)
{
	pv_text_append(text, "", 0);
	char *string = NULL;
	if (!text->failed) {
		string = text->data;
		text->data = NULL;
	}
	pv_text_deinit(text);
	return string;
}

char *pv_format(const char *format, ...)
{
	struct pv_text text = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&text, format, args);
	va_end(args);
	return pv_text_take(&text);
}
