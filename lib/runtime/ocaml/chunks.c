/* OCaml 4's major heap: a list of chunks, each full of blocks that lie end to end. */
#include "runtime/ocaml/spaces.h"

/* A chunk's head lies before it. */
#define CHUNK_SIZE OCAML_AT(4)
#define CHUNK_NEXT OCAML_AT(3)
#define MOST_CHUNKS (PV_LARGEST_HEAP / (16 * PV_PAGE_SIZE))

void pv_ocaml_list_chunks(struct pv_ocaml *ocaml, pv_ocaml_range_vec *chunks)
{
	for (pv_addr chunk = pv_ocaml_word(ocaml, ocaml->at.chunks);
	     chunk && chunks->count < MOST_CHUNKS;
	     chunk = pv_ocaml_word(ocaml, chunk - CHUNK_NEXT)) {
		uint64_t size = PV_MIN(pv_ocaml_word(ocaml, chunk - CHUNK_SIZE), PV_LARGEST_HEAP);
		if (!pv_ocaml_allocated(ocaml, pv_vec_push(chunks, (struct pv_ocaml_range){
									   chunk, chunk + size})))
			return;
	}
}

static bool is_doomed(struct pv_ocaml *ocaml, pv_addr block, uint64_t header)
{
	return (header & OCAML_COLOUR) == OCAML_WHITE &&
	       pv_ocaml_int(ocaml, ocaml->at.phase) == OCAML4_SWEEPING &&
	       block - OCAML_WORD >= pv_ocaml_word(ocaml, ocaml->at.sweep);
}

static bool is_free(uint64_t header)
{
	return (header & OCAML_COLOUR) == OCAML_BLUE || !pv_ocaml_words(header);
}

static enum pv_ocaml_finding locate(struct pv_ocaml *ocaml, pv_addr pointer, pv_addr *block)
{
	const struct pv_ocaml_range *chunk = pv_ocaml_range_at(&ocaml->now.chunks, pointer);
	if (!chunk)
		return PV_OCAML_OUTSIDE;
	enum pv_ocaml_finding finding = pv_ocaml_block_among(ocaml, *chunk, pointer, block);
	return finding == PV_OCAML_FOUND && is_free(pv_ocaml_header(ocaml, *block))
		       ? PV_OCAML_UNUSED
		       : finding;
}

static void measure(struct pv_ocaml *ocaml, struct pv_ocaml_occupancy *occupancy)
{
	pv_addr state = pv_ocaml_word(ocaml, ocaml->at.state);
	uint64_t heap = pv_ocaml_word(ocaml, state + OCAML4_HEAP_WORDS);
	*occupancy = (struct pv_ocaml_occupancy){
		.heap = heap,
		.top_heap = pv_ocaml_word(ocaml, state + OCAML4_TOP_HEAP_WORDS),
		.used = heap - PV_MIN(heap, pv_ocaml_word(ocaml, ocaml->at.free_words))};
}

static void survey_chunk(struct pv_ocaml *ocaml, struct pv_ocaml_occupancy *occupancy,
			 struct pv_region *region)
{
	for (pv_addr at = region->start, end = at + region->size; at < end;) {
		const uint64_t *header = pv_memory_at(&ocaml->memory, at);
		if (!header || pv_ocaml_bytes(*header) > end - at)
			break;
		uint64_t words = pv_ocaml_words(*header) + 1;
		bool is_blue = (*header & OCAML_COLOUR) == OCAML_BLUE;
		region->free += is_blue ? OCAML_AT(words) : 0;
		if (words == 1) {
			occupancy->fragments++;
		} else if (is_blue || is_doomed(ocaml, at + OCAML_WORD, *header)) {
			occupancy->free += words;
		} else {
			occupancy->live += words;
			occupancy->live_blocks++;
		}
		at += OCAML_AT(words);
	}
	region->used = region->size - region->free;
}

static void survey(struct pv_ocaml *ocaml, struct pv_ocaml_occupancy *occupancy,
		   struct pv_usage *usage)
{
	measure(ocaml, occupancy);
	pv_vec_each(chunk, &ocaml->now.chunks) {
		struct pv_region region = {.start = chunk->start,
					   .size = chunk->end - chunk->start,
					   .kind = PV_REGION_OBJECTS,
					   .counted = true};
		survey_chunk(ocaml, occupancy, &region);
		if (usage)
			pv_ocaml_allocated(ocaml, pv_vec_push(&usage->regions, region));
	}
}

/* The compactor's own allocator: the first chunk with room, of which `room` has what is left. */
static pv_addr take(pv_ocaml_range_vec *room, size_t *first, uint64_t size)
{
	while (*first < room->count &&
	       room->items[*first].end - room->items[*first].start < OCAML_AT(2))
		++*first;
	for (size_t i = *first; i < room->count; i++) {
		if (room->items[i].end - room->items[i].start < size)
			continue;
		room->items[i].start += size;
		return room->items[i].start - size;
	}
	return 0;
}

static bool add_slide(pv_ocaml_slide_vec *slides, struct pv_ocaml_slide slide)
{
	struct pv_ocaml_slide *last = slides->count ? &slides->items[slides->count - 1] : NULL;
	if (!slides->count || last->from + last->size != slide.from ||
	    last->to + last->size != slide.to)
		return pv_vec_push(slides, slide);
	last->size += slide.size;
	return true;
}

/* A whole cycle has just ended, so what is left is white, and all of it is kept in its order. */
static void plan(struct pv_ocaml *ocaml, pv_addr state, pv_ocaml_slide_vec *slides)
{
	pv_ocaml_range_vec chunks = {0}, room = {0};
	size_t first = 0;
	bool ok = true;
	pv_ocaml_list_chunks(ocaml, &chunks);
	pv_ocaml_list_chunks(ocaml, &room);
	pv_vec_each(chunk, &chunks) {
		for (pv_addr at = chunk->start; ok && at < chunk->end && !ocaml->memory.failure;) {
			uint64_t header = pv_ocaml_word(ocaml, at), size = pv_ocaml_bytes(header);
			pv_addr to = header && (header & OCAML_COLOUR) == OCAML_WHITE
					     ? take(&room, &first, size)
					     : 0;
			if (to && to != at)
				ok = add_slide(slides, (struct pv_ocaml_slide){at, to, size});
			at += size;
		}
	}
	pv_ocaml_allocated(ocaml, ok);
	pv_vec_deinit(&chunks);
	pv_vec_deinit(&room);
}

const struct pv_ocaml_major pv_ocaml_chunks = {locate, measure, survey, is_doomed, plan};
