/*
 * A window lasts from the end of one marking to the end of the next. In that time a slot is handed
 * out at most once, and what is made in it is not swept. The allocator takes one page's free list
 * at a time for each size of slot, so reading each list as it is taken gives the order of births.
 */
#include "runtime/ruby/figures.h"
#include "runtime/ruby/history.h"
#include "runtime/ruby/objects.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/stack.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/threads.h"
#include "runtime/ruby/types.h"

#define MOST_SLOTS ((64 << 10) / RUBY_SMALLEST_SLOT + 1)

enum {
	MARKED,
	COMPACTED,
	FIRST_REFILL
};

struct listed {
	uint64_t bits[MOST_SLOTS / 64 + 1];
};

struct pv_turnover {
	struct pv_ruby *ruby;
	bool is_open, is_closing, wants_survivors;
	uint64_t allocations; /* as the window opened */
	/* Slots that are to be handed out. In an extent that is from the last to the first. */
	pv_extent_vec offered, young;
	struct pv_map listed; /* by page */
};

static struct pv_error *list_probes(struct pv_runtime *runtime,
				    struct pv_turn_probe probes[PV_MOST_TURN_PROBES], size_t *count)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	const struct pv_ruby_landmarks *at = &ruby->at;
	probes[MARKED] = (struct pv_turn_probe){pv_probe_code(at->marked),
						PV_TURN_CLOSE | PV_TURN_SETTLE | PV_TURN_OPEN};
	probes[COMPACTED] = (struct pv_turn_probe){pv_probe_code(at->compacted), PV_TURN_SETTLE};
	*count = FIRST_REFILL;
	for (size_t i = 0; i < at->refill_count; i++)
		probes[(*count)++] = (struct pv_turn_probe){pv_probe_code(at->refills[i]), 0};
	probes[(*count)++] = (struct pv_turn_probe){pv_probe_code(at->outset), PV_TURN_OPEN};
	return pv_ruby_leave(ruby, pv_ruby_refuse_jit(ruby));
}

static struct pv_error *create(struct pv_runtime *runtime, struct pv_turnover **turnover)
{
	*turnover = calloc(1, sizeof(**turnover));
	if (!*turnover)
		return pv_error_no_memory();
	(*turnover)->ruby = (struct pv_ruby *)runtime;
	return NULL;
}

static void destroy(struct pv_turnover *turnover)
{
	pv_vec_deinit(&turnover->offered);
	pv_vec_deinit(&turnover->young);
	pv_map_deinit(&turnover->listed, free);
	free(turnover);
}

static uint64_t slot_size(const struct pv_extent *extent)
{
	return (uint64_t)RUBY_SMALLEST_SLOT << extent->lane;
}

static bool append_slot(pv_extent_vec *extents, pv_addr slot, uint32_t lane, bool may_join)
{
	uint64_t size = (uint64_t)RUBY_SMALLEST_SLOT << lane;
	if (!may_join || !extents->count || extents->items[extents->count - 1].start != slot + size)
		return pv_vec_push(extents, (struct pv_extent){.start = slot, slot + size, lane});
	extents->items[extents->count - 1].start = slot;
	return true;
}

/* The slow path is also taken in the middle of a page, whose list has then been read already. */
static void note_refill(struct pv_turnover *turnover, pv_addr first)
{
	struct pv_ruby *ruby = turnover->ruby;
	struct pv_ruby_page page;
	if (!pv_ruby_read_page(ruby, first, &page))
		return;
	uint32_t lane = (uint32_t)__builtin_ctz(page.slot_size / RUBY_SMALLEST_SLOT);
	pv_addr cache = pv_ruby_ractor(ruby) + ruby->layout->ractor.cache;
	if (ruby->layout->has_pools)
		cache = pv_ruby_word(ruby, cache) + RUBY_AT(1 + 2 * lane);
	if (!pv_map_get(&turnover->listed, page.start) &&
	    !pv_ruby_allocated(ruby, pv_map_remember(&turnover->listed, page.start,
						     &(struct listed){0}, sizeof(struct listed))))
		return;
	struct listed *listed = pv_map_get(&turnover->listed, page.start);
	for (pv_addr slot = first; slot >= page.start && slot < page.end;
	     slot = pv_ruby_word(ruby, slot == first ? cache : slot + RUBY_WORD)) {
		uint64_t index = (slot - page.start) / RUBY_SMALLEST_SLOT, bit = UINT64_C(1)
										 << index % 64;
		if (listed->bits[index / 64] & bit ||
		    !pv_ruby_allocated(ruby,
				       append_slot(&turnover->offered, slot, lane, slot != first)))
			break;
		listed->bits[index / 64] |= bit;
	}
}

/* Fills `young`, and gives the number of objects that have been made. */
static uint64_t sort_out(struct pv_turnover *turnover, uint64_t *dead_bytes)
{
	struct pv_ruby *ruby = turnover->ruby;
	uint64_t count = 0;
	turnover->young.count = 0;
	pv_vec_each(extent, &turnover->offered) {
		const struct pv_ruby_page *page = pv_ruby_page_at(ruby, extent->start);
		for (pv_addr slot = extent->end; page && slot > extent->start;) {
			slot -= slot_size(extent);
			if (!pv_ruby_is_occupied(pv_ruby_word(ruby, slot)))
				continue;
			count++;
			if (turnover->wants_survivors && pv_ruby_is_doomed(ruby, page, slot))
				*dead_bytes += slot_size(extent);
			else
				pv_ruby_allocated(
					ruby, append_slot(&turnover->young, slot, extent->lane,
							  slot + slot_size(extent) < page->end));
		}
	}
	return count;
}

static struct pv_error *close_window(struct pv_turnover *turnover, struct pv_turn *turn)
{
	struct pv_ruby *ruby = turnover->ruby;
	PV_TRY(pv_ruby_require_heap(ruby));
	turnover->is_closing = true;
	turnover->wants_survivors = turn->wants_survivors;
	uint64_t found = sort_out(turnover, &turn->dead_bytes);
	uint64_t counted = pv_ruby_allocations(ruby) - turnover->allocations;
	if (found == counted)
		return NULL;
	return pv_error(PV_ERR_CANNOT_TELL,
			"Before collection %" PRIu64 " Ruby counted %" PRIu64
			" new objects, but %" PRIu64
			" were seen, so a profile would be wrong. A second ractor would do that. "
			"`trace` still works on single objects.",
			turn->gc, counted, found);
}

static struct pv_error *take_turn(struct pv_turnover *turnover, size_t probe,
				  const struct pv_thread *thread, struct pv_turn *turn)
{
	struct pv_ruby *ruby = pv_ruby_enter(&turnover->ruby->runtime);
	if (probe >= FIRST_REFILL) {
		if (turnover->is_open)
			turn->turns = 0;
		if (probe - FIRST_REFILL < ruby->at.refill_count)
			note_refill(turnover, thread->regs.r[PV_RAX]);
		return pv_ruby_leave(ruby, NULL);
	}
	/* 3.4 counts each move as an allocation, and makes no others while it compacts. */
	if (probe == COMPACTED && ruby->layout->has_pools)
		turnover->allocations = pv_ruby_allocations(ruby);
	bool will_compact = pv_ruby_flags(ruby) & RUBY_IS_COMPACTING;
	turn->gc = pv_ruby_figure(ruby, ruby->layout->space.count);
	turn->oldest = probe == COMPACTED || pv_ruby_is_major(ruby);
	turn->is_full = probe == MARKED && turn->oldest;
	turn->heap_is_whole = probe == MARKED && !turn->is_full;
	turn->is_late = !will_compact;
	return pv_ruby_leave(ruby, probe == MARKED ? close_window(turnover, turn) : NULL);
}

static struct pv_error *open_window(struct pv_turnover *turnover)
{
	struct pv_ruby *ruby = pv_ruby_enter(&turnover->ruby->runtime);
	turnover->allocations = pv_ruby_allocations(ruby);
	turnover->is_open = true;
	turnover->is_closing = turnover->wants_survivors = false;
	turnover->offered.count = 0;
	pv_map_deinit(&turnover->listed, free);
	return pv_ruby_leave(ruby, NULL);
}

static struct pv_error *list_young(struct pv_turnover *turnover, const pv_extent_vec **extents)
{
	struct pv_ruby *ruby = pv_ruby_enter(&turnover->ruby->runtime);
	uint64_t unused = 0;
	if (!turnover->is_closing)
		sort_out(turnover, &unused);
	*extents = &turnover->young;
	return pv_ruby_leave(ruby, NULL);
}

static struct pv_error *list_newborns(struct pv_turnover *turnover, const struct pv_extent *extent,
				      pv_newborn_vec *newborns)
{
	struct pv_ruby *ruby = pv_ruby_enter(&turnover->ruby->runtime);
	const struct pv_ruby_page *page = pv_ruby_page_at(ruby, extent->start);
	for (pv_addr slot = extent->end; page && slot > extent->start;) {
		slot -= slot_size(extent);
		struct pv_newborn newborn = {.address = slot,
					     pv_ruby_size(ruby, page, slot),
					     pv_ruby_type_of(ruby, page, slot)};
		pv_ruby_allocated(ruby, pv_vec_push(newborns, newborn));
	}
	return pv_ruby_leave(ruby, NULL);
}

static struct pv_error *learn_fate(struct pv_turnover *turnover, struct pv_whereabouts *object)
{
	struct pv_ruby *ruby = pv_ruby_enter(&turnover->ruby->runtime);
	pv_addr moved = pv_ruby_destination(ruby, object->address);
	object->address = moved ? moved : object->address;
	const struct pv_ruby_page *page = pv_ruby_page_at(ruby, object->address);
	if (!page || pv_ruby_is_doomed(ruby, page, object->address)) {
		object->address = 0;
		return pv_ruby_leave(ruby, NULL);
	}
	object->generation =
		pv_ruby_bit(ruby, page, ruby->layout->page.uncollectible, object->address);
	object->size = pv_ruby_size(ruby, page, object->address);
	return pv_ruby_leave(ruby, NULL);
}

/* A class may get its name later, and C code may hide an object or reveal it. */
static bool may_become(struct pv_runtime *runtime, uint64_t first, uint64_t later)
{
	return pv_ruby_representation(runtime, first) == pv_ruby_representation(runtime, later);
}

static bool is_birth(struct pv_runtime *runtime, const struct pv_thread *thread,
		     const struct pv_store *store, uint64_t *type)
{
	return pv_ruby_history.is_making(runtime, NULL, thread, store);
}

static enum pv_birth_order birth_order(struct pv_runtime *runtime, const struct pv_thread *thread,
				       pv_addr address, pv_addr later)
{
	return PV_BORN_AFTER;
}

const struct pv_turnover_ops pv_ruby_turnover = {
	.sizes_vary = true,
	.unborn = "What Ruby made in other ractors is not sampled.",
	.probes = list_probes,
	.create = create,
	.destroy = destroy,
	.turn = take_turn,
	.open = open_window,
	.young = list_young,
	.newborns = list_newborns,
	.fate = learn_fate,
	.may_become = may_become,
	.is_birth = is_birth,
	.birth_order = birth_order,
};
