#include "runtime/ruby/preview.h"

#include <stdio.h>
#include <string.h>

#include "runtime/ruby/bodies.h"
#include "runtime/ruby/fields.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/types.h"

#define MOST_DEPTH 4
#define UTF_8 1
#define FLONUM_ZERO UINT64_C(0x8000000000000002)
#define REGEXP_SOURCE 24

struct writer {
	struct pv_ruby *ruby;
	struct pv_text *out;
	size_t limit; /* of the text's length */
};

static void write_value(struct writer *writer, uint64_t value, int depth);

static bool has_room(const struct writer *writer)
{
	return writer->out->length < writer->limit && !writer->out->failed;
}

/* Comes before each part of a value, and says whether there is room for it. */
static bool separate(struct writer *writer, const char *separator, int depth)
{
	bool fits = has_room(writer) && depth < MOST_DEPTH;
	pv_text_printf(writer->out, "%s%s", separator, fits ? "" : "...");
	return fits;
}

static void write_float(struct writer *writer, uint64_t bits)
{
	char text[32];
	double number;
	memcpy(&number, &bits, sizeof(number));
	snprintf(text, sizeof(text), "%.15g", number);
	pv_text_printf(writer->out, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

/* A double with a middling exponent, rotated to make room for its tag. */
static uint64_t flonum_bits(uint64_t value)
{
	uint64_t rotated = (2 - (value >> 63)) | (value & ~UINT64_C(3));
	return value == FLONUM_ZERO ? 0 : rotated >> 3 | rotated << 61;
}

size_t pv_ruby_wide_character(const uint8_t *bytes, size_t count)
{
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if (i >= count || (bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	uint32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
	return bytes[0] >= 0xc0 && bytes[0] < 0xf8 && code >= least && code <= 0x10ffff &&
			       code >> 11 != 0xd800 >> 11
		       ? length
		       : 0;
}

static void write_text(struct writer *writer, pv_addr string, char quote)
{
	struct pv_ruby *ruby = writer->ruby;
	struct pv_ruby_span text = pv_ruby_string_bytes(ruby, string);
	bool is_utf8 = RUBY_ENCODING(pv_ruby_word(ruby, string)) == UTF_8;
	uint64_t i = 0;
	pv_text_append(writer->out, &quote, 1);
	while (i < text.count && has_room(writer)) {
		uint8_t bytes[4];
		size_t count = pv_memory_read(&ruby->memory, text.start + i, bytes,
					      PV_MIN(text.count - i, sizeof(bytes)));
		if (!count)
			break;
		size_t wide = is_utf8 ? pv_ruby_wide_character(bytes, count) : 0;
		if (bytes[0] == '\n' || (quote == '"' && (bytes[0] == '"' || bytes[0] == '\\')))
			pv_text_printf(writer->out, "\\%c", bytes[0] == '\n' ? 'n' : bytes[0]);
		else if (!wide && (bytes[0] < ' ' || bytes[0] > '~'))
			pv_text_printf(writer->out, "\\x%02X", bytes[0]);
		else
			pv_text_append(writer->out, bytes, PV_MAX(wide, 1));
		i += PV_MAX(wide, 1);
	}
	pv_text_printf(writer->out, "%c%s", quote, i < text.count ? "..." : "");
}

static void write_array(struct writer *writer, pv_addr array, int depth)
{
	struct pv_ruby_span items = pv_ruby_items(writer->ruby, array);
	pv_text_printf(writer->out, "[");
	for (uint64_t i = 0; i < items.count && separate(writer, i ? ", " : "", depth); i++)
		write_value(writer, pv_ruby_word(writer->ruby, items.start + RUBY_AT(i)),
			    depth + 1);
	pv_text_printf(writer->out, "]");
}

static void write_hash(struct writer *writer, pv_addr hash, int depth)
{
	struct pv_ruby_pairs pairs = pv_ruby_pairs(writer->ruby, hash);
	const char *separator = "";
	pv_text_printf(writer->out, "{");
	for (uint64_t i = 0; i < pairs.span.count; i++) {
		pv_addr key = pv_ruby_key_at(writer->ruby, &pairs, i);
		if (!key)
			continue;
		if (!separate(writer, separator, depth))
			break;
		write_value(writer, pv_ruby_word(writer->ruby, key), depth + 1);
		pv_text_printf(writer->out, "=>");
		write_value(writer, pv_ruby_word(writer->ruby, key + RUBY_WORD), depth + 1);
		separator = ", ";
	}
	pv_text_printf(writer->out, "}");
}

static void write_members(struct writer *writer, pv_addr object, int depth)
{
	struct pv_ruby_span members = pv_ruby_items(writer->ruby, object);
	for (uint64_t i = 0; i < members.count && separate(writer, i ? ", " : " ", depth); i++) {
		const char *name = pv_ruby_member_name(writer->ruby, object, i);
		pv_text_printf(writer->out, "%s%s", name ? name : "", name ? "=" : "");
		write_value(writer, pv_ruby_word(writer->ruby, members.start + RUBY_AT(i)),
			    depth + 1);
	}
}

static void write_ivars(struct writer *writer, pv_addr object, int depth)
{
	pv_ruby_binding_vec ivars = {0};
	pv_ruby_list_ivars(writer->ruby, object, &ivars);
	for (size_t i = 0; i < ivars.count && separate(writer, i ? ", " : " ", depth); i++) {
		const char *name = pv_ruby_id_name(writer->ruby, ivars.items[i].id);
		pv_text_printf(writer->out, "%s=", name ? name : "?");
		write_value(writer, ivars.items[i].value, depth + 1);
	}
	pv_vec_deinit(&ivars);
}

static void write_other(struct writer *writer, const struct pv_ruby_page *page, pv_addr object,
			int depth)
{
	struct pv_ruby *ruby = writer->ruby;
	enum ruby_kind kind = pv_ruby_kind(ruby, object);
	struct pv_place place;
	pv_text_printf(writer->out, "#<%s",
		       pv_ruby_type_name(&ruby->runtime, pv_ruby_type_of(ruby, page, object)));
	pv_ruby_object_place(ruby, object, &place);
	if (place.file)
		pv_text_printf(writer->out, " %s:%u", place.file, place.line);
	if (kind == RUBY_STRUCT)
		write_members(writer, object, depth);
	else if (kind == RUBY_OBJECT)
		write_ivars(writer, object, depth);
	pv_text_printf(writer->out, ">");
}

static void write_object(struct writer *writer, pv_addr object, int depth)
{
	struct pv_ruby *ruby = writer->ruby;
	const struct pv_ruby_page *page = pv_ruby_page_at(ruby, object);
	enum ruby_kind kind = pv_ruby_kind(ruby, object);
	const char *name = pv_ruby_module_name(ruby, object);
	uint64_t source = pv_ruby_word(ruby, object + REGEXP_SOURCE);
	if (!page || !pv_ruby_is_occupied(kind))
		pv_text_printf(writer->out, "0x%" PRIx64, object);
	else if (pv_ruby_is_doomed(ruby, page, object))
		pv_text_printf(writer->out, "#<dead %s>", pv_ruby_kind_name(kind));
	else if (name)
		pv_text_printf(writer->out, "%s", name);
	else if (kind == RUBY_STRING)
		write_text(writer, object, '"');
	else if (kind == RUBY_REGEXP && pv_ruby_kind(ruby, source) == RUBY_STRING)
		write_text(writer, source, '/');
	else if (kind == RUBY_ARRAY)
		write_array(writer, object, depth);
	else if (kind == RUBY_HASH)
		write_hash(writer, object, depth);
	else if (kind == RUBY_FLOAT)
		write_float(writer, pv_ruby_word(ruby, object + RUBY_BODY));
	else
		write_other(writer, page, object, depth);
}

static void write_value(struct writer *writer, uint64_t value, int depth)
{
	const char *symbol = pv_ruby_symbol_name(writer->ruby, value);
	if (symbol)
		pv_text_printf(writer->out, ":%s", symbol);
	else if (value & 1)
		pv_text_printf(writer->out, "%" PRId64, (int64_t)value >> 1);
	else if (value & 2)
		write_float(writer, flonum_bits(value));
	else if (pv_ruby_is_pointer(value))
		write_object(writer, value, depth);
	else
		pv_text_printf(writer->out, "%s",
			       value == writer->ruby->layout->nil ? "nil"
			       : value == RUBY_TRUE		  ? "true"
			       : value				  ? "undefined"
								  : "false");
}

void pv_ruby_write_value(struct pv_ruby *ruby, uint64_t value, size_t width, struct pv_text *out)
{
	write_value(&(struct writer){ruby, out, out->length + width}, value, 0);
}

struct pv_error *pv_ruby_preview(struct pv_runtime *runtime, const struct pv_object *object,
				 size_t width, struct pv_text *out)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	pv_ruby_write_value(ruby, object->address, width, out);
	return pv_ruby_leave(ruby, out->failed ? pv_error_no_memory() : NULL);
}
