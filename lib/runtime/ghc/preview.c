#include "runtime/ghc/preview.h"

#include <string.h>

#include "runtime/ghc/contents.h"
#include "runtime/ghc/mangling.h"
#include "runtime/ghc/numbers.h"
#include "runtime/ghc/threads.h"
#include "runtime/ghc/types.h"

#define MAX_DEPTH 6
#define MAX_CHUNKS 4096
#define SMALL_BUFFER 256
#define CONS PV_GHC_CONS
#define NIL "GHC.Types.[]"
#define CHAR PV_GHC_CHAR

struct printer {
	struct pv_ghc *ghc;
	struct pv_text *out;
	size_t limit;
};

/* A closure with its indirections followed. */
struct value {
	pv_addr address;
	const struct pv_ghc_info *info; /* NULL if it is no closure */
	const char *name;
};

/* NOLINTBEGIN(misc-no-recursion): the depth is at most MAX_DEPTH. */
static void show(const struct printer *printer, struct value value, int depth, bool is_argument);

static struct value value_of(struct pv_ghc *ghc, pv_addr closure)
{
	struct value value = {.address = pv_ghc_value(ghc, closure), .name = ""};
	struct pv_ghc_info *info = pv_ghc_closure_info(ghc, value.address);
	value.info = info;
	if (info && !pv_ghc_is_thunk(info->type) && !pv_ghc_is_function(info->type))
		value.name = pv_ghc_info_name(ghc, info);
	return value;
}

static uint64_t word(const struct printer *printer, struct value value, uint64_t index)
{
	return pv_ghc_word(printer->ghc,
			   value.address + GHC_AT(printer->ghc, PAYLOAD) + index * GHC_WORD);
}

static struct value field(const struct printer *printer, struct value value, uint64_t index)
{
	return value_of(printer->ghc, word(printer, value, index) & ~GHC_TAG_MASK);
}

static bool is(struct value value, const char *name)
{
	return strcmp(value.name, name) == 0;
}

static bool full(const struct printer *printer)
{
	return printer->out->length >= printer->limit || printer->out->failed;
}

static void put(const struct printer *printer, const char *text)
{
	pv_text_append(printer->out, text, strlen(text));
}

static void put_character(const struct printer *printer, uint32_t point, char quote)
{
	if (point == '\n')
		put(printer, "\\n");
	else if (point == '\\' || point == (uint32_t)quote)
		pv_text_printf(printer->out, "\\%c", (char)point);
	else if (point >= ' ' && point <= '~')
		pv_text_printf(printer->out, "%c", (char)point);
	else
		pv_text_printf(printer->out, "\\%" PRIu32, point);
}

/* A digit just after a numeric escape has to be kept apart from it. */
static void put_in_string(const struct printer *printer, uint32_t point, bool *after_number)
{
	if (*after_number && point >= '0' && point <= '9')
		put(printer, "\\&");
	put_character(printer, point, '"');
	*after_number = point != '\n' && (point < ' ' || point > '~');
}

/* Takes one character, of at most `left` bytes, and gives how many it had. */
static unsigned next_point(struct pv_ghc *ghc, pv_addr at, uint64_t left,
			   enum pv_ghc_encoding encoding, uint32_t *point)
{
	*point = pv_ghc_field(ghc, at, encoding == PV_GHC_UTF16 ? 2 : 1);
	if (encoding == PV_GHC_UTF16) {
		if (*point >> 10 != 0xd800 >> 10 || left < 4)
			return 2;
		*point =
			0x10000 + ((*point & 0x3ff) << 10) + (pv_ghc_field(ghc, at + 2, 2) & 0x3ff);
		return 4;
	}
	unsigned length = 1 + (*point >= 0xc0) + (*point >= 0xe0) + (*point >= 0xf0);
	if (encoding == PV_GHC_BYTES || length == 1 || length > left)
		return 1;
	*point &= 0x7f >> length;
	for (unsigned i = 1; i < length; i++)
		*point = *point << 6 | (pv_ghc_field(ghc, at + i, 1) & 0x3f);
	return length;
}

/* False if it stops short. */
static bool put_units(const struct printer *printer, pv_addr at, uint64_t size,
		      enum pv_ghc_encoding encoding, bool *after_number)
{
	uint64_t done = 0;
	while (done < size && !full(printer) && pv_memory_at(&printer->ghc->memory, at + done)) {
		uint32_t point;
		done += next_point(printer->ghc, at + done, size - done, encoding, &point);
		put_in_string(printer, point, after_number);
	}
	return done >= size;
}

static void show_bytes(const struct printer *printer, struct value array)
{
	bool after_number = false;
	put(printer, "\"");
	bool whole = put_units(printer, array.address + GHC_AT(printer->ghc, BYTES_PAYLOAD),
			       word(printer, array, 0), PV_GHC_BYTES, &after_number);
	put(printer, whole ? "\"" : "\"...");
}

static void show_chunks(const struct printer *printer, struct pv_ghc_slice chunk)
{
	bool after_number = false, whole = false;
	put(printer, "\"");
	for (int i = 0; i < MAX_CHUNKS; i++) {
		if (!put_units(printer, chunk.bytes.data, chunk.bytes.used, chunk.encoding,
			       &after_number))
			break;
		whole = !chunk.bytes.continues;
		if (whole || !pv_ghc_slice(printer->ghc, chunk.rest, &chunk))
			break;
	}
	put(printer, whole ? "\"" : "\"...");
}

/* Inside another value, the sizes are worth their room only if most of the buffer is unused. */
static bool show_slice(const struct printer *printer, struct value value, int depth)
{
	struct pv_ghc_slice slice;
	if (!pv_ghc_slice(printer->ghc, value.address, &slice))
		return false;
	show_chunks(printer, slice);
	const struct pv_slice *bytes = &slice.bytes;
	if (depth && (bytes->used >= bytes->held / 2 || bytes->held < SMALL_BUFFER))
		return true;
	pv_text_printf(printer->out, " <%suses %" PRIu64, bytes->continues ? "first chunk " : "",
		       bytes->used);
	if (bytes->buffer)
		pv_text_printf(printer->out, " of %" PRIu64 " bytes>", bytes->held);
	else
		put(printer, " bytes of a foreign buffer>");
	return true;
}

static void show_string(const struct printer *printer, struct value list)
{
	bool after_number = false;
	put(printer, "\"");
	for (; is(list, CONS) && is(field(printer, list, 0), CHAR) && !full(printer);
	     list = field(printer, list, 1))
		put_in_string(printer, word(printer, field(printer, list, 0), 0), &after_number);
	put(printer, is(list, NIL) ? "\"" : "\"...");
}

static void show_list(const struct printer *printer, struct value list, int depth)
{
	if (is(field(printer, list, 0), CHAR)) {
		show_string(printer, list);
		return;
	}
	const char *separator = "[";
	for (; is(list, CONS) && !full(printer); list = field(printer, list, 1)) {
		put(printer, separator);
		show(printer, field(printer, list, 0), depth + 1, false);
		separator = ",";
	}
	put(printer, is(list, NIL) ? "]" : ",...]");
}

static void show_character(const struct printer *printer, struct value value)
{
	put(printer, "'");
	put_character(printer, word(printer, value, 0), '\'');
	put(printer, "'");
}

/* Fields come in the order of memory: the pointers, and then the unboxed words. */
static void show_constructor(const struct printer *printer, struct value value, int depth,
			     bool is_argument)
{
	const char *name = pv_ghc_unqualified(value.name);
	uint64_t pointers = value.info->pointers;
	bool padded = pv_ghc_is_nullary(printer->ghc, value.info, value.address);
	uint64_t count = padded ? 0 : pointers + value.info->scalars;
	bool is_tuple = pv_ghc_has_prefix(name, "(,"),
	     enclosed = is_tuple || (is_argument && count);
	put(printer, enclosed ? "(" : "");
	if (!is_tuple)
		pv_text_printf(printer->out, *name == ':' ? "(%s)" : "%s", name);
	for (uint64_t i = 0; i < count; i++) {
		put(printer, !is_tuple ? " " : i ? "," : "");
		if (full(printer) || depth >= MAX_DEPTH) {
			put(printer, "...");
			break;
		}
		if (i < pointers)
			show(printer, field(printer, value, i), depth + 1, !is_tuple);
		else
			pv_text_printf(printer->out, "%" PRId64 "#",
				       (int64_t)word(printer, value, i));
	}
	put(printer, enclosed ? ")" : "");
}

static void show_array(const struct printer *printer, struct value value, int depth)
{
	uint64_t count = word(printer, value, 0), i = 0;
	uint64_t first = pv_ghc_is_array(value.info->type) ? 2 : 1;
	pv_text_printf(printer->out, "<%" PRIu64 " elements", count);
	for (; i < count && !full(printer) && depth < MAX_DEPTH; i++) {
		put(printer, i ? "," : ": ");
		show(printer, field(printer, value, first + i), depth + 1, false);
	}
	put(printer, i && i < count ? ",...>" : ">");
}

static void show_cell(const struct printer *printer, struct value value, uint64_t index, int depth)
{
	struct value contents = field(printer, value, index);
	pv_text_printf(printer->out, "<%s ", value.name);
	if (is(contents, "END_TSO_QUEUE"))
		put(printer, "empty");
	else if (depth >= MAX_DEPTH)
		put(printer, "...");
	else
		show(printer, contents, depth + 1, false);
	put(printer, ">");
}

static void show_primitive(const struct printer *printer, struct value value, int depth)
{
	switch (value.info->type) {
	case GHC_ARR_WORDS:
		pv_text_printf(printer->out, "<%" PRIu64 " bytes: ", word(printer, value, 0));
		show_bytes(printer, value);
		put(printer, ">");
		break;
	case GHC_MUT_VAR_CLEAN:
	case GHC_MUT_VAR_DIRTY:
	case GHC_TVAR:
		show_cell(printer, value, 0, depth);
		break;
	case GHC_MVAR_CLEAN:
	case GHC_MVAR_DIRTY:
		show_cell(printer, value, 2, depth);
		break;
	case GHC_TSO:
		pv_text_printf(printer->out, "<%s>",
			       pv_ghc_thread_name(printer->ghc, value.address));
		break;
	case GHC_BLACKHOLE:
		put(printer, "<being evaluated>");
		break;
	default:
		pv_text_printf(printer->out, "<%s>", value.name);
	}
}

static void show(const struct printer *printer, struct value value, int depth, bool is_argument)
{
	enum pv_ghc_closure_type type = value.info ? value.info->type : GHC_INVALID_OBJECT;
	if (!value.info)
		put(printer, "?");
	else if (depth > MAX_DEPTH)
		put(printer, "...");
	else if (pv_ghc_is_thunk(type) || type == GHC_THUNK_SELECTOR || type == GHC_AP ||
		 type == GHC_AP_STACK)
		put(printer, depth ? "_" : "<unevaluated>");
	else if (pv_ghc_is_function(type) || type == GHC_PAP)
		put(printer, "<function>");
	else if (pv_ghc_is_array(type) || pv_ghc_is_small_array(type))
		show_array(printer, value, depth);
	else if (!pv_ghc_is_constructor(type))
		show_primitive(printer, value, depth);
	else if (is(value, CONS))
		show_list(printer, value, depth);
	else if (is(value, CHAR))
		show_character(printer, value);
	else if (!pv_ghc_show_number(printer->ghc, value.address, is_argument, printer->out) &&
		 !show_slice(printer, value, depth))
		show_constructor(printer, value, depth, is_argument);
}
/* NOLINTEND(misc-no-recursion) */

struct pv_error *pv_ghc_preview(struct pv_runtime *runtime, const struct pv_object *object,
				size_t width, struct pv_text *out)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct printer printer = {ghc, out, out->length + width};
	show(&printer, value_of(ghc, object->address), 0, false);
	return pv_ghc_leave(ghc, out->failed ? pv_error_no_memory() : NULL);
}
