#include "runtime/ocaml/safe_point.h"

#include <string.h>

/* In OCaml 4.13's `Caml_state`. The first is a double, brought up to date by each major slice. */
#define STAT_MAJOR_WORDS 0x138
#define STAT_MINOR_COLLECTIONS 0x140

/* Whether this is `addq $1, offset(reg)` or `incq offset(reg)`. It has at least 8 bytes. */
static bool is_increment(const uint8_t *code, uint32_t offset)
{
	bool is_wide = (code[0] & 0xfe) == 0x48;
	bool adds_one = (code[1] == 0x83 && code[7] == 1) || code[1] == 0xff;
	bool has_long_offset = (code[2] & 0xf8) == 0x80;
	return is_wide && adds_one && has_long_offset && !memcmp(code + 3, &offset, sizeof(offset));
}

/* No symbol gives the version, so the layout is checked against the code that uses it. */
static bool counts_at(struct pv_symbols *symbols, const char *name, uint32_t offset)
{
	struct pv_symbol function;
	struct pv_section text;
	const struct pv_image *image;
	if (!pv_symbols_find(symbols, name, &function) ||
	    pv_symbols_segment(symbols, function.address, &image) != PV_SEGMENT_CODE ||
	    !pv_symbols_section(symbols, image, ".text", &text) || !text.bytes)
		return false;
	uint64_t start = function.address - text.address;
	if (start > text.size || function.size > text.size - start)
		return false;
	for (uint64_t at = 0; at + sizeof(uint64_t) <= function.size; at++)
		if (is_increment(text.bytes + start + at, offset))
			return true;
	return false;
}

/* A program that allocates only large blocks has major slices, but no minor collections. */
static bool find_in_4(struct pv_symbols *symbols, struct pv_safe_point *point)
{
	struct pv_symbol dispatch, state;
	if (!pv_symbols_find(symbols, "caml_gc_dispatch", &dispatch) ||
	    !pv_symbols_find(symbols, "Caml_state", &state) ||
	    !counts_at(symbols, "caml_empty_minor_heap", STAT_MINOR_COLLECTIONS))
		return false;
	*point = (struct pv_safe_point){.function = dispatch.address,
					.counters = {STAT_MINOR_COLLECTIONS, STAT_MAJOR_WORDS},
					.counter_count = 2,
					.base = state.address};
	return true;
}

/* The domain that asks for a collection passes here. The others are woken by system calls. */
static bool find_in_5(struct pv_symbols *symbols, struct pv_safe_point *point)
{
	struct pv_symbol request, count, relax;
	if (!pv_symbols_find(symbols, "caml_empty_minor_heaps_once", &request) ||
	    !pv_symbols_find(symbols, "caml_minor_collections_count", &count))
		return false;
	*point = (struct pv_safe_point){
		.function = request.address, .counters = {count.address}, .counter_count = 1};
	if (pv_symbols_find(symbols, "caml_ml_domain_cpu_relax", &relax))
		point->relax = relax;
	return true;
}

bool pv_ocaml_safe_point(struct pv_symbols *symbols, struct pv_safe_point *point)
{
	return find_in_4(symbols, point) || find_in_5(symbols, point);
}
