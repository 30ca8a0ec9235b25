#include "runtime/gambit/preview.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/gambit/objects.h"
#include "runtime/gambit/types.h"

#define DEEPEST 6
#define DOUBLE_DIGITS 17

struct writer {
	struct pv_gambit *gambit;
	struct pv_text *out;
	size_t limit;
	unsigned depth;
};

static void write_value(struct writer *writer, uint64_t value);

/* Ends a sequence that has run out of room. */
static bool is_full(struct writer *writer)
{
	if (writer->out->length < writer->limit && !writer->out->failed)
		return false;
	pv_text_printf(writer->out, "…");
	return true;
}

static void write_special(struct writer *writer, int64_t number)
{
	static const char *const names[] = {"#f",	  "#t",	       "()",	    "#!eof",
					    "#!void",	  "#<absent>", "#!unbound", "#!unbound2",
					    "#!optional", "#!key",     "#!rest"};
	if (number == ' ' || number == '\n') {
		pv_text_printf(writer->out, number == ' ' ? "#\\space" : "#\\newline");
	} else if (number >= 0 && number < ' ') {
		pv_text_printf(writer->out, "#\\x%" PRIx64, number);
	} else if (number >= 0) {
		pv_text_printf(writer->out, "#\\");
		pv_gambit_write_character(writer->out, (uint32_t)number);
	} else {
		pv_text_printf(writer->out, "%s",
			       -number <= (int64_t)PV_COUNT(names) ? names[-number - 1]
								   : "#<unused>");
	}
}

static void write_real(struct writer *writer, double real)
{
	char text[32];
	if (!isfinite(real)) {
		pv_text_printf(writer->out, isnan(real) ? "+nan.0"
					    : real < 0	? "-inf.0"
							: "+inf.0");
		return;
	}
	for (int digits = DOUBLE_DIGITS - 2; digits <= DOUBLE_DIGITS; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, real);
		if (strtod(text, NULL) == real)
			break;
	}
	pv_text_printf(writer->out, "%s%s", text, strpbrk(text, ".e") ? "" : ".");
}

static void write_element(struct writer *writer, unsigned subtype, pv_addr address, unsigned size)
{
	union {
		uint64_t bits;
		double real;
		float single;
	} element = {0};
	pv_memory_read(&writer->gambit->memory, address, &element, size);
	if (subtype == GAMBIT_F32VECTOR || subtype >= GAMBIT_F64VECTOR)
		write_real(writer, size == sizeof(float) ? element.single : element.real);
	else if (subtype == GAMBIT_S8VECTOR || subtype == GAMBIT_S16VECTOR ||
		 subtype == GAMBIT_S32VECTOR || subtype == GAMBIT_S64VECTOR)
		pv_text_printf(writer->out, "%" PRId64,
			       (int64_t)(element.bits << (64 - 8 * size)) >> (64 - 8 * size));
	else
		pv_text_printf(writer->out, "%" PRIu64, element.bits);
}

static void write_numbers(struct writer *writer, uint64_t value, uint64_t header)
{
	unsigned subtype = pv_gambit_subtype(header), size = pv_gambit_element_size(subtype);
	const char *name = pv_gambit_type_name(&writer->gambit->runtime, subtype);
	pv_text_printf(writer->out, "#%.*s(", (int)strcspn(name, "v"), name);
	for (uint64_t at = 0; at < pv_gambit_bytes(header); at += size) {
		pv_text_printf(writer->out, "%s", at ? " " : "");
		if (is_full(writer))
			break;
		write_element(writer, subtype, pv_gambit_slot(value, 0) + at, size);
	}
	pv_text_printf(writer->out, ")");
}

static void write_string(struct writer *writer, uint64_t value, uint64_t header)
{
	pv_text_printf(writer->out, "\"");
	for (uint64_t at = 0; at < pv_gambit_bytes(header) && !is_full(writer); at += 4) {
		uint32_t character =
			pv_memory_field(&writer->gambit->memory, pv_gambit_slot(value, 0) + at, 4);
		if (character == '"' || character == '\\' || character == '\n')
			pv_text_printf(writer->out, "\\");
		pv_gambit_write_character(writer->out, character == '\n' ? 'n' : character);
	}
	pv_text_printf(writer->out, "\"");
}

static void write_list(struct writer *writer, uint64_t value)
{
	struct pv_gambit *gambit = writer->gambit;
	for (const char *before = "("; pv_gambit_is(gambit, value, GAMBIT_PAIR, 2); before = " ") {
		pv_text_printf(writer->out, "%s", before);
		if (is_full(writer)) {
			value = GAMBIT_NULL;
			break;
		}
		write_value(writer, pv_gambit_field(gambit, value, GAMBIT_CAR));
		value = pv_gambit_field(gambit, value, GAMBIT_CDR);
	}
	if (value != GAMBIT_NULL) {
		pv_text_printf(writer->out, " . ");
		write_value(writer, value);
	}
	pv_text_printf(writer->out, ")");
}

/* A record's first field is its type. */
static void write_fields(struct writer *writer, uint64_t value, uint64_t header, const char *name)
{
	struct pv_gambit *gambit = writer->gambit;
	bool is_record = pv_gambit_subtype(header) == GAMBIT_STRUCTURE;
	pv_text_printf(writer->out, "#%s%s", name ? "<" : "(", name ? name : "");
	for (uint64_t i = is_record; i < pv_gambit_words(header); i++) {
		pv_text_printf(writer->out, "%s", i || name ? " " : "");
		if (is_full(writer))
			break;
		const char *field =
			is_record ? pv_gambit_record_field(gambit,
							   pv_gambit_field(gambit, value, 0), i)
				  : NULL;
		if (field)
			pv_text_printf(writer->out, "%s: ", field);
		write_value(writer, pv_gambit_field(gambit, value, i));
	}
	pv_text_printf(writer->out, name ? ">" : ")");
}

static void write_bignum(struct writer *writer, uint64_t value, uint64_t header)
{
	uint64_t low = pv_gambit_field(writer->gambit, value, 0), words = pv_gambit_words(header);
	if (words == 1)
		pv_text_printf(writer->out, "%" PRId64, (int64_t)low);
	else if (words == 2 && !pv_gambit_field(writer->gambit, value, 1))
		pv_text_printf(writer->out, "%" PRIu64, low);
	else
		pv_text_printf(writer->out, "#<bignum of %" PRIu64 " words>", words);
}

static void write_object(struct writer *writer, uint64_t value, const struct pv_object *object)
{
	struct pv_gambit *gambit = writer->gambit;
	uint64_t header = pv_gambit_header(gambit, value);
	const char *name = pv_gambit_type_name(&gambit->runtime, object->type), *text;
	unsigned subtype = gambit->types.items[object->type].subtype;
	if (subtype == GAMBIT_PAIR) {
		write_list(writer, value);
	} else if (subtype == GAMBIT_RATNUM) {
		write_value(writer, pv_gambit_field(gambit, value, 0));
		pv_text_printf(writer->out, "/");
		write_value(writer, pv_gambit_field(gambit, value, 1));
	} else if (subtype != GAMBIT_FRAME && pv_gambit_subtype(header) <= GAMBIT_JAZZ) {
		write_fields(writer, value, header, subtype == GAMBIT_VECTOR ? NULL : name);
	} else if ((subtype == GAMBIT_SYMBOL || subtype == GAMBIT_KEYWORD) &&
		   (text = pv_gambit_text(gambit, value))) {
		pv_text_printf(writer->out, "%s%s", text, subtype == GAMBIT_KEYWORD ? ":" : "");
	} else if (subtype == GAMBIT_PROCEDURE) {
		text = gambit->types.items[object->type].place.function;
		pv_text_printf(writer->out, "#<procedure%s%s>", text ? " " : "", text ? text : "");
	} else if (subtype == GAMBIT_STRING) {
		write_string(writer, value, header);
	} else if (subtype == GAMBIT_FLONUM) {
		write_element(writer, subtype, pv_gambit_slot(value, 0), sizeof(double));
	} else if (subtype == GAMBIT_BIGNUM) {
		write_bignum(writer, value, header);
	} else if (subtype > GAMBIT_STRING && subtype < GAMBIT_FLONUM) {
		write_numbers(writer, value, header);
	} else {
		pv_text_printf(writer->out, "#<%s>", name);
	}
}

static void write_value(struct writer *writer, uint64_t value)
{
	struct pv_object object;
	if (pv_gambit_tag(value) == GAMBIT_TAG_FIXNUM) {
		pv_text_printf(writer->out, "%" PRId64, pv_gambit_fixnum(value));
	} else if (pv_gambit_tag(value) == GAMBIT_TAG_SPECIAL) {
		write_special(writer, pv_gambit_fixnum(value));
	} else if (writer->depth == DEEPEST) {
		pv_text_printf(writer->out, "…");
	} else if (pv_succeeded(
			   pv_gambit_decode(writer->gambit, pv_gambit_untag(value), &object)) &&
		   (object.type == GAMBIT_PAIR) == (value % GAMBIT_WORD == GAMBIT_TAG_PAIR)) {
		writer->depth++;
		write_object(writer, value, &object);
		writer->depth--;
	} else {
		pv_text_printf(writer->out, "#<unreadable>");
	}
}

void pv_gambit_write_value(struct pv_gambit *gambit, uint64_t value, size_t width,
			   struct pv_text *out)
{
	write_value(&(struct writer){.gambit = gambit, .out = out, .limit = out->length + width},
		    value);
}

struct pv_error *pv_gambit_preview(struct pv_runtime *runtime, const struct pv_object *object,
				   size_t width, struct pv_text *out)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	unsigned tag = object->type == GAMBIT_PAIR ? GAMBIT_TAG_PAIR : GAMBIT_TAG_SUBTYPED;
	pv_gambit_write_value(gambit, object->address + tag, width, out);
	return pv_gambit_leave(gambit, NULL);
}
