#include "runtime/ghc/numbers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/ghc/mangling.h"
#include "runtime/ghc/types.h"

#define MAX_LIMBS 8 /* of 32 bits, in an Integer that is written out */
#define BILLION 1000000000

/* The fewest digits that read back as the same number. Gives the power of ten of the first. */
static int shortest_digits(double number, bool narrow, char digits[32])
{
	char text[32];
	for (int precision = 0; precision < 17; precision++) {
		snprintf(text, sizeof(text), "%.*e", precision, number);
		if (narrow ? strtof(text, NULL) == (float)number : strtod(text, NULL) == number)
			break;
	}
	/* The point is the locale's, and that is GDB's to choose. */
	const char *at = text;
	for (; *at != 'e'; at++)
		if (*at >= '0' && *at <= '9')
			*digits++ = *at;
	*digits = '\0';
	return (int)strtol(at + 1, NULL, 10);
}

static void show_real(double number, bool narrow, struct pv_text *out)
{
	if (signbit(number) && !isnan(number)) {
		pv_text_printf(out, "-");
		number = -number;
	}
	if (!isfinite(number)) {
		pv_text_printf(out, isnan(number) ? "NaN" : "Infinity");
		return;
	}
	char digits[32] = {0};
	int power = shortest_digits(number, narrow, digits), count = (int)strlen(digits);
	if (power == -1)
		pv_text_printf(out, "0.%s", digits);
	else if (power < 0 || power >= 7)
		pv_text_printf(out, "%c.%se%d", *digits, count > 1 ? digits + 1 : "0", power);
	else if (count > power + 1)
		pv_text_printf(out, "%.*s.%s", power + 1, digits, digits + power + 1);
	else
		pv_text_printf(out, "%s%.*s.0", digits, power + 1 - count, "000000");
}

/* Divides in place, and gives the remainder. */
static uint32_t take_nine_digits(uint32_t limbs[MAX_LIMBS])
{
	uint64_t rest = 0;
	for (int i = MAX_LIMBS; i-- > 0;) {
		rest = rest << 32 | limbs[i];
		limbs[i] = rest / BILLION;
		rest %= BILLION;
	}
	return rest;
}

static bool show_big(struct pv_ghc *ghc, pv_addr array, bool negative, struct pv_text *out)
{
	uint32_t limbs[MAX_LIMBS] = {0}, groups[MAX_LIMBS + 1];
	uint64_t size = pv_ghc_word(ghc, array + GHC_AT(ghc, ARRAY_LENGTH));
	if (!pv_ghc_closure_is(ghc, array, GHC_ARR_WORDS))
		return false;
	if (size > sizeof(limbs)) {
		pv_text_printf(out, "<%s number of %" PRIu64 " bytes>",
			       negative ? "negative" : "positive", size);
		return true;
	}
	if (pv_memory_read(&ghc->memory, array + GHC_AT(ghc, BYTES_PAYLOAD), limbs, size) < size)
		return false;
	size_t top = 0;
	for (size_t i = 0; i < PV_COUNT(groups); i++) {
		groups[i] = take_nine_digits(limbs);
		top = groups[i] ? i : top;
	}
	pv_text_printf(out, "%s%" PRIu32, negative ? "-" : "", groups[top]);
	while (top-- > 0)
		pv_text_printf(out, "%09" PRIu32, groups[top]);
	return true;
}

static bool show_plain(struct pv_ghc *ghc, const char *name, uint64_t bits, struct pv_text *out)
{
	union {
		uint64_t bits;
		double wide;
		float narrow;
	} number = {bits};
	bool negative = !strcmp(name, "GHC.Num.Integer.IN");
	if (negative || !strcmp(name, "GHC.Num.Integer.IP") || !strcmp(name, "GHC.Num.Natural.NB"))
		return show_big(ghc, bits & ~GHC_TAG_MASK, negative, out);
	/* The rest of a narrow number's word is never written. */
	unsigned spare = -strtoul(name + strcspn(name, "12345678"), NULL, 10) % 64;
	if (!strcmp(name, "GHC.Types.I#") || !strcmp(name, "GHC.Num.Integer.IS") ||
	    pv_ghc_has_prefix(name, "GHC.Int.I"))
		pv_text_printf(out, "%" PRId64, (int64_t)(bits << spare) >> spare);
	else if (!strcmp(name, "GHC.Types.W#") || !strcmp(name, "GHC.Num.Natural.NS") ||
		 pv_ghc_has_prefix(name, "GHC.Word.W"))
		pv_text_printf(out, "%" PRIu64, bits << spare >> spare);
	else if (!strcmp(name, "GHC.Types.D#"))
		show_real(number.wide, false, out);
	else if (!strcmp(name, "GHC.Types.F#"))
		show_real(number.narrow, true, out);
	else
		return false;
	return true;
}

bool pv_ghc_show_number(struct pv_ghc *ghc, pv_addr closure, bool is_argument, struct pv_text *out)
{
	struct pv_ghc_info *info = pv_ghc_closure_info(ghc, closure);
	struct pv_text number = {0};
	bool shown = info && show_plain(ghc, pv_ghc_classic_name(ghc, info),
					pv_ghc_word(ghc, closure + GHC_AT(ghc, PAYLOAD)), &number);
	if (number.data)
		pv_text_printf(out, is_argument && *number.data == '-' ? "(%s)" : "%s",
			       number.data);
	out->failed |= number.failed;
	pv_text_deinit(&number);
	return shown;
}
