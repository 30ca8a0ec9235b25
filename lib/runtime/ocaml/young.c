#include "runtime/ocaml/young.h"

#include "runtime/ocaml/bigarray.h"
#include "runtime/ocaml/history.h"
#include "runtime/ocaml/state.h"
#include "runtime/ocaml/types.h"

#define OLD_LANE 0
/* A minor heap is cut into extents of about this size, so that few need be looked into. */
#define EXTENT_WORDS 128

void pv_ocaml_young_deinit(struct pv_ocaml_young *young)
{
	pv_vec_deinit(&young->old);
	pv_vec_deinit(&young->extents);
	pv_vec_deinit(&young->lanes);
	pv_vec_deinit(&young->before);
	pv_vec_deinit(&young->after);
	pv_map_deinit(&young->requests, NULL);
	pv_map_deinit(&young->given, NULL);
}

void pv_ocaml_forget_young(struct pv_ocaml_young *young, pv_addr end)
{
	young->end = end;
	young->old.count = 0;
	young->has_after = false;
	pv_map_deinit(&young->given, NULL);
}

/* OCaml 5's allocator gives the header's address, and OCaml 4's the value. */
void pv_ocaml_note_old_block(struct pv_ocaml_young *young, pv_addr result)
{
	struct pv_ocaml *ocaml = young->ocaml;
	pv_addr start = ocaml->layout->is_multicore ? result : result - OCAML_WORD;
	struct pv_extent extent = {start, start + pv_ocaml_bytes(pv_ocaml_word(ocaml, start)),
				   OLD_LANE, 0};
	if (result)
		pv_ocaml_allocated(ocaml, pv_vec_push(&young->old, extent));
}

void pv_ocaml_note_bigarray(struct pv_ocaml_young *young, int64_t thread, uint64_t bytes)
{
	pv_ocaml_allocated(young->ocaml,
			   pv_map_put(&young->requests, (uint64_t)thread, (void *)(bytes + 1)));
}

void pv_ocaml_note_made_bigarray(struct pv_ocaml_young *young, int64_t thread, pv_addr block)
{
	void *request = pv_map_get(&young->requests, (uint64_t)thread);
	if (request)
		pv_ocaml_allocated(young->ocaml, pv_map_put(&young->given, block, request));
}

/* The data that a bigarray was made with, which it may since have come to share. `copy` may be 0.
 */
static uint64_t external_bytes(struct pv_ocaml_young *young, pv_addr born_at, pv_addr copy,
			       uint64_t header)
{
	struct pv_ocaml *ocaml = young->ocaml;
	struct pv_ocaml_bigarray array;
	pv_addr block = copy ? copy : born_at;
	uintptr_t given = (uintptr_t)pv_map_get(&young->given, born_at);
	if (given)
		return given - 1;
	int64_t maker = pv_ocaml_bigarray_maker(ocaml, block, header);
	if (maker)
		return PV_MAX((uintptr_t)pv_map_get(&young->requests, (uint64_t)maker), 1) - 1;
	return pv_ocaml_bigarray(ocaml, block, header, &array) && array.is_owner && !array.proxy
		       ? array.bytes
		       : 0;
}

static size_t words_in(const struct pv_ocaml_lane *lane)
{
	return (lane->used.end - lane->used.start) / OCAML_WORD;
}

struct pv_error *pv_ocaml_copy_young(struct pv_ocaml_young *young)
{
	struct pv_ocaml *ocaml = young->ocaml;
	/* In a collection, no thread has the allocation pointer in a register. */
	bool is_saved = pv_ocaml_pc(ocaml) == ocaml->code.starts[PV_OCAML_MINOR];
	young->lanes.count = young->before.count = 0;
	young->has_after = false;
	pv_ocaml_find_domains(ocaml);
	pv_vec_each(domain, &ocaml->now.domains) {
		pv_addr next = pv_ocaml_word(ocaml, domain->state + ocaml->layout->state.young_ptr);
		struct pv_ocaml_lane lane = {{is_saved ? next : pv_ocaml_youngest(ocaml, domain),
					      young->end ? young->end : domain->young.end,
					      domain->id + 1, 0},
					     young->before.count};
		if (lane.used.start >= lane.used.end)
			continue;
		/* A header's first field can always be looked at. */
		if (!pv_vec_reserve(&young->before, lane.first + words_in(&lane) + 1) ||
		    !pv_vec_push(&young->lanes, lane))
			return pv_error_no_memory();
		young->before.count += words_in(&lane);
		young->before.items[young->before.count] = 0;
		PV_TRY(pv_target_read(ocaml->runtime.target, lane.used.start,
				      young->before.items + lane.first, OCAML_AT(words_in(&lane))));
	}
	return NULL;
}

static struct pv_error *bad_headers(pv_addr at)
{
	return pv_error(PV_ERR_BAD_HEAP,
			"The new blocks from 0x%" PRIx64 " on do not add up, so they cannot be "
			"followed. Try another moment, such as the end of a collection.",
			at);
}

/* Headers can be followed only upward, and blocks are made downward. */
static void reverse_from(pv_extent_vec *extents, size_t first)
{
	for (size_t end = extents->count; first + 1 < end;) {
		struct pv_extent extent = extents->items[first];
		extents->items[first++] = extents->items[--end];
		extents->items[end] = extent;
	}
}

static bool is_bigarray(const struct pv_ocaml_young *young, const uint64_t *header)
{
	return pv_ocaml_tag(*header) == OCAML_CUSTOM && header[1] == young->ocaml->at.bigarray_ops;
}

static struct pv_error *cut_up(struct pv_ocaml_young *young, const struct pv_ocaml_lane *lane)
{
	pv_extent_vec *extents = &young->extents;
	const uint64_t *words = young->before.items + lane->first;
	size_t count = words_in(lane), first = extents->count, at = 0;
	pv_addr start = lane->used.start;
	if (!pv_vec_reserve(extents, first + count / EXTENT_WORDS + 1))
		return pv_error_no_memory();
	while (at < count) {
		struct pv_extent extent = {start + OCAML_AT(at), 0, lane->used.lane, 0};
		for (size_t end = PV_MIN(at + EXTENT_WORDS, count); at < end;
		     at += 1 + pv_ocaml_words(words[at]))
			if (is_bigarray(young, &words[at]))
				extent.external += external_bytes(young, start + OCAML_AT(at + 1),
								  0, words[at]);
		extent.end = start + OCAML_AT(at);
		extents->items[extents->count++] = extent;
	}
	reverse_from(extents, first);
	return at == count ? NULL : bad_headers(start);
}

static struct pv_error *list_old(struct pv_ocaml_young *young)
{
	pv_vec_each(extent, &young->old) {
		if (extent->end - extent->start <= OCAML_AT(OCAML_LARGEST_YOUNG))
			extent->external =
				external_bytes(young, extent->start + OCAML_WORD, 0,
					       pv_ocaml_word(young->ocaml, extent->start));
		if (!pv_vec_push(&young->extents, *extent))
			return pv_error_no_memory();
	}
	return NULL;
}

struct pv_error *pv_ocaml_list_young(struct pv_ocaml_young *young)
{
	young->extents.count = 0;
	pv_vec_each(lane, &young->lanes)
		PV_TRY(cut_up(young, lane));
	return list_old(young);
}

/* A block that has been promoted has 0 for its header, and its copy for its first field. */
static struct pv_error *pick_survivors(struct pv_ocaml_young *young,
				       const struct pv_ocaml_lane *lane, uint64_t *dead_bytes)
{
	pv_extent_vec *extents = &young->extents;
	const uint64_t *words = young->before.items + lane->first;
	uint64_t *after = young->after.items + lane->first;
	size_t count = words_in(lane), first = extents->count, at = 0;
	pv_addr start = lane->used.start;
	PV_TRY(pv_target_read(young->ocaml->runtime.target, start, after, OCAML_AT(count)));
	*dead_bytes += OCAML_AT(count);
	while (at < count) {
		while (at < count && after[at])
			at += 1 + pv_ocaml_words(words[at]);
		struct pv_extent extent = {start + OCAML_AT(at), 0, lane->used.lane, 0};
		for (size_t end = PV_MIN(at + EXTENT_WORDS, count); at < end && !after[at];
		     at += 1 + pv_ocaml_words(words[at]))
			if (is_bigarray(young, &words[at]))
				extent.external += external_bytes(young, start + OCAML_AT(at + 1),
								  after[at + 1], words[at]);
		extent.end = start + OCAML_AT(at);
		*dead_bytes -= extent.end - extent.start;
		if (extent.start < extent.end && !pv_vec_push(extents, extent))
			return pv_error_no_memory();
	}
	reverse_from(extents, first);
	return at == count ? NULL : bad_headers(start);
}

struct pv_error *pv_ocaml_list_survivors(struct pv_ocaml_young *young, uint64_t *dead_bytes)
{
	young->extents.count = 0;
	if (!pv_vec_reserve(&young->after, young->before.count + 1))
		return pv_error_no_memory();
	pv_vec_each(lane, &young->lanes)
		PV_TRY(pick_survivors(young, lane, dead_bytes));
	young->has_after = true;
	return list_old(young);
}

/* Among the copied words; SIZE_MAX if it is not one of them. */
static size_t index_of(const struct pv_ocaml_young *young, pv_addr address)
{
	pv_vec_each(lane, &young->lanes)
		if (address >= lane->used.start && address < lane->used.end)
			return lane->first + (address - lane->used.start) / OCAML_WORD;
	return SIZE_MAX;
}

struct pv_error *pv_ocaml_list_newborns(struct pv_ocaml_young *young,
					const struct pv_extent *extent, pv_newborn_vec *newborns)
{
	struct pv_ocaml *ocaml = young->ocaml;
	bool is_old = extent->lane == OLD_LANE;
	size_t first = newborns->count, index = index_of(young, extent->start);
	for (pv_addr at = extent->start; at < extent->end;) {
		uint64_t header = is_old ? pv_ocaml_word(ocaml, at) : young->before.items[index];
		pv_addr block = !is_old && young->has_after ? young->after.items[index + 1]
							    : at + OCAML_WORD;
		struct pv_newborn newborn = {
			.address = at + OCAML_WORD,
			.size = pv_ocaml_bytes(header) +
				(extent->external
					 ? external_bytes(young, at + OCAML_WORD, block, header)
					 : 0),
			.type = pv_ocaml_type_of(ocaml, block, header),
			.generation = is_old};
		if (!header || !pv_ocaml_allocated(ocaml, pv_vec_push(newborns, newborn)))
			return bad_headers(at);
		at += pv_ocaml_bytes(header);
		index += pv_ocaml_words(header) + 1;
	}
	for (size_t last = newborns->count; !is_old && first + 1 < last;) {
		struct pv_newborn newborn = newborns->items[first];
		newborns->items[first++] = newborns->items[--last];
		newborns->items[last] = newborn;
	}
	return NULL;
}

pv_addr pv_ocaml_young_fate(struct pv_ocaml_young *young, pv_addr block)
{
	size_t index = young->has_after ? index_of(young, block - OCAML_WORD) : SIZE_MAX;
	if (index == SIZE_MAX)
		return pv_ocaml_promoted(young->ocaml, block);
	return young->after.items[index] ? 0 : young->after.items[index + 1];
}
