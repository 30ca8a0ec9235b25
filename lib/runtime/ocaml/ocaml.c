#include "runtime/ocaml/ocaml.h"

#include "symbols/sorted.h"

#define LONGEST_NAME 128

void pv_ocaml_forget(struct pv_ocaml *ocaml)
{
	struct pv_ocaml_now *now = &ocaml->now;
	pv_memory_clear(&ocaml->memory);
	pv_vec_deinit(&now->domains);
	pv_vec_deinit(&now->tops);
	pv_vec_deinit(&now->chunks);
	pv_map_deinit(&now->ephemerons, NULL);
	pv_map_deinit(&now->proxies, NULL);
	pv_map_deinit(&now->blanks, NULL);
	pv_map_deinit(&now->submodules, NULL);
	*now = (struct pv_ocaml_now){0};
	ocaml->epoch = ocaml->runtime.target->epoch;
}

const struct pv_ocaml_range *pv_ocaml_range_at(const pv_ocaml_range_vec *ranges, pv_addr address)
{
	size_t count = pv_vec_count_up_to(ranges, address);
	return count && address < ranges->items[count - 1].end ? &ranges->items[count - 1] : NULL;
}

static int by_start(const void *left, const void *right)
{
	const struct pv_ocaml_range *a = left, *b = right;
	return PV_COMPARE(a->start, b->start);
}

void pv_ocaml_sort_ranges(pv_ocaml_range_vec *ranges)
{
	pv_vec_sort(ranges, by_start);
}

const char *pv_ocaml_string(struct pv_ocaml *ocaml, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *string = pv_pool_vprintf(&ocaml->strings, format, args);
	va_end(args);
	return pv_ocaml_allocated(ocaml, string != NULL) ? string : "?";
}

const char *pv_ocaml_c_string(struct pv_ocaml *ocaml, pv_addr address)
{
	char text[LONGEST_NAME];
	size_t length = pv_memory_read(&ocaml->memory, address, text, sizeof(text));
	return pv_ocaml_string(ocaml, "%.*s", (int)length, text);
}

pv_addr pv_ocaml_symbol(struct pv_ocaml *ocaml, const char *name)
{
	struct pv_symbol symbol;
	return pv_symbols_find(ocaml->runtime.symbols, name, &symbol) ? symbol.address : 0;
}

struct pv_ocaml_range pv_ocaml_extent(struct pv_ocaml *ocaml, const char *name)
{
	struct pv_symbol symbol;
	if (!pv_symbols_find(ocaml->runtime.symbols, name, &symbol))
		return (struct pv_ocaml_range){0};
	return (struct pv_ocaml_range){symbol.address, symbol.address + symbol.size};
}
