#include "session/address.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

static const char *past_blanks(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* `print` writes "$1 = (StgClosure *) " before a pointer. */
static const char *past_introduction(const char *text)
{
	text = past_blanks(text);
	size_t number = *text == '$' ? 1 + strspn(text + 1, DIGITS) : 0;
	if (number > 1 && !strncmp(text + number, " = ", 3))
		text += number + 3;
	const char *close = *text == '(' ? strchr(text, ')') : NULL;
	return close && close[-1] == '*' ? past_blanks(close + 1) : text;
}

/* `x` writes "0x10:" or "0x10 <symbol>:", and findPtr "0x10 = Module(0x20, 0x30)". */
static bool is_trailer(const char *rest)
{
	const char *word = past_blanks(rest);
	if (!*word || *rest == ':')
		return true;
	if (strchr(",).", *rest))
		return !*past_blanks(rest + 1);
	return !strncmp(rest, " = ", 3) || (word > rest && *word == '<' && strchr(word, '>'));
}

bool pv_parse_address(const char *text, uint64_t *value)
{
	text = past_introduction(text);
	bool prefixed = !strncasecmp(text, "0x", 2);
	if (!prefixed && !strspn(text, DIGITS))
		return false;
	text += prefixed ? 2 : 0;
	size_t length = strspn(text, HEX_DIGITS);
	if (!length || !is_trailer(text + length))
		return false;
	errno = 0;
	*value = strtoull(text, NULL, prefixed || strspn(text, DIGITS) < length ? 16 : 10);
	return !errno;
}
