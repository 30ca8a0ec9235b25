/*
 * A window runs from the end of one collection to the start of the next. The runtime does not keep
 * where allocation ended in a section that it has left, so that is noted as it asks for another.
 */
#include "runtime/gambit/figures.h"
#include "runtime/gambit/history.h"
#include "runtime/gambit/interpreter.h"
#include "runtime/gambit/objects.h"
#include "runtime/gambit/place.h"
#include "runtime/gambit/running.h"
#include "runtime/gambit/sequence.h"
#include "runtime/gambit/spaces.h"
#include "runtime/gambit/types.h"

/* The C compiler may store the headers of one block of code in any order. */
#define ONE_BLOCK GAMBIT_AT(512)
#define NEAR_FRAMES 16

enum {
	OUTSET,
	START,
	SETTLED,
	END,
	REFILL,
	PROBES
};

enum {
	MOVABLE_LANE,
	STILL_LANE
};

struct window {
	struct pv_gambit *gambit;
	pv_addr cursor;	   /* how far allocation has been noted */
	pv_addr old_still; /* the newest of those that were there before */
	pv_extent_vec noted, young;
};

static struct pv_error *list_probes(struct pv_runtime *runtime,
				    struct pv_turn_probe probes[PV_MOST_TURN_PROBES], size_t *count)
{
	const struct pv_gambit_landmarks *code = &((struct pv_gambit *)runtime)->code;
	probes[OUTSET] = (struct pv_turn_probe){pv_probe_code(code->outset), PV_TURN_OPEN};
	probes[START] = (struct pv_turn_probe){pv_probe_code(code->collector.start), PV_TURN_CLOSE};
	probes[SETTLED] = (struct pv_turn_probe){pv_probe_code(code->settled), PV_TURN_SETTLE};
	probes[END] = (struct pv_turn_probe){pv_probe_code(code->end), PV_TURN_OPEN};
	probes[REFILL] = (struct pv_turn_probe){pv_probe_code(code->refill), 0};
	*count = PROBES;
	return NULL;
}

static struct pv_error *create(struct pv_runtime *runtime, struct pv_turnover **turnover)
{
	struct window *window = calloc(1, sizeof(*window));
	if (!window)
		return pv_error_no_memory();
	window->gambit = (struct pv_gambit *)runtime;
	*turnover = (struct pv_turnover *)window;
	return NULL;
}

static void destroy(struct pv_turnover *turnover)
{
	struct window *window = (struct window *)turnover;
	pv_vec_deinit(&window->noted);
	pv_vec_deinit(&window->young);
	free(window);
}

/* `##make-vector` and its like count their object in before they ask for room, and then skip it. */
static uint64_t skipped_bytes(struct pv_gambit *gambit)
{
	uint64_t length = pv_gambit_state(gambit, GAMBIT_SAVED);
	unsigned size = GAMBIT_WORD;
	if (pv_gambit_tag(length) != GAMBIT_TAG_FIXNUM || length > GAMBIT_HALF)
		return 0;
	for (unsigned subtype = GAMBIT_STRING; subtype < GAMBIT_S64VECTOR; subtype++)
		if (pv_gambit_label_is(gambit, pv_gambit_state(gambit, GAMBIT_PC), "##make-",
				       pv_gambit_type_name(&gambit->runtime, subtype)))
			size = pv_gambit_element_size(subtype);
	return GAMBIT_AT(1 + pv_gambit_words(pv_gambit_fixnum(length) * size << 8));
}

static void add_movable(struct window *window, pv_addr end, pv_extent_vec *extents)
{
	struct pv_gambit_range half = pv_gambit_active_half(window->gambit, GAMBIT_HEAP_SECTION);
	struct pv_extent extent = {.start = pv_gambit_in(half, window->cursor) ? window->cursor
									       : half.start,
				   .end = end,
				   .lane = MOVABLE_LANE};
	if (extent.start < end && end <= half.end)
		pv_gambit_allocated(window->gambit, pv_vec_push(extents, extent));
}

static struct pv_error *turn_at(struct pv_turnover *turnover, size_t probe,
				const struct pv_thread *thread, struct pv_turn *turn)
{
	struct window *window = (struct window *)turnover;
	struct pv_gambit *gambit = pv_gambit_enter(&window->gambit->runtime);
	if (probe == REFILL) {
		pv_addr hp = pv_gambit_state(gambit, GAMBIT_HP);
		add_movable(window, hp - skipped_bytes(gambit), &window->noted);
		window->cursor = hp;
	} else if (probe == SETTLED) {
		turn->gc = pv_gambit_figure(gambit, GAMBIT_COLLECTIONS) + 1;
		turn->is_full = true;
	}
	return pv_gambit_leave(gambit, NULL);
}

static struct pv_error *open_window(struct pv_turnover *turnover)
{
	struct window *window = (struct window *)turnover;
	struct pv_gambit *gambit = pv_gambit_enter(&window->gambit->runtime);
	window->cursor = pv_gambit_state(gambit, GAMBIT_HP);
	window->old_still = pv_gambit_next_still(gambit, 0);
	window->noted.count = 0;
	return pv_gambit_leave(gambit, NULL);
}

/* The list has the newest first. */
static void add_stills(struct window *window)
{
	struct pv_gambit *gambit = window->gambit;
	pv_extent_vec *young = &window->young;
	size_t first = young->count;
	for (pv_addr still = pv_gambit_next_still(gambit, 0);
	     still && still != window->old_still && young->count < PV_GAMBIT_LONGEST_LIST;
	     still = pv_gambit_next_still(gambit, still)) {
		struct pv_extent extent = {.start = still,
					   .end = still + pv_gambit_still_size(gambit, still),
					   .lane = STILL_LANE};
		if (!pv_gambit_allocated(gambit, pv_vec_push(young, extent)))
			return;
	}
	for (size_t last = young->count; first + 1 < last; first++) {
		struct pv_extent newer = young->items[first];
		young->items[first] = young->items[--last];
		young->items[last] = newer;
	}
}

static struct pv_error *list_young(struct pv_turnover *turnover, const pv_extent_vec **extents)
{
	struct window *window = (struct window *)turnover;
	struct pv_gambit *gambit = pv_gambit_enter(&window->gambit->runtime);
	const struct pv_gambit_running *running = pv_gambit_running(gambit);
	window->young.count = 0;
	pv_vec_each(extent, &window->noted)
		pv_gambit_allocated(gambit, pv_vec_push(&window->young, *extent));
	if (running)
		add_movable(window, running->hp, &window->young);
	add_stills(window);
	*extents = &window->young;
	return pv_gambit_leave(gambit, NULL);
}

static void add_newborn(struct pv_gambit *gambit, pv_addr address, pv_addr end,
			pv_newborn_vec *newborns)
{
	struct pv_newborn newborn = {
		.address = address,
		.size = end - address,
		.type = pv_gambit_type_of(gambit, address, pv_gambit_word(gambit, address))};
	pv_gambit_allocated(gambit, pv_vec_push(newborns, newborn));
}

/* What was cut off an object counts as part of it. */
static struct pv_error *list_newborns(struct pv_turnover *turnover, const struct pv_extent *extent,
				      pv_newborn_vec *newborns)
{
	struct pv_gambit *gambit = pv_gambit_enter(&((struct window *)turnover)->gambit->runtime);
	struct pv_gambit_sequence sequence = {.gambit = gambit,
					      .left = {extent->start, extent->end}};
	pv_addr previous = extent->lane == STILL_LANE ? extent->start : 0;
	while (extent->lane == MOVABLE_LANE && pv_gambit_next_object(&sequence)) {
		if (previous)
			add_newborn(gambit, previous, sequence.address, newborns);
		previous = sequence.address;
	}
	if (previous)
		add_newborn(gambit, previous, extent->end, newborns);
	return pv_gambit_leave(gambit, NULL);
}

static struct pv_error *find_fate(struct pv_turnover *turnover, struct pv_whereabouts *object)
{
	struct pv_gambit *gambit = pv_gambit_enter(&((struct window *)turnover)->gambit->runtime);
	if (pv_gambit_section_at(gambit, object->address))
		object->address = pv_gambit_copy_of(gambit, object->address);
	else if (pv_gambit_still_at(gambit, object->address) != object->address)
		object->address = 0;
	return pv_gambit_leave(gambit, NULL);
}

static bool may_become(struct pv_runtime *runtime, uint64_t first, uint64_t later)
{
	return first == later;
}

static bool is_birth(struct pv_runtime *runtime, const struct pv_thread *thread,
		     const struct pv_store *store, uint64_t *type)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	return pv_gambit_stores_header(gambit, thread, store) &&
	       !pv_gambit_in(pv_gambit_active_half(gambit, GAMBIT_STACK_SECTION), store->address);
}

/* One that the code has made room for, and will not write the header of, has it already. */
static enum pv_birth_order birth_order(struct pv_runtime *runtime, const struct pv_thread *thread,
				       pv_addr address, pv_addr later)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	if (later - address > ONE_BLOCK ||
	    !pv_gambit_in(pv_gambit_active_half(gambit, GAMBIT_HEAP_SECTION), later))
		return PV_BORN_AFTER;
	const struct pv_gambit_running *running = pv_gambit_running_in(gambit, thread);
	return running && running->checks_heap && pv_gambit_in(running->young, later) &&
			       !pv_gambit_is_blank(running, later)
		       ? PV_BORN_EITHER_WAY
		       : PV_BORN_AFTER;
}

static bool is_unborn(struct pv_runtime *runtime, uint64_t type)
{
	unsigned subtype = ((struct pv_gambit *)runtime)->types.items[type].subtype;
	return subtype == GAMBIT_FRAME || subtype == GAMBIT_CONTINUATION;
}

/* A continuation is put down to the user's call that it will return to first, if that is near. */
static void unborn_place(struct pv_runtime *runtime, pv_addr address, struct pv_place *place)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct pv_gambit_frame frame = pv_gambit_first_frame(gambit, address);
	unsigned left = 1;
	if (!pv_gambit_has_frame(&frame)) {
		frame = pv_gambit_frame_from(gambit, NULL, pv_gambit_field(gambit, address, 0));
		left = NEAR_FRAMES;
	}
	/* The running thread's own has no frames. */
	pv_gambit_place(runtime, gambit->code.trampoline.start, place);
	for (; left && !place->is_users && pv_gambit_has_frame(&frame); left--) {
		*place = pv_gambit_frame_place(gambit, &frame);
		pv_gambit_next_frame(gambit, &frame);
	}
}

const struct pv_turnover_ops pv_gambit_turnover = {
	.unborn = "What was made right after an object that has been shrunk may have been missed.",
	.probes = list_probes,
	.create = create,
	.destroy = destroy,
	.turn = turn_at,
	.open = open_window,
	.young = list_young,
	.newborns = list_newborns,
	.fate = find_fate,
	.may_become = may_become,
	.is_birth = is_birth,
	.birth_order = birth_order,
	.is_unborn = is_unborn,
	.unborn_place = unborn_place,
};
