#include "runtime/gambit/gambit.h"

#include "runtime/gambit/running.h"

#define LONGEST_TEXT 1024

void pv_gambit_forget(struct pv_gambit *gambit)
{
	struct pv_gambit_now *now = &gambit->now;
	pv_memory_clear(&gambit->memory);
	pv_vec_deinit(&now->sections);
	pv_vec_deinit(&now->stills);
	pv_map_deinit(&now->types, NULL);
	pv_gambit_running_destroy(now->running);
	*now = (struct pv_gambit_now){0};
	gambit->epoch = gambit->runtime.target->epoch;
}

struct pv_error *pv_gambit_leave(struct pv_gambit *gambit, struct pv_error *error)
{
	struct pv_error *failure = gambit->memory.failure;
	if (!failure)
		return error;
	gambit->memory.failure = NULL;
	pv_error_free(error);
	pv_gambit_forget(gambit);
	return failure;
}

bool pv_gambit_is(struct pv_gambit *gambit, uint64_t value, unsigned subtype, uint64_t fields)
{
	if (value % GAMBIT_WORD != (subtype == GAMBIT_PAIR ? GAMBIT_TAG_PAIR : GAMBIT_TAG_SUBTYPED))
		return false;
	uint64_t header = pv_gambit_header(gambit, value);
	return pv_gambit_subtype(header) == subtype && pv_gambit_words(header) >= fields;
}

const char *pv_gambit_string(struct pv_gambit *gambit, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *string = pv_pool_vprintf(&gambit->strings, format, args);
	va_end(args);
	return pv_gambit_allocated(gambit, string != NULL) ? string : "?";
}

const char *pv_gambit_keep(struct pv_gambit *gambit, struct pv_text *text)
{
	pv_gambit_allocated(gambit, !text->failed);
	const char *kept = pv_gambit_string(gambit, "%s", text->data ? text->data : "");
	pv_text_deinit(text);
	return kept;
}

void pv_gambit_write_character(struct pv_text *out, uint32_t character)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	if (character < ' ' || (character >= 0x7f && character < 0xa0) ||
	    (character >= 0xd800 && character < 0xe000) || character > 0x10ffff) {
		pv_text_printf(out, "\\x%" PRIx32 ";", character);
		return;
	}
	unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	uint8_t bytes[4] = {leads[more] | character >> 6 * more};
	for (unsigned i = 1; i <= more; i++)
		bytes[i] = 0x80 | (character >> 6 * (more - i) & 0x3f);
	pv_text_append(out, bytes, more + 1);
}

const char *pv_gambit_text(struct pv_gambit *gambit, uint64_t value)
{
	if (pv_gambit_is(gambit, value, GAMBIT_SYMBOL, 1) ||
	    pv_gambit_is(gambit, value, GAMBIT_KEYWORD, 1)) {
		value = pv_gambit_field(gambit, value, 0);
		if (pv_gambit_tag(value) == GAMBIT_TAG_FIXNUM)
			return pv_gambit_string(gambit, "g%" PRId64, pv_gambit_fixnum(value));
	}
	if (!pv_gambit_is(gambit, value, GAMBIT_STRING, 0))
		return NULL;
	struct pv_text text = {0};
	uint64_t length = pv_gambit_bytes(pv_gambit_header(gambit, value)) / sizeof(uint32_t);
	for (uint64_t i = 0; i < PV_MIN(length, LONGEST_TEXT); i++)
		pv_gambit_write_character(
			&text,
			pv_memory_field(&gambit->memory, pv_gambit_slot(value, 0) + 4 * i, 4));
	return pv_gambit_keep(gambit, &text);
}
