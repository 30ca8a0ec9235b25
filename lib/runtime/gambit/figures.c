#include "runtime/gambit/figures.h"

#include <string.h>

#include "runtime/gambit/running.h"
#include "runtime/gambit/spaces.h"
#include "runtime/totals.h"

#define LARGEST_FIGURE 0x1p62
#define SECOND_NS 1e9

static double real_at(struct pv_gambit *gambit, unsigned offset)
{
	uint64_t bits = pv_gambit_state(gambit, offset);
	double real;
	memcpy(&real, &bits, sizeof(real));
	return real;
}

static uint64_t rounded(double real)
{
	return real > 0 && real < LARGEST_FIGURE ? (uint64_t)__builtin_llround(real) : 0;
}

uint64_t pv_gambit_figure(struct pv_gambit *gambit, unsigned offset)
{
	return rounded(real_at(gambit, offset));
}

static struct pv_times times_at(struct pv_gambit *gambit, unsigned offset)
{
	int64_t ns[3];
	for (unsigned i = 0; i < PV_COUNT(ns); i++)
		ns[i] = (int64_t)rounded(real_at(gambit, offset + GAMBIT_AT(i)) * SECOND_NS);
	return (struct pv_times){ns[0], ns[1], ns[0] + ns[1], ns[2]};
}

uint64_t pv_gambit_requested_bytes(struct pv_gambit *gambit)
{
	uint64_t counted = pv_gambit_figure(gambit, GAMBIT_LAST_STILL);
	return counted - PV_MIN(counted, GAMBIT_AT(pv_gambit_state(gambit, GAMBIT_STILL_WORDS)));
}

struct pv_error *pv_gambit_collections(struct pv_runtime *runtime, uint64_t *count)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	*count = pv_gambit_figure(gambit, GAMBIT_COLLECTIONS);
	return pv_gambit_leave(gambit, NULL);
}

/* What is movable is counted twice, for the half that it will be copied to. */
struct pv_error *pv_gambit_last_collection(struct pv_runtime *runtime, struct pv_collection *last)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct pv_times times = times_at(gambit, GAMBIT_LAST_TIMES);
	uint64_t copied = pv_gambit_figure(gambit, GAMBIT_LAST_MOVABLE) / 2;
	*last = (struct pv_collection){
		.number = pv_gambit_figure(gambit, GAMBIT_COLLECTIONS),
		.is_major = true,
		.is_full = true,
		.live_bytes = pv_gambit_figure(gambit, GAMBIT_LAST_LIVE),
		.overhead_bytes = copied + pv_gambit_requested_bytes(gambit),
		.copied_bytes = copied,
		.allocated_so_far = pv_gambit_figure(gambit, GAMBIT_LAST_ALLOCATED),
		.unmovable_bytes = pv_gambit_figure(gambit, GAMBIT_LAST_STILL),
		.heap_bytes = pv_gambit_figure(gambit, GAMBIT_LAST_HEAP),
		.cpu_ns = times.cpu_ns,
		.elapsed_ns = times.elapsed_ns,
		.end_ns = -1,
	};
	return pv_gambit_leave(gambit, NULL);
}

/* The runtime's own sum, which has the stack in it. */
static uint64_t allocated_bytes(struct pv_gambit *gambit)
{
	const struct pv_gambit_running *running = pv_gambit_running(gambit);
	enum pv_phase phase = pv_gambit_phase_now(gambit);
	if (!running || phase == PV_PHASE_STARTING || phase == PV_PHASE_COLLECTING)
		return pv_gambit_figure(gambit, GAMBIT_LAST_ALLOCATED);
	pv_addr fp = pv_gambit_state(gambit, GAMBIT_FP), hp = pv_gambit_state(gambit, GAMBIT_HP);
	if (phase == PV_PHASE_MUTATOR) {
		struct pv_gambit_value later =
			pv_gambit_peek(&running->future, gambit->state + GAMBIT_FP);
		fp = later.is_unknown ? fp : later.bits;
		hp = running->hp;
	}
	uint64_t movable = GAMBIT_AT(pv_gambit_state(gambit, GAMBIT_EARLIER_SECTION_WORDS)) +
			   (hp - pv_gambit_state(gambit, GAMBIT_HEAP_START)) +
			   (pv_gambit_state(gambit, GAMBIT_STACK_START) - fp);
	uint64_t still = GAMBIT_AT(pv_gambit_state(gambit, GAMBIT_STILL_WORDS) +
				   pv_gambit_state(gambit, GAMBIT_DEFERRED_STILL_WORDS));
	return rounded(real_at(gambit, GAMBIT_ALLOCATED_LESS_OCCUPIED) +
		       (double)(2 * movable + still));
}

/* In the order of `##process-statistics`, without the two that only measure its own cost. */
static void add_counters(struct pv_gambit *gambit, struct pv_totals *totals)
{
	struct pv_times all = totals->collector, last = times_at(gambit, GAMBIT_LAST_TIMES);
	const struct {
		struct pv_counter counter;
		enum pv_counted source;
	} rows[] = {
		{{"user_ns", 0}, PV_COUNTED_USER_NS},
		{{"system_ns", 0}, PV_COUNTED_SYSTEM_NS},
		{{"real_ns", 0}, PV_COUNTED_ELAPSED_NS},
		{.counter = {"gc_user_ns", (uint64_t)all.user_ns}},
		{.counter = {"gc_system_ns", (uint64_t)all.system_ns}},
		{.counter = {"gc_real_ns", (uint64_t)all.elapsed_ns}},
		{.counter = {"collections", totals->collections}},
		{.counter = {"allocated_bytes", totals->allocated_bytes}},
		{{"minor_faults", 0}, PV_COUNTED_MINOR_FAULTS},
		{{"major_faults", 0}, PV_COUNTED_MAJOR_FAULTS},
		{.counter = {"last_gc_user_ns", (uint64_t)last.user_ns}},
		{.counter = {"last_gc_system_ns", (uint64_t)last.system_ns}},
		{.counter = {"last_gc_real_ns", (uint64_t)last.elapsed_ns}},
		{.counter = {"last_gc_heap_bytes", pv_gambit_figure(gambit, GAMBIT_LAST_HEAP)}},
		{.counter = {"last_gc_allocated_bytes",
			     pv_gambit_figure(gambit, GAMBIT_LAST_ALLOCATED)}},
		{.counter = {"last_gc_live_bytes", pv_gambit_figure(gambit, GAMBIT_LAST_LIVE)}},
		{.counter = {"last_gc_movable_bytes",
			     pv_gambit_figure(gambit, GAMBIT_LAST_MOVABLE)}},
		{.counter = {"last_gc_unmovable_bytes",
			     pv_gambit_figure(gambit, GAMBIT_LAST_STILL)}},
	};
	_Static_assert(PV_COUNT(rows) <= PV_MAX_COUNTERS, "PV_MAX_COUNTERS is too low");
	for (size_t i = 0; i < PV_COUNT(rows); i++) {
		totals->counters[i] = rows[i].counter;
		totals->sources[i] = rows[i].source;
	}
}

struct pv_error *pv_gambit_totals(struct pv_runtime *runtime, struct pv_totals *totals)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct pv_times collector = times_at(gambit, GAMBIT_GC_TIMES);
	uint64_t collections = pv_gambit_figure(gambit, GAMBIT_COLLECTIONS);
	*totals = (struct pv_totals){
		.collections = collections,
		.allocated_bytes = allocated_bytes(gambit),
		.lacks_max_live = true,
		.lacks_sums = true,
		.generation_count = 1,
		.generations = {{collections, collector.cpu_ns, collector.elapsed_ns, -1}},
		.mutator = PV_NO_TIMES,
		.collector = collector,
		.total = PV_NO_TIMES,
	};
	add_counters(gambit, totals);
	return pv_gambit_leave(gambit, NULL);
}
