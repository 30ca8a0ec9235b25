#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#undef pv_error
#undef pv_error_errno
#undef pv_error_no_memory

static struct pv_error no_memory = {PV_ERR_NO_MEMORY, "Out of memory."};

struct pv_error *pv_error_no_memory(void)
{
	return &no_memory;
}

static struct pv_error *wrap(enum pv_error_code code, struct pv_text *text)
{
	char *message = pv_text_take(text);
	struct pv_error *error = message ? malloc(sizeof(*error)) : NULL;
	if (!error) {
		free(message);
		return &no_memory;
	}
	*error = (struct pv_error){code, message};
	return error;
}

struct pv_error *pv_error(enum pv_error_code code, const char *format, ...)
{
	struct pv_text text = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&text, format, args);
	va_end(args);
	return wrap(code, &text);
}

struct pv_error *pv_error_errno(const char *format, ...)
{
	int number = errno;
	struct pv_text text = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&text, format, args);
	va_end(args);
	pv_text_printf(&text, ": %s.", strerror(number));
	return wrap(PV_ERR_SYSTEM, &text);
}

void pv_error_free(struct pv_error *error)
{
	if (!error || error == &no_memory)
		return;
	free(error->message);
	free(error);
}

const char *pv_error_code_name(enum pv_error_code code)
{
#define NAME(code, name) [code] = (name),
	static const char *const names[] = {PV_ERROR_CODES(NAME)};
#undef NAME
	return names[code];
}
