/*
 * OCaml 5's major heap. A small block has a slot in a pool of one size class, and a large one has
 * memory of its own from malloc. Each domain has lists of both, and so have those that have ended.
 */
#include "runtime/ocaml/spaces.h"

#define POOL_WORDS 4096
#define POOL_HEAD_WORDS 4
#define POOL_FREE_SLOT OCAML_AT(1)
#define LARGE_HEAD OCAML_AT(2)
#define LARGE_NEXT OCAML_AT(1)
#define CLASSES 32

/* A domain's heap: four arrays of lists of pools, two lists of large blocks, and then figures. */
#define HEAP_POOL_LISTS (4 * CLASSES)
#define HEAP_UNSWEPT_WITH_ROOM OCAML_AT(2 * CLASSES)
#define HEAP_FIGURES OCAML_AT(HEAP_POOL_LISTS + 4)
/* What no domain owns: figures, two arrays of lists of pools, and one list of large blocks. */
#define SPARE_FIGURES OCAML_AT(6)
#define SPARE_LISTS OCAML_AT(6 + FIGURE_COUNT)
#define SPARE_POOL_LISTS (2 * CLASSES)

#define COLOUR_UNMARKED OCAML_AT(1)
#define COLOUR_GARBAGE OCAML_AT(2)

enum {
	FIGURE_POOLS,
	FIGURE_MOST_POOLS,
	FIGURE_IN_POOLS,
	FIGURE_BLOCKS_IN_POOLS,
	FIGURE_FRAGMENTS,
	FIGURE_LARGE,
	FIGURE_MOST_LARGE,
	FIGURE_LARGE_BLOCKS,
	FIGURE_COUNT
};

/* With the header. */
static const uint8_t class_words[CLASSES] = {1,	 2,  3,	 4,  5,	 6,  7,	 8,   10,  12, 14,
					     16, 17, 19, 22, 25, 28, 32, 33,  37,  42, 47,
					     53, 59, 65, 73, 81, 89, 99, 108, 118, 128};

struct area {
	struct pv_ocaml_range whole;
	pv_addr first; /* header */
	uint64_t slot_size;
	bool is_large;
};
typedef PV_VEC(struct area) area_vec;

static struct area pool_at(pv_addr pool, size_t size_class)
{
	uint64_t words = class_words[size_class % CLASSES];
	return (struct area){
		{pool, pool + OCAML_AT(POOL_WORDS)},
		pool + OCAML_AT(POOL_HEAD_WORDS + (POOL_WORDS - POOL_HEAD_WORDS) % words),
		OCAML_AT(words),
		false};
}

static bool add_area(struct pv_ocaml *ocaml, area_vec *areas, struct area area)
{
	return areas->count < PV_LARGEST_HEAP / 1024 && !ocaml->memory.failure &&
	       pv_ocaml_allocated(ocaml, pv_vec_push(areas, area));
}

static void add_pools(struct pv_ocaml *ocaml, pv_addr list, size_t size_class, area_vec *areas)
{
	pv_addr pool = pv_ocaml_word(ocaml, list);
	while (pool && add_area(ocaml, areas, pool_at(pool, size_class)))
		pool = pv_ocaml_word(ocaml, pool);
}

static void add_lists(struct pv_ocaml *ocaml, pv_addr lists, size_t of_pools, size_t of_large,
		      area_vec *areas)
{
	for (size_t i = 0; i < of_pools; i++)
		add_pools(ocaml, lists + OCAML_AT(i), i, areas);
	for (size_t i = of_pools; i < of_pools + of_large; i++) {
		for (pv_addr large = pv_ocaml_field(ocaml, lists, i); large;
		     large = pv_ocaml_word(ocaml, large + LARGE_NEXT)) {
			pv_addr first = large + LARGE_HEAD;
			uint64_t size = pv_ocaml_bytes(pv_ocaml_word(ocaml, first));
			if (!add_area(ocaml, areas,
				      (struct area){{large, first + size}, first, size, true}))
				break;
		}
	}
}

static void list_areas(struct pv_ocaml *ocaml, area_vec *areas)
{
	pv_ocaml_find_domains(ocaml);
	pv_vec_each(domain, &ocaml->now.domains)
		add_lists(ocaml, pv_ocaml_word(ocaml, domain->state + OCAML5_SHARED_HEAP),
			  HEAP_POOL_LISTS, 2, areas);
	add_lists(ocaml, ocaml->at.spare_pools + SPARE_LISTS, SPARE_POOL_LISTS, 1, areas);
}

static bool has_colour(struct pv_ocaml *ocaml, uint64_t header, uint64_t colour)
{
	return (header & OCAML_COLOUR) == pv_ocaml_word(ocaml, ocaml->at.colours + colour);
}

static bool is_doomed(struct pv_ocaml *ocaml, pv_addr block, uint64_t header)
{
	return has_colour(ocaml, header, COLOUR_GARBAGE);
}

static enum pv_ocaml_finding locate_in(struct pv_ocaml *ocaml, const struct area *area,
				       pv_addr pointer, pv_addr *block)
{
	if (pointer < area->first)
		return PV_OCAML_UNUSED;
	pv_addr slot = pointer - (pointer - area->first) % area->slot_size;
	uint64_t header = pv_ocaml_word(ocaml, slot);
	*block = slot + OCAML_WORD;
	return header && pointer - slot < pv_ocaml_bytes(header) ? PV_OCAML_FOUND : PV_OCAML_UNUSED;
}

static enum pv_ocaml_finding locate(struct pv_ocaml *ocaml, pv_addr pointer, pv_addr *block)
{
	enum pv_ocaml_finding finding = PV_OCAML_OUTSIDE;
	area_vec areas = {0};
	list_areas(ocaml, &areas);
	pv_vec_each(area, &areas)
		if (pv_ocaml_in(area->whole, pointer))
			finding = locate_in(ocaml, area, pointer, block);
	pv_vec_deinit(&areas);
	return finding;
}

static void add_figures(struct pv_ocaml *ocaml, pv_addr figures, uint64_t sums[FIGURE_COUNT])
{
	for (size_t i = 0; i < FIGURE_COUNT; i++)
		sums[i] += pv_ocaml_field(ocaml, figures, i);
}

static void measure(struct pv_ocaml *ocaml, struct pv_ocaml_occupancy *occupancy)
{
	uint64_t sums[FIGURE_COUNT] = {0};
	pv_ocaml_find_domains(ocaml);
	pv_vec_each(domain, &ocaml->now.domains)
		add_figures(ocaml,
			    pv_ocaml_word(ocaml, domain->state + OCAML5_SHARED_HEAP) + HEAP_FIGURES,
			    sums);
	add_figures(ocaml, ocaml->at.spare_pools + SPARE_FIGURES, sums);
	*occupancy = (struct pv_ocaml_occupancy){
		.heap = sums[FIGURE_POOLS] + sums[FIGURE_LARGE],
		.top_heap = sums[FIGURE_MOST_POOLS] + sums[FIGURE_MOST_LARGE],
		.used = sums[FIGURE_IN_POOLS] + sums[FIGURE_LARGE],
		.live = sums[FIGURE_IN_POOLS] + sums[FIGURE_LARGE],
		.live_blocks = sums[FIGURE_BLOCKS_IN_POOLS] + sums[FIGURE_LARGE_BLOCKS],
		.free = sums[FIGURE_POOLS] - sums[FIGURE_IN_POOLS] - sums[FIGURE_FRAGMENTS],
		.fragments = sums[FIGURE_FRAGMENTS]};
}

static struct pv_region region_of(struct pv_ocaml *ocaml, const struct area *area)
{
	struct pv_region region = {.start = area->whole.start,
				   .size = area->whole.end - area->whole.start,
				   .kind = area->is_large ? PV_REGION_LARGE : PV_REGION_OBJECTS,
				   .counted = true};
	for (pv_addr slot = area->first; !area->is_large && slot < area->whole.end;
	     slot += area->slot_size) {
		uint64_t header = pv_ocaml_word(ocaml, slot);
		region.used += header ? PV_MIN(pv_ocaml_bytes(header), area->slot_size) : 0;
		region.free += header ? 0 : area->slot_size;
	}
	region.used = area->is_large ? region.size : region.used;
	return region;
}

static void survey(struct pv_ocaml *ocaml, struct pv_ocaml_occupancy *occupancy,
		   struct pv_usage *usage)
{
	area_vec areas = {0};
	measure(ocaml, occupancy);
	if (usage)
		list_areas(ocaml, &areas);
	pv_vec_each(area, &areas)
		pv_ocaml_allocated(ocaml, pv_vec_push(&usage->regions, region_of(ocaml, area)));
	pv_vec_deinit(&areas);
}

static bool is_kept(struct pv_ocaml *ocaml, pv_addr slot)
{
	uint64_t header = pv_ocaml_word(ocaml, slot);
	return header && has_colour(ocaml, header, COLOUR_UNMARKED);
}

/* How many of the first pools have room for what is live in all the others. */
static size_t pools_that_stay(struct pv_ocaml *ocaml, const area_vec *pools)
{
	uint64_t to_move = 0, room = 0;
	size_t staying = 0;
	pv_vec_each(pool, pools)
		for (pv_addr slot = pool->first; slot < pool->whole.end; slot += pool->slot_size)
			to_move += is_kept(ocaml, slot);
	for (; staying < pools->count && room < to_move; staying++) {
		const struct area *pool = &pools->items[staying];
		for (pv_addr slot = pool->first; slot < pool->whole.end; slot += pool->slot_size) {
			room += !pv_ocaml_word(ocaml, slot);
			to_move -= is_kept(ocaml, slot);
		}
	}
	return staying;
}

static void plan_class(struct pv_ocaml *ocaml, const area_vec *pools, pv_ocaml_slide_vec *slides)
{
	size_t staying = pools_that_stay(ocaml, pools), filled = 0;
	pv_addr free_slot = 0;
	for (size_t i = staying; i < pools->count; i++) {
		const struct area *pool = &pools->items[i];
		for (pv_addr slot = pool->first; slot < pool->whole.end; slot += pool->slot_size) {
			if (!is_kept(ocaml, slot))
				continue;
			while (!free_slot && filled < staying)
				free_slot = pv_ocaml_word(
					ocaml, pools->items[filled++].whole.start + POOL_FREE_SLOT);
			struct pv_ocaml_slide slide = {slot, free_slot, pool->slot_size};
			if (!free_slot || !pv_ocaml_allocated(ocaml, pv_vec_push(slides, slide)))
				return;
			free_slot = pv_ocaml_field(ocaml, free_slot, 1);
		}
	}
}

/* Each domain empties the last of its pools that have room into the first, one size class at a
 * time. */
static void plan(struct pv_ocaml *ocaml, pv_addr state, pv_ocaml_slide_vec *slides)
{
	area_vec pools = {0};
	pv_ocaml_find_domains(ocaml);
	pv_vec_each(domain, &ocaml->now.domains) {
		pv_addr heap = pv_ocaml_word(ocaml, domain->state + OCAML5_SHARED_HEAP);
		for (size_t size_class = 1;
		     size_class < CLASSES && (!state || state == domain->state); size_class++) {
			pools.count = 0;
			add_pools(ocaml, heap + HEAP_UNSWEPT_WITH_ROOM + OCAML_AT(size_class),
				  size_class, &pools);
			plan_class(ocaml, &pools, slides);
		}
	}
	pv_vec_deinit(&pools);
}

const struct pv_ocaml_major pv_ocaml_pools = {locate, measure, survey, is_doomed, plan};
