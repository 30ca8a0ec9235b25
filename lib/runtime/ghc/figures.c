#include "runtime/ghc/figures.h"

#include "runtime/ghc/bare.h"

/* Each CPU time in the statistics is followed by its elapsed time. */
static struct pv_times times_at(struct pv_ghc *ghc, uint64_t offset)
{
	struct pv_times times = PV_NO_TIMES;
	times.cpu_ns = (int64_t)(pv_ghc_word(ghc, ghc->at.stats + offset) & INT64_MAX);
	times.elapsed_ns =
		(int64_t)(pv_ghc_word(ghc, ghc->at.stats + offset + GHC_WORD) & INT64_MAX);
	return times;
}

/* The runtime reads its clocks only if it was asked for statistics. */
static bool keeps_times(struct pv_ghc *ghc)
{
	return pv_ghc_field(ghc, ghc->at.flags + ghc->layout->flags.statistics, 4);
}

struct pv_error *pv_ghc_last_collection(struct pv_runtime *runtime, struct pv_collection *last)
{
	PV_TRY(pv_ghc_require_symbols((struct pv_ghc *)runtime));
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	const struct pv_ghc_layout *layout = ghc->layout;
	pv_addr stats = ghc->at.stats;
	struct pv_times pause =
		keeps_times(ghc) ? times_at(ghc, layout->stats.last_time) : PV_NO_TIMES;
	*last = (struct pv_collection){
		.number = pv_ghc_field(ghc, stats + layout->stats.collections, 4),
		.generation = pv_ghc_field(ghc, stats + layout->stats.last_generation, 4),
		.live_bytes = pv_ghc_word(ghc, stats + layout->stats.live_bytes),
		.copied_bytes = pv_ghc_word(ghc, stats + layout->stats.last_copied),
		.allocated_bytes = pv_ghc_word(ghc, stats + layout->stats.last_allocated),
		.unmovable_bytes = pv_ghc_word(ghc, stats + layout->stats.last_large) +
				   pv_ghc_word(ghc, stats + layout->stats.last_compact),
		.heap_bytes = pv_ghc_word(ghc, stats + layout->stats.last_heap),
		.cpu_ns = pause.cpu_ns,
		.elapsed_ns = pause.elapsed_ns,
		.end_ns =
			keeps_times(ghc) ? times_at(ghc, layout->stats.total_time).elapsed_ns : -1,
		/* The collector blocks signals as it starts, and unblocks them as it ends. */
		.is_between_calls =
			pv_ghc_field(ghc, ghc->at.flags + layout->flags.signal_handlers, 1),
	};
	last->is_estimate = pv_ghc_is_nonmoving(ghc);
	last->is_full = !last->is_estimate && last->generation + 1 == pv_ghc_generation_count(ghc);
	last->is_major = last->is_full;
	return pv_ghc_leave(ghc, NULL);
}

/* An entry of one of the runtime's arrays of times by generation. */
static int64_t generation_time(struct pv_ghc *ghc, const char *array, uint32_t generation)
{
	struct pv_symbol symbol;
	if (!keeps_times(ghc) || !pv_symbols_find(ghc->runtime.symbols, array, &symbol))
		return -1;
	pv_addr times = pv_ghc_word(ghc, symbol.address);
	return times ? (int64_t)(pv_ghc_word(ghc, times + generation * GHC_WORD) & INT64_MAX) : -1;
}

static void read_generations(struct pv_ghc *ghc, struct pv_totals *totals)
{
	uint32_t count = pv_ghc_generation_count(ghc);
	totals->generation_count = PV_MIN(count, PV_MAX_GENERATIONS);
	if (!pv_ghc_word(ghc, ghc->at.stable_pointers))
		return;
	for (uint32_t i = 0; i < count; i++) {
		struct pv_generation_totals *row =
			&totals->generations[PV_MIN(i, PV_MAX_GENERATIONS - 1)];
		bool is_own = i < PV_MAX_GENERATIONS;
		row->collections += pv_ghc_field(
			ghc, pv_ghc_generation(ghc, i) + ghc->layout->generation.collections, 4);
		row->cpu_ns = is_own ? generation_time(ghc, "GC_coll_cpu", i) : -1;
		row->elapsed_ns = is_own ? generation_time(ghc, "GC_coll_elapsed", i) : -1;
		row->longest_ns = is_own ? generation_time(ghc, "GC_coll_max_pause", i) : -1;
	}
}

static int64_t remainder_of(int64_t whole, int64_t first, int64_t second)
{
	return first > whole || second > whole - first ? 0 : whole - first - second;
}

/* The runtime works out the mutator's share only as it exits. */
static void read_times(struct pv_ghc *ghc, struct pv_totals *totals)
{
	struct pv_times start = times_at(ghc, ghc->layout->stats.start_time);
	struct pv_times *mutator = &totals->mutator;
	totals->collector = times_at(ghc, ghc->layout->stats.collector_time);
	totals->total = times_at(ghc, ghc->layout->stats.total_time);
	*mutator = times_at(ghc, ghc->layout->stats.mutator_time);
	if (mutator->elapsed_ns)
		return;
	mutator->cpu_ns =
		remainder_of(totals->total.cpu_ns, start.cpu_ns, totals->collector.cpu_ns);
	mutator->elapsed_ns = remainder_of(totals->total.elapsed_ns, start.elapsed_ns,
					   totals->collector.elapsed_ns);
}

struct pv_error *pv_ghc_totals(struct pv_runtime *runtime, struct pv_totals *totals)
{
	PV_TRY(pv_ghc_require_symbols((struct pv_ghc *)runtime));
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	const struct pv_ghc_layout *layout = ghc->layout;
	pv_addr stats = ghc->at.stats;
	*totals = (struct pv_totals){
		.collections = pv_ghc_field(ghc, stats + layout->stats.collections, 4),
		.allocated_bytes = pv_ghc_word(ghc, stats + layout->stats.allocated),
		.copied_bytes = pv_ghc_word(ghc, stats + layout->stats.copied),
		.max_live_bytes = pv_ghc_word(ghc, stats + layout->stats.max_live),
		.max_heap_bytes = pv_ghc_word(ghc, stats + layout->stats.max_heap),
		.mutator = PV_NO_TIMES,
		.collector = PV_NO_TIMES,
		.total = PV_NO_TIMES,
	};
	read_generations(ghc, totals);
	if (keeps_times(ghc))
		read_times(ghc, totals);
	return pv_ghc_leave(ghc, NULL);
}
