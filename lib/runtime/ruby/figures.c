#include "runtime/ruby/figures.h"

#include <string.h>

#include "runtime/ruby/objects.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/state.h"
#include "runtime/totals.h"
#include "runtime/usage.h"

#define MILLISECOND_NS 1000000

/* Of a counter that each pool has. With `in_bytes`, each counts for its slots' size. */
static uint64_t sum_of(struct pv_ruby *ruby, unsigned offset, bool in_bytes)
{
	const struct pv_ruby_layout *layout = ruby->layout;
	uint64_t sum = 0;
	for (unsigned i = 0; i < (layout->has_pools ? RUBY_MOST_POOLS : 1); i++)
		sum += pv_ruby_figure(ruby, offset + i * layout->space.pool_size) *
		       (in_bytes ? (uint64_t)RUBY_SMALLEST_SLOT << i : 1);
	return sum;
}

uint64_t pv_ruby_allocations(struct pv_ruby *ruby)
{
	return sum_of(ruby, ruby->layout->space.allocated, false);
}

bool pv_ruby_is_major(struct pv_ruby *ruby)
{
	return !(pv_ruby_flags(ruby) & ruby->layout->space.is_minor);
}

static uint64_t heap_bytes(struct pv_ruby *ruby)
{
	pv_ruby_find_pages(ruby);
	return ruby->now.pages.count * ruby->layout->page.size;
}

/* Of the slots alone, as a body stays where it is. */
static uint64_t moved_bytes(struct pv_ruby *ruby)
{
	uint64_t bytes = 0;
	pv_ruby_find_pages(ruby);
	pv_vec_each(page, &ruby->now.pages)
		for (pv_addr at = page->start; at < page->end; at += page->slot_size)
			bytes += pv_ruby_kind(ruby, at) == RUBY_MOVED ? page->slot_size : 0;
	return bytes;
}

static uint64_t surviving_bytes(struct pv_ruby *ruby)
{
	uint64_t bytes = 0;
	pv_ruby_find_pages(ruby);
	pv_vec_each(page, &ruby->now.pages)
		for (pv_addr at = page->start; at < page->end; at += page->slot_size)
			if (!pv_ruby_is_doomed(ruby, page, at) &&
			    pv_ruby_is_occupied(pv_ruby_word(ruby, at)))
				bytes += pv_ruby_size(ruby, page, at);
	return bytes;
}

/* Even a major collection keeps what died while it was marking, a step at a time. */
struct pv_error *pv_ruby_last_collection(struct pv_runtime *runtime, struct pv_collection *last)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	bool is_compacting = pv_ruby_flags(ruby) & RUBY_IS_COMPACTING;
	bool has_ended = pv_ruby_is_at(ruby, is_compacting ? 0 : ruby->at.marked) ||
			 pv_ruby_is_at(ruby, ruby->at.compacted);
	bool is_major = pv_ruby_is_major(ruby);
	*last = (struct pv_collection){
		.number = pv_ruby_count(ruby),
		.generation = is_major,
		.is_major = is_major,
		.frees_old = is_major,
		.has_external = true,
		.is_untold = !has_ended,
		.live_bytes = has_ended ? surviving_bytes(ruby) : 0,
		.allocated_so_far = sum_of(ruby, ruby->layout->space.allocated, true),
		.copied_bytes = pv_ruby_is_at(ruby, ruby->at.compacted) ? moved_bytes(ruby) : 0,
		.heap_bytes = heap_bytes(ruby),
		.cpu_ns = -1,
		.elapsed_ns = -1,
		.end_ns = -1};
	return pv_ruby_leave(ruby, NULL);
}

static uint64_t slot_count(struct pv_ruby *ruby)
{
	uint64_t count = 0;
	pv_vec_each(page, &ruby->now.pages)
		count += (page->end - page->start) / page->slot_size;
	return count;
}

struct pv_error *pv_ruby_totals(struct pv_runtime *runtime, struct pv_totals *totals)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	const struct pv_ruby_layout *layout = ruby->layout;
	uint64_t minor = pv_ruby_figure(ruby, layout->space.minor_count);
	uint64_t major = pv_ruby_figure(ruby, layout->space.major_count);
	uint64_t ns =
		pv_ruby_figure(ruby, layout->space.marking_ns) +
		(layout->space.sweeping_ns ? pv_ruby_figure(ruby, layout->space.sweeping_ns) : 0);
	*totals = (struct pv_totals){.collections = pv_ruby_figure(ruby, layout->space.count),
				     .allocated_bytes = sum_of(ruby, layout->space.allocated, true),
				     .lacks_max_live = true,
				     .lacks_sums = true,
				     .max_heap_bytes = heap_bytes(ruby),
				     .generation_count = 2,
				     .generations = {{minor, -1, -1, -1}, {major, -1, -1, -1}},
				     .mutator = PV_NO_TIMES,
				     .collector = PV_NO_TIMES,
				     .total = PV_NO_TIMES};
	totals->collector.cpu_ns = (int64_t)(ns & INT64_MAX);
	const struct pv_counter counters[] = {
		{"count", totals->collections},
		{"minor_gc_count", minor},
		{"major_gc_count", major},
		{"compact_count", pv_ruby_figure(ruby, layout->space.compactions)},
		{"time", ns / MILLISECOND_NS},
		{"total_allocated_objects", pv_ruby_allocations(ruby)},
		{"total_freed_objects", sum_of(ruby, layout->space.freed, false)},
		{"total_moved_objects", pv_ruby_figure(ruby, layout->space.moved)},
		{"heap_eden_pages", ruby->now.pages.count},
		{"heap_eden_slots", slot_count(ruby)},
		{"old_objects", pv_ruby_figure(ruby, layout->space.old)},
		{"malloc_increase_bytes", pv_ruby_figure(ruby, RUBY_MALLOC_INCREASE)},
	};
	memcpy(totals->counters, counters, sizeof(counters));
	return pv_ruby_leave(ruby, NULL);
}

struct pv_error *pv_ruby_usage(struct pv_runtime *runtime, struct pv_usage *usage)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_error *error = pv_ruby_require_heap(ruby);
	if (error)
		return pv_ruby_leave(ruby, error);
	pv_vec_each(page, &ruby->now.pages) {
		uint64_t size = ruby->layout->page.size;
		struct pv_region region = {.start = page->start - page->start % size,
					   .size = size,
					   .kind = PV_REGION_OBJECTS,
					   .counted = true};
		for (pv_addr at = page->start; at < page->end; at += page->slot_size)
			*(pv_ruby_word(ruby, at) ? &region.used : &region.free) += page->slot_size;
		pv_ruby_allocated(ruby, pv_vec_push(&usage->regions, region));
	}
	usage->heap_bytes = heap_bytes(ruby);
	usage->allocated_bytes = sum_of(ruby, ruby->layout->space.allocated, true);
	return pv_ruby_leave(ruby, NULL);
}
