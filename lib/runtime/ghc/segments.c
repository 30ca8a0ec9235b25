#include "runtime/ghc/segments.h"

#include "runtime/ghc/closure.h"
#include "runtime/ghc/locate.h"

#define SEGMENT_HEADER 24
#define SEGMENT_MARKS 18

struct geometry {
	pv_addr marks, first;
	uint64_t size, count;
};

/* Sizes go up by powers of two. In 9.10 the first so many go up by a word. */
static uint64_t cell_size(struct pv_ghc *ghc, pv_addr segment)
{
	pv_addr class_at = pv_ghc_descriptor(segment) + GHC_BD_SIZE_CLASS;
	uint64_t power = pv_ghc_field(ghc, class_at, 1);
	if (ghc->layout->flags.dense_classes) {
		uint64_t class = pv_ghc_field(ghc, class_at, 2);
		uint64_t dense =
			pv_ghc_field(ghc, ghc->at.flags + ghc->layout->flags.dense_classes, 2);
		if (class < dense)
			return (class + 1) * GHC_WORD;
		power = class - dense + 64 - __builtin_clzll((dense + 1) * GHC_WORD - 1);
	}
	return power >= 3 && power < 15 ? UINT64_C(1) << power : 0;
}

/* It has no cells if its size makes no sense. */
static struct geometry measure(struct pv_ghc *ghc, pv_addr segment)
{
	bool tracks_state = ghc->layout->flavour.debug && ghc->layout->series != PV_GHC_9_0;
	uint64_t size = cell_size(ghc, segment);
	uint64_t count = size ? (GHC_SEGMENT_SIZE - SEGMENT_HEADER) / (size + 1) : 0;
	return (struct geometry){segment + (tracks_state ? SEGMENT_HEADER : SEGMENT_MARKS),
				 (segment + SEGMENT_HEADER + count + GHC_TAG_MASK) & ~GHC_TAG_MASK,
				 size, count};
}

/* Cells are handed out in order, past those that the last sweep left marked. */
static struct pv_ghc_cell cell_at(struct pv_ghc *ghc, pv_addr segment,
				  const struct geometry *geometry, uint64_t index)
{
	unsigned mark = pv_ghc_field(ghc, geometry->marks + index, 1);
	return (struct pv_ghc_cell){
		segment, geometry->first + index * geometry->size,
		index,	 geometry->size,
		mark,	 mark || index < pv_ghc_field(ghc, segment + GHC_SEGMENT_NEXT_FREE, 2)};
}

bool pv_ghc_cell(struct pv_ghc *ghc, pv_addr address, struct pv_ghc_cell *cell)
{
	pv_addr segment = address - address % GHC_SEGMENT_SIZE;
	struct geometry geometry = measure(ghc, segment);
	if (!geometry.size || address - geometry.first >= geometry.count * geometry.size)
		return false;
	*cell = cell_at(ghc, segment, &geometry, (address - geometry.first) / geometry.size);
	return true;
}

uint64_t pv_ghc_segment_use(struct pv_ghc *ghc, pv_addr segment)
{
	struct geometry geometry = measure(ghc, segment);
	uint64_t taken = 0;
	for (uint64_t i = 0; i < geometry.count; i++)
		taken += cell_at(ghc, segment, &geometry, i).is_taken;
	return taken * geometry.size;
}

/* Where the variables have no names, they are those nameless ones that point at such an object. */
static void find_lists(struct pv_ghc *ghc, enum pv_ghc_closure_type type, pv_addr_vec *lists)
{
	struct pv_section data;
	struct pv_symbol symbol;
	/* An empty list of threads is a static closure, and one of weak pointers is NULL. */
	if (!pv_symbols_section(ghc->runtime.symbols, ghc->image,
				type == GHC_TSO ? ".data" : ".bss", &data))
		return;
	for (pv_addr at = data.address & ~GHC_TAG_MASK; at < data.address + data.size;
	     at += GHC_WORD) {
		pv_addr head = pv_ghc_word(ghc, at);
		const struct pv_ghc_info *info =
			pv_ghc_in_heap(ghc, head) ? pv_ghc_guess_info(ghc, pv_ghc_word(ghc, head))
						  : NULL;
		if (info &&
		    (info->type == type || (type == GHC_WEAK && pv_ghc_is_dead_weak(ghc, info))) &&
		    pv_ghc_is_segment(
			    pv_ghc_field(ghc, pv_ghc_descriptor(head) + GHC_BD_FLAGS, 2)) &&
		    !(pv_symbols_before(ghc->runtime.symbols, at, &symbol) &&
		      at - symbol.address < symbol.size) &&
		    pv_ghc_is_object(ghc, head))
			pv_ghc_allocated(ghc, pv_vec_push(lists, at));
	}
}

void pv_ghc_nonmoving_lists(struct pv_ghc *ghc, enum pv_ghc_closure_type type, pv_addr_vec *lists)
{
	static const char *const names[][2] = {
		{"nonmoving_threads", "nonmoving_old_threads"},
		{"nonmoving_weak_ptr_list", "nonmoving_old_weak_ptr_list"}};
	if (!pv_ghc_is_nonmoving(ghc))
		return;
	for (size_t i = 0; i < PV_COUNT(*names); i++) {
		pv_addr list = pv_ghc_symbol(ghc, names[type == GHC_WEAK][i]);
		if (!list) {
			find_lists(ghc, type, lists);
			return;
		}
		pv_ghc_allocated(ghc, pv_vec_push(lists, list));
	}
}
