#include "runtime/ocaml/safe_point.h"

#include <string.h>

/* In OCaml 4.13's `Caml_state`. The first is a double, brought up to date by each major slice. */
#define STAT_MAJOR_WORDS 0x138
#define STAT_MINOR_COLLECTIONS 0x140
#define SAME_FILE 16384 /* bytes of code within which a function's neighbours lie */

/* Whether this is `addq $1, offset(reg)` or `incq offset(reg)`. It has at least 8 bytes. */
static bool is_increment(const uint8_t *code, uint32_t offset)
{
	bool is_wide = (code[0] & 0xfe) == 0x48;
	bool adds_one = (code[1] == 0x83 && code[7] == 1) || code[1] == 0xff;
	bool has_long_offset = (code[2] & 0xf8) == 0x80;
	return is_wide && adds_one && has_long_offset && !memcmp(code + 3, &offset, sizeof(offset));
}

/* A function's code, with up to `margin` bytes on either side. */
static bool find_code(struct pv_symbols *symbols, const char *name, uint64_t margin,
		      struct pv_section *code)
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
	uint64_t end = PV_MIN(start + function.size + margin, text.size);
	start -= PV_MIN(start, margin);
	*code = (struct pv_section){text.address + start, end - start, text.bytes + start};
	return true;
}

/* No symbol gives the version, so the layout is checked against the code that uses it. */
static bool counts_at(struct pv_symbols *symbols, const char *name, uint32_t offset)
{
	struct pv_section code;
	if (!find_code(symbols, name, 0, &code))
		return false;
	for (uint64_t at = 0; at + sizeof(uint64_t) <= code.size; at++)
		if (is_increment(code.bytes + at, offset))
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

/*
 * `Gc.full_major` and the like run slices of ten million words, empty if need be, until every
 * domain is done. That loop is in a static function, so it is known by the loading of its constant.
 */
static pv_addr find_finishing_loop(struct pv_symbols *symbols)
{
	static const uint8_t load[] = {0xbf, 0x80, 0x96, 0x98, 0x00}; /* mov $10000000, %edi */
	struct pv_section code;
	if (!find_code(symbols, "caml_finish_major_cycle", SAME_FILE, &code))
		return 0;
	const uint8_t *found = memmem(code.bytes, code.size, load, sizeof(load));
	return found ? code.address + (found - code.bytes) : 0;
}

/* A request to stop the world fails until all have left the last pause, and is just made again. */
static void find_retries(struct pv_symbols *symbols, struct pv_safe_point *point)
{
	struct pv_symbol stop, domains;
	if (!pv_symbols_find(symbols, "caml_try_run_on_all_domains_with_spin_work", &stop) ||
	    !pv_symbols_find(symbols, "caml_num_domains_running", &domains))
		return;
	point->retries[0] = stop.address;
	point->retries[1] = find_finishing_loop(symbols);
	point->crowd = domains.address;
}

/*
 * Every domain has a slice for each minor collection, and more if it allocates large blocks. The
 * count includes the collection that starts each major cycle.
 */
static bool find_in_5(struct pv_symbols *symbols, struct pv_safe_point *point)
{
	struct pv_symbol slice, count, relax;
	if (!pv_symbols_find(symbols, "caml_major_collection_slice", &slice) ||
	    !pv_symbols_find(symbols, "caml_minor_collections_count", &count))
		return false;
	*point = (struct pv_safe_point){
		.function = slice.address, .counters = {count.address}, .counter_count = 1};
	if (pv_symbols_find(symbols, "caml_ml_domain_cpu_relax", &relax)) {
		point->relax = relax.address;
		point->relax_size = relax.size;
	}
	find_retries(symbols, point);
	return true;
}

bool pv_ocaml_safe_point(struct pv_symbols *symbols, struct pv_safe_point *point)
{
	return find_in_4(symbols, point) || find_in_5(symbols, point);
}
