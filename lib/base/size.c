#include "base/size.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

bool pv_scan_decimal(const char **text, uint64_t unit, uint64_t *value)
{
	const char *next = *text;
	uint64_t whole = 0;
	bool fits = true;
	size_t digits = strspn(next, DIGITS);
	for (size_t i = 0; i < digits; i++)
		fits = fits && !__builtin_mul_overflow(whole, 10, &whole) &&
		       !__builtin_add_overflow(whole, *next++ - '0', &whole);
	if (!fits)
		return false;
	long double fraction = 0, weight = 1;
	if (*next == '.')
		for (next++; *next >= '0' && *next <= '9'; next++, digits++)
			fraction += (*next - '0') * (weight /= 10);
	*text = next;
	return digits && !__builtin_mul_overflow(whole, unit, value) &&
	       !__builtin_add_overflow(*value, (uint64_t)(fraction * unit + 0.5L), value);
}

bool pv_parse_size(const char *text, uint64_t *bytes)
{
	static const char prefixes[] = "kmgt";
	text += strspn(text, " ");
	const char *suffix = text + strspn(text, DIGITS ".");
	suffix += strspn(suffix, " ");
	const char *prefix = *suffix ? strchr(prefixes, *suffix | 0x20) : NULL;
	uint64_t unit = prefix ? UINT64_C(1) << 10 * (prefix - prefixes + 1) : 1;
	const char *rest = suffix + (prefix != NULL);
	if (*rest && strcasecmp(rest, "b") != 0 && (!prefix || strcasecmp(rest, "ib") != 0))
		return false;
	return pv_scan_decimal(&text, unit, bytes) && text + strspn(text, " ") == suffix;
}
