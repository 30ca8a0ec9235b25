/*
 * What the running code holds now, from what it holds where the emulator left it. A value counts if
 * the code has it now, in a register or on the stack, and uses it on the way or still needs it
 * there. What it would only have fetched from the heap is reached from there.
 */
#include "runtime/gambit/objects.h"
#include "runtime/gambit/roots.h"
#include "runtime/gambit/running.h"
#include "runtime/gambit/sequence.h"
#include "runtime/gambit/spaces.h"

#define RED_ZONE 128
#define LARGEST_C_FRAME 65536

struct search {
	struct pv_gambit_roots *roots;
	const struct pv_gambit_running *running;
	struct pv_map at_hand, seen; /* by value */
	pv_addr_vec used;
};

static void note(struct search *search, struct pv_map *map, uint64_t value)
{
	if (pv_gambit_is_pointer(value))
		pv_gambit_allocated(search->roots->gambit, pv_map_put(map, value, search));
}

static bool is_scratch(const struct search *search, pv_addr address)
{
	return pv_gambit_in(search->running->stack, address) ||
	       address - search->roots->gambit->state < GAMBIT_PROCESSOR ||
	       address + RED_ZONE - search->running->host.r[PV_RSP] < LARGEST_C_FRAME;
}

static void use(struct search *search, uint64_t value)
{
	if (pv_gambit_is_pointer(value))
		pv_gambit_allocated(search->roots->gambit, pv_vec_push(&search->used, value));
}

static void take_stock(struct search *search)
{
	struct pv_gambit *gambit = search->roots->gambit;
	const struct pv_gambit_running *running = search->running;
	for (unsigned i = 0; i < PV_RIP; i++) {
		note(search, &search->at_hand, running->regs.r[i]);
		note(search, &search->at_hand, running->host.r[i]);
	}
	for (unsigned at = GAMBIT_REGISTERS; at < GAMBIT_SAVED + GAMBIT_AT(GAMBIT_SAVED_COUNT);
	     at += GAMBIT_WORD)
		note(search, &search->at_hand, pv_gambit_state(gambit, at));
	pv_vec_each(cell, &running->future.cells) {
		if (is_scratch(search, cell->address) && cell->was_read)
			note(search, &search->at_hand, pv_gambit_word(gambit, cell->address));
		if (!is_scratch(search, cell->address) && cell->is_written &&
		    !cell->value.is_unknown)
			use(search, cell->value.bits);
	}
	pv_vec_each(value, &running->future.followed)
		use(search, *value);
	pv_vec_each(value, &running->loose) {
		use(search, value->bits);
		if (value->is_at_hand)
			note(search, &search->at_hand, value->bits);
	}
}

static bool is_unborn(const struct search *search, uint64_t value)
{
	const struct pv_gambit_running *running = search->running;
	pv_addr address = pv_gambit_untag(value);
	return (pv_gambit_in(running->young, address) && address >= running->hp) ||
	       (pv_gambit_in(running->stack, address) && pv_gambit_is_blank(running, address));
}

/* A value is checked only so far as it is a real use, and not a number that was stored. */
static bool is_object(struct pv_gambit *gambit, uint64_t value)
{
	uint64_t header = pv_gambit_word(gambit, pv_gambit_untag(value));
	if (!pv_gambit_is_header(header) ||
	    !pv_gambit_is(gambit, value, pv_gambit_subtype(header), 0))
		return false;
	return pv_gambit_kind(header) == GAMBIT_STILL
		       ? pv_gambit_still_at(gambit, value) == pv_gambit_untag(value)
		       : pv_gambit_is_in_use(gambit, value);
}

static bool is_at_hand(const struct search *search, uint64_t value)
{
	return pv_map_get(&search->at_hand, value) || pv_gambit_in(search->running->young, value);
}

/* An object that is yet to be made stands for the fields that it has been given already. */
static void use_fields(struct search *search, uint64_t value)
{
	const struct pv_gambit_emulator *future = &search->running->future;
	uint64_t header = pv_gambit_peek(future, pv_gambit_untag(value)).bits, first;
	if (pv_gambit_kind(header) != GAMBIT_MOVABLE || !pv_gambit_is_header(header))
		return;
	for (uint64_t end = pv_gambit_value_fields(header, &first); first < end; first++) {
		pv_addr slot = pv_gambit_slot(value, first);
		struct pv_gambit_value field = pv_gambit_peek(future, slot);
		if (field.is_unknown)
			continue;
		use(search, field.bits);
		if (!pv_gambit_is_blank(search->running, slot))
			note(search, &search->at_hand, field.bits);
	}
}

static void visit_used(struct search *search)
{
	struct pv_gambit_roots *roots = search->roots;
	for (size_t i = 0; i < search->used.count && !roots->gambit->memory.failure; i++) {
		uint64_t value = search->used.items[i];
		if (pv_map_get(&search->seen, value) || !is_at_hand(search, value))
			continue;
		note(search, &search->seen, value);
		if (is_unborn(search, value))
			use_fields(search, value);
		else if (is_object(roots->gambit, value))
			roots->visit(roots,
				     (struct pv_start){pv_gambit_untag(value), PV_RANK_INTERNAL,
						       PV_GAMBIT_REGISTER, value});
	}
}

static void visit_frame(struct search *search, const struct pv_gambit_frame *frame)
{
	struct pv_gambit_roots *roots = search->roots;
	for (unsigned i = 1; i <= frame->size; i++) {
		if (!pv_gambit_is_live(roots->gambit, frame, i))
			continue;
		pv_addr slot = frame->base - GAMBIT_AT(i);
		struct pv_gambit_value value = pv_gambit_in_slot(roots->gambit, frame, i);
		const struct pv_gambit_cell *cell =
			pv_gambit_cell_at(&search->running->future, slot);
		bool is_new = cell && cell->is_written;
		if (value.is_unknown || (is_new && !is_at_hand(search, value.bits)))
			continue;
		if (frame->address == search->running->top.address &&
		    pv_gambit_is_register(frame, i)) {
			if (!is_new)
				note(search, &search->at_hand, value.bits);
			use(search, value.bits);
			continue;
		}
		if (is_new &&
		    (is_unborn(search, value.bits) || !is_object(roots->gambit, value.bits))) {
			use(search, value.bits);
			continue;
		}
		pv_addr target = pv_gambit_target(roots->gambit, value.bits);
		if (!target || pv_map_get(&search->seen, value.bits))
			continue;
		roots->visit(roots,
			     (struct pv_start){target, PV_RANK_PROGRAM, PV_GAMBIT_STACK, slot});
		note(search, &search->seen, value.bits);
	}
}

static void visit_stack(struct search *search)
{
	struct pv_gambit_roots *roots = search->roots;
	struct pv_gambit_frame frame = search->running->top;
	for (uint64_t left = pv_gambit_most_frames(roots->gambit);
	     left && frame.footing == PV_GAMBIT_ON_STACK; left--) {
		visit_frame(search, &frame);
		pv_gambit_next_frame(roots->gambit, &frame);
	}
	if (frame.footing == PV_GAMBIT_IN_HEAP)
		roots->visit(roots, (struct pv_start){.target = frame.address,
						      .rank = PV_RANK_PROGRAM,
						      .sort = PV_GAMBIT_STACK});
	else if (frame.footing != PV_GAMBIT_AT_END)
		roots->is_lost = true;
}

/* Where the emulator had to guess its way, anything at hand may be needed on the other. */
static void visit_guesses(struct search *search)
{
	struct pv_gambit_roots *roots = search->roots;
	const struct pv_gambit_frame *top = &search->running->top;
	for (unsigned i = 1; top->footing == PV_GAMBIT_ON_STACK && i <= top->size; i++)
		note(search, &search->at_hand,
		     pv_gambit_word(roots->gambit, top->base - GAMBIT_AT(i)));
	for (size_t i = 0; i < search->at_hand.capacity; i++) {
		uint64_t value = search->at_hand.entries[i].key;
		if (!search->at_hand.entries[i].value || pv_map_get(&search->seen, value) ||
		    !is_object(roots->gambit, value) ||
		    (pv_gambit_is_in_use(roots->gambit, value) &&
		     pv_gambit_movable_at(roots->gambit, value) != pv_gambit_untag(value)))
			continue;
		roots->visit(roots, (struct pv_start){pv_gambit_untag(value), PV_RANK_CONSERVATIVE,
						      PV_GAMBIT_REGISTER, value});
	}
}

void pv_gambit_each_running_root(struct pv_gambit_roots *roots)
{
	struct pv_gambit *gambit = roots->gambit;
	struct search search = {.roots = roots, .running = pv_gambit_running(gambit)};
	if (!search.running)
		return;
	const struct pv_gambit_emulator *future = &search.running->future;
	take_stock(&search);
	/* A collection keeps whatever is in the saved registers, live or not. */
	for (unsigned i = 0; search.running->is_saved && i < GAMBIT_REGISTER_COUNT; i++)
		use(&search,
		    pv_gambit_peek(future, gambit->state + GAMBIT_REGISTERS + GAMBIT_AT(i)).bits);
	for (unsigned i = 0; i < GAMBIT_SAVED_COUNT; i++)
		use(&search,
		    pv_gambit_peek(future, gambit->state + GAMBIT_SAVED + GAMBIT_AT(i)).bits);
	visit_stack(&search);
	visit_used(&search);
	if (future->guesses || search.running->is_lost)
		visit_guesses(&search);
	roots->is_lost |= search.running->is_lost;
	pv_map_deinit(&search.at_hand, NULL);
	pv_map_deinit(&search.seen, NULL);
	pv_vec_deinit(&search.used);
}
