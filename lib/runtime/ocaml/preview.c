/* With no types to go by, a constant constructor shows as a number, and a record as a tuple. */
#include "runtime/ocaml/preview.h"

#include <string.h>

#include "runtime/ocaml/bigarray.h"
#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/spaces.h"
#include "runtime/ocaml/types.h"

#define MOST_DEPTH 6
#define PAIR_HEADER ((uint64_t)2 << 10)
#define EMPTY_LIST 1
#define LONG_ENOUGH_FOR_A_LIST 8

struct writer {
	struct pv_ocaml *ocaml;
	struct pv_text *out;
	size_t limit; /* of the text's length */
};

static void write_value(struct writer *writer, uint64_t value, int depth);

/* Comes before each part of a value, and says whether there is room for it. */
static bool separate(struct writer *writer, uint64_t index, const char *separator)
{
	bool has_room = writer->out->length < writer->limit && !writer->out->failed;
	pv_text_printf(writer->out, "%s%s", index ? separator : "", has_room ? "" : "...");
	return has_room;
}

static void write_float(struct writer *writer, uint64_t bits)
{
	double number;
	memcpy(&number, &bits, sizeof(number));
	size_t start = writer->out->length;
	pv_text_printf(writer->out, "%.12g", number);
	if (!writer->out->failed && !strpbrk(writer->out->data + start, ".en"))
		pv_text_printf(writer->out, ".");
}

static void write_string(struct writer *writer, pv_addr string)
{
	uint64_t length = pv_ocaml_length(writer->ocaml, string), i = 0;
	pv_text_printf(writer->out, "\"");
	for (; i < length && writer->out->length < writer->limit && !writer->out->failed; i++) {
		unsigned byte = pv_memory_field(&writer->ocaml->memory, string + i, 1);
		if (byte == '"' || byte == '\\' || byte == '\n')
			pv_text_printf(writer->out, "\\%c", byte == '\n' ? 'n' : (int)byte);
		else if (byte < ' ' || byte > '~')
			pv_text_printf(writer->out, "\\%03u", byte);
		else
			pv_text_printf(writer->out, "%c", (int)byte);
	}
	pv_text_printf(writer->out, "\"%s", i < length ? "..." : "");
}

static bool is_pair(struct pv_ocaml *ocaml, uint64_t value)
{
	return pv_ocaml_space(ocaml, value) != PV_OCAML_NOWHERE &&
	       (pv_ocaml_header(ocaml, value) & ~OCAML_COLOUR) == PAIR_HEADER;
}

/* One cell alone is as likely a pair that ends in 0. */
static bool is_list(struct pv_ocaml *ocaml, uint64_t value)
{
	size_t cells = 0;
	for (; cells < LONG_ENOUGH_FOR_A_LIST && is_pair(ocaml, value); cells++)
		value = pv_ocaml_field(ocaml, value, 1);
	return cells == LONG_ENOUGH_FOR_A_LIST || (cells > 1 && value == EMPTY_LIST);
}

static void write_list(struct writer *writer, uint64_t cell, int depth)
{
	pv_text_printf(writer->out, "[");
	for (uint64_t i = 0; is_pair(writer->ocaml, cell) && separate(writer, i, "; "); i++) {
		write_value(writer, pv_ocaml_field(writer->ocaml, cell, 0), depth + 1);
		cell = pv_ocaml_field(writer->ocaml, cell, 1);
	}
	pv_text_printf(writer->out, "]");
}

static void write_fields(struct writer *writer, pv_addr block, uint64_t header, int depth)
{
	bool are_floats = pv_ocaml_tag(header) == OCAML_FLOAT_ARRAY;
	if (pv_ocaml_tag(header) && !are_floats)
		pv_text_printf(writer->out, "Tag%u ", pv_ocaml_tag(header));
	pv_text_printf(writer->out, are_floats ? "[|" : "(");
	for (uint64_t i = 0;
	     i < pv_ocaml_words(header) && separate(writer, i, are_floats ? "; " : ", "); i++) {
		if (are_floats)
			write_float(writer, pv_ocaml_field(writer->ocaml, block, i));
		else
			write_value(writer, pv_ocaml_field(writer->ocaml, block, i), depth + 1);
	}
	pv_text_printf(writer->out, are_floats ? "|]" : ")");
}

static void write_opaque(struct writer *writer, pv_addr block, uint64_t header)
{
	struct pv_ocaml *ocaml = writer->ocaml;
	struct pv_ocaml_bigarray array;
	const char *name =
		pv_ocaml_type_name(&ocaml->runtime, pv_ocaml_type_of(ocaml, block, header));
	int64_t number = (int64_t)pv_ocaml_field(ocaml, block, 1);
	name = name ? name : "?";
	if (!strcmp(name, "int32")) {
		pv_text_printf(writer->out, "%" PRId32 "l", (int32_t)number);
	} else if (!strcmp(name, "int64") || !strcmp(name, "nativeint")) {
		pv_text_printf(writer->out, "%" PRId64 "%c", number, *name == 'n' ? 'n' : 'L');
	} else if (pv_ocaml_bigarray(ocaml, block, header, &array)) {
		pv_text_printf(writer->out, "<bigarray of %s", array.element);
		for (uint64_t i = 0; i < array.dimensions; i++)
			pv_text_printf(writer->out, "%s%" PRIu64, i ? " x " : ", ",
				       pv_ocaml_field(ocaml, array.sizes, i));
		pv_text_printf(writer->out, ">");
	} else {
		pv_text_printf(writer->out, "<%s>", name);
	}
}

static void write_block(struct writer *writer, pv_addr block, int depth)
{
	struct pv_ocaml *ocaml = writer->ocaml;
	uint64_t header = pv_ocaml_header(ocaml, block), first = pv_ocaml_word(ocaml, block);
	unsigned tag = pv_ocaml_tag(header);
	if (tag == OCAML_STRING)
		write_string(writer, block);
	else if (tag == OCAML_FLOAT)
		write_float(writer, first);
	else if (tag == OCAML_FORWARD)
		write_value(writer, first, depth + 1);
	else if (!pv_ocaml_words(header))
		pv_text_printf(writer->out, "[||]");
	else if (is_list(ocaml, block))
		write_list(writer, block, depth);
	else if (tag == OCAML_FLOAT_ARRAY ||
		 tag < (ocaml->layout->is_multicore ? OCAML_FORCING : OCAML_LAZY))
		write_fields(writer, block, header, depth);
	else
		write_opaque(writer, block, header);
}

static void write_value(struct writer *writer, uint64_t value, int depth)
{
	if (value % 2)
		pv_text_printf(writer->out, "%" PRId64, (int64_t)value >> 1);
	else if (pv_ocaml_space(writer->ocaml, value) == PV_OCAML_NOWHERE)
		pv_text_printf(writer->out, "0x%" PRIx64, value);
	else if (depth > MOST_DEPTH)
		pv_text_printf(writer->out, "...");
	else
		write_block(writer, pv_ocaml_whole_block(writer->ocaml, value), depth);
}

struct pv_error *pv_ocaml_preview(struct pv_runtime *runtime, const struct pv_object *object,
				  size_t width, struct pv_text *out)
{
	struct writer writer = {pv_ocaml_enter(runtime), out, out->length + width};
	pv_ocaml_find_spaces(writer.ocaml);
	if (object->external && object->external == object->size)
		pv_text_printf(out, "<the data that some bigarrays share>");
	else
		write_block(&writer, object->address, 0);
	return pv_ocaml_leave(writer.ocaml, out->failed ? pv_error_no_memory() : NULL);
}
