#include "runtime/ruby/dump.h"

#include <math.h>
#include <string.h>

#include "runtime/ruby/bodies.h"
#include "runtime/ruby/marking.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/objects.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/preview.h"
#include "runtime/ruby/roots.h"
#include "runtime/ruby/types.h"

#define PIECE 4096
#define ENCODING_NAME 8
#define ENCODING_NARROWEST 20 /* bytes for a character */
#define SYMBOL_TEXT 24
#define PROMOTED 0x20

/* Bytes that are not ASCII are left to the caller, as dump_all writes no such value. */
static void write_escaped(struct pv_text *out, const char *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		unsigned char byte = (unsigned char)bytes[i];
		if (byte == '"' || byte == '\\')
			pv_text_printf(out, "\\%c", byte);
		else if (byte < ' ' || byte == 0x7f)
			pv_text_printf(out, "\\u%04x", byte);
		else
			pv_text_append(out, &byte, 1);
	}
}

/* A name's bytes that are not UTF-8 become U+FFFD, or the line would not be JSON. */
static void write_name(struct pv_text *out, const char *key, const char *name)
{
	if (!name)
		return;
	pv_text_printf(out, ", \"%s\":\"", key);
	for (size_t left = strlen(name), length; left; name += length, left -= length) {
		length = *name & 0x80 ? pv_ruby_wide_character((const uint8_t *)name, left) : 1;
		write_escaped(out, name, length);
		pv_text_printf(out, "%s", length ? "" : "\\ufffd");
		length = PV_MAX(length, 1);
	}
	pv_text_printf(out, "\"");
}

static void write_address(struct pv_text *out, const char *key, pv_addr address)
{
	if (address)
		pv_text_printf(out, ", \"%s\":\"0x%" PRIx64 "\"", key, address);
}

static void write_flag(struct pv_text *out, const char *key, bool is_set)
{
	if (is_set)
		pv_text_printf(out, ", \"%s\":true", key);
}

static void write_count(struct pv_text *out, const char *key, uint64_t count)
{
	pv_text_printf(out, ", \"%s\":%" PRIu64, key, count);
}

static void write_value(struct pv_ruby *ruby, struct pv_ruby_span text, struct pv_text *out)
{
	size_t start = out->length;
	pv_text_printf(out, ", \"value\":\"");
	for (uint64_t done = 0; done < text.count && !out->failed; done += PIECE) {
		char piece[PIECE];
		size_t size = PV_MIN(text.count - done, PIECE);
		bool is_ascii =
			pv_memory_read(&ruby->memory, text.start + done, piece, size) == size;
		for (size_t i = 0; is_ascii && i < size; i++)
			is_ascii = !(piece[i] & 0x80);
		if (!is_ascii) {
			out->data[out->length = start] = '\0';
			return;
		}
		write_escaped(out, piece, size);
	}
	pv_text_printf(out, "\"");
}

static void write_string(struct pv_ruby *ruby, pv_addr string, struct pv_text *out)
{
	uint64_t flags = pv_ruby_word(ruby, string);
	struct pv_ruby_span text = pv_ruby_string_bytes(ruby, string);
	uint64_t capacity = pv_ruby_word(ruby, string + RUBY_STRING_CAPACITY);
	bool is_shared = pv_ruby_sharing(ruby, string);
	write_flag(out, "embedded", !(flags & RUBY_EMBEDDED));
	write_flag(out, "fstring", flags & RUBY_STRING_IS_INTERNED);
	write_flag(out, "shared", is_shared);
	if (!is_shared)
		write_count(out, "bytesize", text.count);
	if (flags & RUBY_EMBEDDED && !is_shared && !(flags & RUBY_STRING_IS_BORROWED) &&
	    capacity != text.count)
		write_count(out, "capacity", capacity);
	pv_addr encoding = pv_ruby_ask(ruby, ruby->at.encoding, RUBY_ENCODING(flags));
	if (!is_shared && !ruby->runtime.hides_values &&
	    pv_ruby_int(ruby, encoding + ENCODING_NARROWEST) == 1)
		write_value(ruby, text, out);
	if (encoding && RUBY_ENCODING(flags))
		write_name(out, "encoding",
			   pv_ruby_c_string(ruby, pv_ruby_word(ruby, encoding + ENCODING_NAME)));
}

static void write_float(double number, struct pv_text *out)
{
	if (isfinite(number))
		pv_text_printf(out, ", \"value\":\"%#g\"", number);
	else
		write_name(out, "value", isnan(number) ? "NaN" : number < 0 ? "-Inf" : "Inf");
}

static void write_module(struct pv_ruby *ruby, pv_addr module, struct pv_text *out)
{
	write_address(out, "superclass", pv_ruby_word(ruby, module + RUBY_BODY));
	const char *name = pv_ruby_module_name(ruby, module);
	pv_addr class = pv_ruby_real_class(
		ruby, pv_ruby_attached(ruby, module) ? module
						     : pv_ruby_word(ruby, module + RUBY_CLASS_OF));
	if (pv_ruby_kind(ruby, module) != RUBY_ICLASS)
		write_name(out, name ? "name" : "real_class_name",
			   name ? name : pv_ruby_module_name(ruby, class));
	write_flag(out, "singleton", pv_ruby_attached(ruby, module));
}

static void write_details(struct pv_ruby *ruby, pv_addr object, struct pv_text *out)
{
	uint64_t flags = pv_ruby_word(ruby, object);
	struct pv_ruby_span span;
	double number;
	switch (pv_ruby_kind_of(flags)) {
	case RUBY_STRING:
		write_string(ruby, object, out);
		break;
	case RUBY_SYMBOL:
		span = pv_ruby_string_bytes(ruby, pv_ruby_word(ruby, object + SYMBOL_TEXT));
		write_count(out, "bytesize", span.count);
		if (!ruby->runtime.hides_values)
			write_value(ruby, span, out);
		break;
	case RUBY_ARRAY:
		span = pv_ruby_items(ruby, object);
		write_count(out, "length", span.count);
		write_flag(out, "shared", span.count && pv_ruby_sharing(ruby, object));
		write_flag(out, "embedded",
			   (span.count || ruby->layout->has_pools) && flags & RUBY_EMBEDDED);
		break;
	case RUBY_HASH:
		write_count(out, "size", pv_ruby_pairs(ruby, object).size);
		if (flags & RUBY_HASH_HAS_DEFAULT_PROC)
			write_address(out, "default",
				      pv_ruby_word(ruby, object + ruby->layout->hash_default));
		break;
	case RUBY_OBJECT:
		write_flag(out, "embedded", ruby->layout->has_pools && flags & RUBY_EMBEDDED);
		if (pv_ruby_ivars(ruby, object, &span))
			write_count(out, "ivars", span.count);
		break;
	case RUBY_FLOAT:
		if (!ruby->runtime.hides_values &&
		    pv_memory_read(&ruby->memory, object + RUBY_BODY, &number, sizeof(number)) ==
			    sizeof(number))
			write_float(number, out);
		break;
	case RUBY_CLASS:
	case RUBY_MODULE:
	case RUBY_ICLASS:
		write_module(ruby, object, out);
		break;
	case RUBY_IMEMO:
		write_name(out, "imemo_type", pv_ruby_memo_name(pv_ruby_memo_of(flags)));
		break;
	default:
		write_name(out, "struct", pv_ruby_data_name(ruby, object));
	}
}

struct listing {
	struct pv_edge_visitor visitor;
	struct pv_text *out;
	pv_addr class; /* which is no reference */
	uint64_t count;
	const char *category;
};

static void write_reference(struct listing *listing, pv_addr target)
{
	pv_text_printf(listing->out, "%s\"0x%" PRIx64 "\"",
		       listing->count++ ? ", " : ", \"references\":[", target);
}

static void note_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct listing *listing = (struct listing *)visitor;
	if (edge->target != listing->class)
		write_reference(listing, edge->target);
}

static void note_root(void *context, const char *category, pv_addr object)
{
	struct listing *listing = context;
	if (!listing->category || strcmp(listing->category, category) != 0) {
		pv_text_printf(listing->out, "%s{\"type\":\"ROOT\"", listing->count ? "]}\n" : "");
		write_name(listing->out, "root", category);
		listing->category = category;
		listing->count = 0;
	}
	write_reference(listing, object);
}

static struct pv_error *write_roots(struct pv_runtime *runtime, struct pv_text *out)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct listing listing = {.out = out};
	pv_ruby_each_root(ruby, note_root, &listing);
	pv_text_printf(out, "%s", listing.count ? "]}\n" : "");
	return pv_ruby_leave(ruby, NULL);
}

/* Ruby gives the innermost line, and the bare name of the innermost method, be it one in C. */
static void write_origin(const struct pv_dump_origin *origin, struct pv_text *out)
{
	const pv_place_vec *stack = origin->stack;
	const char *function = stack->count > 1 ? stack->items[1].function : NULL;
	const char *method = function ? strpbrk(function, "#.") : NULL;
	pv_vec_each(frame, stack) {
		if (!frame->file)
			continue;
		write_name(out, "file", frame->file);
		write_count(out, "line", frame->line);
		break;
	}
	write_name(out, "method", method ? method + 1 : NULL);
	write_count(out, "generation", origin->gc);
}

static void write_marks(struct pv_ruby *ruby, pv_addr object, struct pv_text *out)
{
	const struct pv_ruby_layout *layout = ruby->layout;
	const struct pv_ruby_page *page = pv_ruby_page_at(ruby, object);
	bool is_kept = pv_ruby_bit(ruby, page, layout->page.uncollectible, object);
	const struct {
		const char *name;
		bool is_set;
	} marks[] = {{"wb_protected", !pv_ruby_bit(ruby, page, layout->page.unprotected, object)},
		     {"old", is_kept && pv_ruby_word(ruby, object) & PROMOTED},
		     {"uncollectible", is_kept},
		     {"marked", pv_ruby_bit(ruby, page, layout->page.marks, object)}};
	size_t count = 0;
	for (size_t i = 0; i < PV_COUNT(marks); i++)
		if (marks[i].is_set)
			pv_text_printf(out, "%s\"%s\":true", count++ ? ", " : ", \"flags\":{",
				       marks[i].name);
	pv_text_printf(out, "%s", count ? "}" : "");
}

static struct pv_error *write_object(struct pv_runtime *runtime, pv_addr address,
				     const struct pv_dump_origin *origin, struct pv_text *out)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_object object;
	PV_TRY(pv_ruby_object_at(runtime, address, &object));
	uint64_t flags = pv_ruby_word(ruby, address);
	bool is_memo = pv_ruby_kind_of(flags) == RUBY_IMEMO;
	struct listing listing = {.visitor = {note_edge},
				  out,
				  is_memo ? 0 : pv_ruby_word(ruby, address + RUBY_CLASS_OF)};
	pv_text_printf(out, "{\"address\":\"0x%" PRIx64 "\", \"type\":\"%s\"", address,
		       pv_ruby_kind_name(pv_ruby_kind_of(flags)) + strlen("T_"));
	if (ruby->layout->has_pools)
		write_count(out, "slot_size", object.size - object.external);
	write_address(out, "class", listing.class);
	write_flag(out, "frozen", !is_memo && flags & RUBY_FROZEN);
	write_details(ruby, address, out);
	PV_TRY(pv_ruby_leave(ruby, NULL));
	PV_TRY(pv_ruby_scan(runtime, address, &object, &listing.visitor));
	pv_text_printf(out, "%s", listing.count ? "]" : "");
	if (origin)
		write_origin(origin, out);
	write_count(out, "memsize", object.size);
	write_marks(ruby, address, out);
	pv_text_printf(out, "}\n");
	return pv_ruby_leave(ruby, NULL);
}

const struct pv_dump_ops pv_ruby_dump = {"ruby-dump", write_roots, write_object};
