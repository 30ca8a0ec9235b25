#include "runtime/ocaml/figures.h"

#include <string.h>

#include "runtime/ocaml/spaces.h"
#include "runtime/ocaml/state.h"
#include "runtime/totals.h"
#include "symbols/sorted.h"

/* In words. */
struct amounts {
	uint64_t minor, promoted, major; /* allocated so far; the first up to the last collection */
	uint64_t young, minor_heaps;
};

/* OCaml 4 counts in floats. */
static uint64_t counter_at(struct pv_ocaml *ocaml, pv_addr address)
{
	uint64_t word = pv_ocaml_word(ocaml, address);
	double count;
	memcpy(&count, &word, sizeof(count));
	if (ocaml->layout->is_multicore)
		return word;
	return count >= 0 && count < 0x1p60 ? (uint64_t)count : 0;
}

static struct amounts read_amounts(struct pv_ocaml *ocaml)
{
	const struct pv_ocaml_layout *layout = ocaml->layout;
	struct amounts sums = {.minor = pv_ocaml_field(ocaml, ocaml->at.orphan_counts, 0),
			       .promoted = pv_ocaml_field(ocaml, ocaml->at.orphan_counts, 1),
			       .major = pv_ocaml_field(ocaml, ocaml->at.orphan_counts, 2)};
	pv_ocaml_find_domains(ocaml);
	pv_vec_each(domain, &ocaml->now.domains) {
		pv_addr state = domain->state,
			next = pv_ocaml_word(ocaml, state + layout->state.young_ptr);
		sums.minor += counter_at(ocaml, state + layout->state.minor_words);
		sums.promoted += counter_at(ocaml, state + layout->state.promoted_words);
		sums.major +=
			counter_at(ocaml, state + layout->state.major_words) +
			pv_ocaml_word(ocaml, layout->is_multicore ? state + OCAML5_ALLOCATED_WORDS
								  : ocaml->at.allocated_words);
		sums.young += (domain->young.end - PV_MIN(next, domain->young.end)) / OCAML_WORD;
		sums.minor_heaps += (domain->young.end - domain->young.start) / OCAML_WORD;
	}
	return sums;
}

static uint64_t allocated_bytes(struct amounts amounts)
{
	return OCAML_AT(amounts.minor + amounts.major - amounts.promoted);
}

struct pv_error *pv_ocaml_last_collection(struct pv_runtime *runtime, struct pv_collection *last)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct amounts amounts = read_amounts(ocaml);
	struct pv_ocaml_occupancy occupancy;
	uint64_t counts[PV_OCAML_COLLECTIONS];
	pv_addr pc = pv_ocaml_pc(ocaml);
	size_t kind = 0;
	while (kind < PV_OCAML_COLLECTIONS && ocaml->code.ends[kind] != pc)
		kind++;
	ocaml->major->measure(ocaml, &occupancy);
	*last = (struct pv_collection){
		.number = pv_ocaml_count(ocaml, counts),
		.generation = kind != PV_OCAML_MINOR,
		.is_major = kind != PV_OCAML_MINOR,
		.is_compaction = kind == PV_OCAML_COMPACTION,
		.is_untold = kind == PV_OCAML_COLLECTIONS,
		.live_bytes = OCAML_AT(occupancy.used + amounts.young),
		.allocated_so_far = allocated_bytes(amounts),
		.copied_so_far = OCAML_AT(amounts.promoted),
		.swept_bytes = OCAML_AT(amounts.major - PV_MIN(amounts.major, occupancy.used)),
		.sweep_lag = kind == PV_OCAML_MAJOR ? 1 + ocaml->layout->is_multicore : 0,
		.young_bytes = OCAML_AT(amounts.young),
		.heap_bytes = OCAML_AT(occupancy.heap + amounts.minor_heaps),
		.cpu_ns = -1,
		.elapsed_ns = -1,
		.end_ns = -1};
	return pv_ocaml_leave(ocaml, NULL);
}

/* Gives the words that are in the minor heaps, as Gc.minor_words would. */
static uint64_t young_words(struct pv_ocaml *ocaml)
{
	uint64_t bytes = 0;
	pv_vec_each(domain, &ocaml->now.domains)
		bytes += domain->young.end - pv_ocaml_youngest(ocaml, domain);
	return bytes / OCAML_WORD;
}

struct pv_error *pv_ocaml_totals(struct pv_runtime *runtime, struct pv_totals *totals)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct amounts amounts = read_amounts(ocaml);
	struct pv_ocaml_occupancy occupancy;
	uint64_t counts[PV_OCAML_COLLECTIONS];
	bool is_whole = pv_succeeded(pv_ocaml_require_heap(ocaml));
	if (is_whole)
		ocaml->major->survey(ocaml, &occupancy, NULL);
	else
		ocaml->major->measure(ocaml, &occupancy);
	*totals = (struct pv_totals){.collections = pv_ocaml_count(ocaml, counts),
				     .allocated_bytes = allocated_bytes(amounts),
				     .copied_bytes = OCAML_AT(amounts.promoted),
				     .lacks_max_live = true,
				     .max_heap_bytes =
					     OCAML_AT(occupancy.top_heap + amounts.minor_heaps),
				     .generation_count = 2,
				     .mutator = PV_NO_TIMES,
				     .collector = PV_NO_TIMES,
				     .total = PV_NO_TIMES};
	totals->generations[0] = (struct pv_generation_totals){counts[PV_OCAML_MINOR], -1, -1, -1};
	totals->generations[1] = (struct pv_generation_totals){
		counts[PV_OCAML_MAJOR] + counts[PV_OCAML_COMPACTION], -1, -1, -1};
	const struct pv_counter counters[] = {{"minor_words", amounts.minor + young_words(ocaml)},
					      {"promoted_words", amounts.promoted},
					      {"major_words", amounts.major},
					      {"minor_collections", counts[PV_OCAML_MINOR]},
					      {"major_collections", counts[PV_OCAML_MAJOR]},
					      {"compactions", counts[PV_OCAML_COMPACTION]},
					      {"heap_words", occupancy.heap},
					      {"top_heap_words", occupancy.top_heap}};
	const struct pv_counter surveyed[] = {{"live_words", occupancy.live},
					      {"live_blocks", occupancy.live_blocks},
					      {"free_words", occupancy.free},
					      {"fragments", occupancy.fragments}};
	memcpy(totals->counters, counters, sizeof(counters));
	if (is_whole)
		memcpy(totals->counters + PV_COUNT(counters), surveyed, sizeof(surveyed));
	return pv_ocaml_leave(ocaml, NULL);
}

static int by_start(const void *left, const void *right)
{
	const struct pv_region *a = left, *b = right;
	return PV_COMPARE(a->start, b->start);
}

struct pv_error *pv_ocaml_usage(struct pv_runtime *runtime, struct pv_usage *usage)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct pv_ocaml_occupancy occupancy;
	struct pv_error *error = pv_ocaml_require_heap(ocaml);
	if (error)
		return pv_ocaml_leave(ocaml, error);
	struct amounts amounts = read_amounts(ocaml);
	ocaml->major->survey(ocaml, &occupancy, usage);
	pv_vec_each(domain, &ocaml->now.domains) {
		struct pv_region young = {.start = domain->young.start,
					  .size = domain->young.end - domain->young.start,
					  .used = domain->young.end -
						  pv_ocaml_youngest(ocaml, domain),
					  .kind = PV_REGION_NURSERY,
					  .counted = true};
		pv_ocaml_allocated(ocaml, pv_vec_push(&usage->regions, young));
	}
	pv_vec_sort(&usage->regions, by_start);
	usage->heap_bytes = OCAML_AT(occupancy.heap + amounts.minor_heaps);
	usage->allocated_bytes = allocated_bytes(amounts);
	return pv_ocaml_leave(ocaml, NULL);
}
