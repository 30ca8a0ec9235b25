#include "runtime/ocaml/version.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "runtime/ocaml/layout.h"

static bool has(struct pv_symbols *symbols, const char *name)
{
	struct pv_symbol symbol;
	return pv_symbols_find(symbols, name, &symbol);
}

/* Each symbol came with that version, and all the later ones have it. */
static const char *by_symbols(struct pv_symbols *symbols)
{
	static const char *const arrivals[][2] = {{"caml_atomic_load_field", "5.4 or later"},
						  {"caml_callback_res", "5.3"},
						  {"caml_runstack", "5.2 or an earlier 5"},
						  {"caml_ml_is_buffered", "4.14"},
						  {"caml_do_exit", "4.13"}};
	for (size_t i = 0; i < PV_COUNT(arrivals); i++)
		if (has(symbols, arrivals[i][0]))
			return arrivals[i][1];
	return "4.12 or earlier";
}

static bool looks_like_version(const char *text, size_t room)
{
	return room < PV_OCAML_VERSION_SIZE && memchr(text, 0, room) &&
	       isdigit((unsigned char)text[0]) && text[1] == '.' && isdigit((unsigned char)text[2]);
}

/* Sys.ocaml_version is a constant, in a module that most programs link. */
static bool by_constant(struct pv_symbols *symbols, const char *joint, char *version)
{
	const struct pv_image *image = NULL;
	struct pv_symbol begin, end;
	struct pv_section data;
	char name[64];
	snprintf(name, sizeof(name), "camlStdlib__Sys%sdata_begin", joint);
	if (!pv_symbols_find(symbols, name, &begin))
		return false;
	snprintf(name, sizeof(name), "camlStdlib__Sys%sdata_end", joint);
	if (!pv_symbols_find(symbols, name, &end) ||
	    !pv_symbols_segment(symbols, begin.address, &image) ||
	    !pv_symbols_section(symbols, image, ".data", &data) || !data.bytes)
		return false;
	uint64_t limit = PV_MIN(end.address - data.address, data.size);
	for (uint64_t at = begin.address - data.address; at < limit && limit - at > OCAML_WORD;
	     at += OCAML_WORD) {
		const char *text = (const char *)data.bytes + at + OCAML_WORD;
		uint64_t header;
		memcpy(&header, data.bytes + at, sizeof(header));
		if ((header & (OCAML_COLOUR | 0xff)) == (OCAML_BLACK | OCAML_STRING) &&
		    pv_ocaml_words(header) && pv_ocaml_bytes(header) <= limit - at &&
		    looks_like_version(text, OCAML_AT(pv_ocaml_words(header)))) {
			snprintf(version, PV_OCAML_VERSION_SIZE, "%s", text);
			return true;
		}
	}
	return false;
}

static bool mentions_runtime(struct pv_symbols *symbols)
{
	const struct pv_image *program = pv_symbols_image(symbols, 0);
	struct pv_section strings;
	return program && pv_symbols_section(symbols, program, ".rodata", &strings) &&
	       strings.bytes &&
	       memmem(strings.bytes, strings.size, "OCAMLRUNPARAM", sizeof("OCAMLRUNPARAM")) &&
	       memmem(strings.bytes, strings.size, "Fatal error: exception ", 23);
}

struct pv_error *pv_ocaml_find_version(struct pv_symbols *symbols,
				       char version[PV_OCAML_VERSION_SIZE])
{
	*version = 0;
	if (has(symbols, "caml_program") && !has(symbols, "caml_start_program"))
		return pv_error(
			PV_ERR_HEAP_UNAVAILABLE,
			"OCaml's runtime system is in a library that has not been loaded yet. Let "
			"the program run further, to a breakpoint or a later moment.");
	if (has(symbols, "caml_start_program")) {
		if (!by_constant(symbols, "__", version) && !by_constant(symbols, ".", version) &&
		    !by_constant(symbols, "$", version))
			snprintf(version, PV_OCAML_VERSION_SIZE, "%s", by_symbols(symbols));
		return NULL;
	}
	if (has(symbols, "caml_interprete") || has(symbols, "caml_bytecode_interpreter"))
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This is an OCaml bytecode program, and only native ones are supported. "
			"Build it with `ocamlopt -g`, or as dune's .exe rather than its .bc.");
	if (mentions_runtime(symbols))
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This OCaml program has lost all of its symbols, even those that ocamlopt "
			"exports, so its heap cannot be found. Use a copy that was not stripped.");
	return NULL;
}
