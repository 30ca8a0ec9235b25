#include "runtime/gambit/objects.h"

#include "runtime/gambit/running.h"
#include "runtime/gambit/spaces.h"
#include "runtime/gambit/types.h"

#define LARGEST_OUTLINE 256 /* in words */

bool pv_gambit_is_header(uint64_t header)
{
	/* The fewest fields, and the most if that is not 0. */
	static const uint8_t limits[GAMBIT_SUBTYPES][2] = {
		[GAMBIT_PAIR] = {2, 2},	  [GAMBIT_RATNUM] = {2, 2},  [GAMBIT_CPXNUM] = {2, 2},
		[GAMBIT_STRUCTURE] = {1}, [GAMBIT_SYMBOL] = {4, 4},  [GAMBIT_KEYWORD] = {3, 3},
		[GAMBIT_FRAME] = {2},	  [GAMBIT_PROMISE] = {1, 2}, [GAMBIT_CONTINUATION] = {2},
		[GAMBIT_WEAK] = {3},	  [GAMBIT_PROCEDURE] = {1},  [GAMBIT_FOREIGN] = {3},
		[GAMBIT_FLONUM] = {1, 1}, [GAMBIT_BIGNUM] = {1}};
	unsigned kind = pv_gambit_kind(header), subtype = pv_gambit_subtype(header);
	uint64_t words = pv_gambit_words(header), bytes = pv_gambit_bytes(header);
	if ((kind != GAMBIT_MOVABLE && kind != GAMBIT_STILL) ||
	    bytes >= (kind == GAMBIT_STILL ? PV_LARGEST_HEAP : GAMBIT_HALF) ||
	    (subtype >= GAMBIT_RETURN && subtype < GAMBIT_FOREIGN))
		return false;
	return words >= limits[subtype][0] &&
	       (!limits[subtype][1] || words <= limits[subtype][1]) &&
	       (subtype > GAMBIT_FOREIGN || bytes % GAMBIT_WORD == 0);
}

pv_addr pv_gambit_target(struct pv_gambit *gambit, uint64_t value)
{
	pv_addr address = pv_gambit_untag(value);
	if (!pv_gambit_is_pointer(value))
		return 0;
	return pv_gambit_is_in_use(gambit, address) ||
			       pv_gambit_kind(pv_gambit_word(gambit, address)) != GAMBIT_PERMANENT
		       ? address
		       : 0;
}

uint64_t pv_gambit_value_fields(uint64_t header, uint64_t *first)
{
	unsigned subtype = pv_gambit_subtype(header);
	uint64_t words = pv_gambit_words(header);
	*first = subtype == GAMBIT_PROCEDURE || subtype == GAMBIT_WEAK ||
		 subtype == GAMBIT_CONTINUATION;
	if (subtype == GAMBIT_SYMBOL || subtype == GAMBIT_KEYWORD)
		return 1;
	bool is_label = subtype == GAMBIT_PROCEDURE && pv_gambit_kind(header) == GAMBIT_PERMANENT;
	return subtype >= GAMBIT_RETURN || is_label ? 0 : words;
}

struct pv_gambit_frame pv_gambit_first_frame(struct pv_gambit *gambit, pv_addr address)
{
	bool is_on_stack = pv_gambit_is_return_label(gambit, pv_gambit_word(gambit, address));
	return pv_gambit_frame_from(gambit, NULL,
				    address + (is_on_stack ? 0 : GAMBIT_TAG_SUBTYPED));
}

/* Whatever points to a frame on the stack has first stored the frame's label there. */
bool pv_gambit_continue_run(struct pv_gambit *gambit, struct pv_gambit_frame *frame)
{
	uint64_t link = pv_gambit_in_slot(gambit, frame, frame->link).bits;
	pv_gambit_next_frame(gambit, frame);
	return frame->footing == PV_GAMBIT_ON_STACK && !frame->follows_break &&
	       pv_gambit_word(gambit, frame->address) != link;
}

static struct pv_error *not_an_object(pv_addr address)
{
	return pv_error(PV_ERR_NOT_OBJECT,
			"There is no Scheme object at 0x%" PRIx64
			". List live ones with `provenance objects TYPE`.",
			address);
}

static struct pv_error *decode_run(struct pv_gambit *gambit, struct pv_object *object)
{
	struct pv_gambit_frame frame = pv_gambit_first_frame(gambit, object->address);
	if (frame.footing != PV_GAMBIT_ON_STACK)
		return not_an_object(object->address);
	object->type = pv_gambit_type_of_frame(gambit, &frame);
	do
		object->size = frame.base - object->address;
	while (object->size < GAMBIT_HALF && pv_gambit_continue_run(gambit, &frame));
	return NULL;
}

struct pv_error *pv_gambit_decode(struct pv_gambit *gambit, pv_addr address,
				  struct pv_object *object)
{
	uint64_t header = pv_gambit_header(gambit, address);
	unsigned kind = pv_gambit_kind(header), subtype = pv_gambit_subtype(header);
	bool is_in_section = pv_gambit_section_at(gambit, address);
	*object = (struct pv_object){.address = address,
				     .size = GAMBIT_AT(1 + pv_gambit_words(header)),
				     .generation = -1};
	if (address % GAMBIT_WORD || !pv_memory_at(&gambit->memory, address))
		return not_an_object(address);
	if (is_in_section && pv_gambit_tag(header) == GAMBIT_TAG_SUBTYPED)
		return decode_run(gambit, object);
	if (kind == GAMBIT_PERMANENT && (subtype == GAMBIT_PROCEDURE || subtype == GAMBIT_RETURN))
		object->size = GAMBIT_AT(2);
	else if (!pv_gambit_is_header(kind == GAMBIT_PERMANENT ? header - kind + GAMBIT_STILL
							       : header))
		return not_an_object(address);
	if (is_in_section != (kind == GAMBIT_MOVABLE) ||
	    (kind == GAMBIT_STILL &&
	     pv_gambit_still_size(gambit, address) < GAMBIT_STILL_PREFIX + object->size) ||
	    !pv_memory_at(&gambit->memory, address + object->size - 1))
		return not_an_object(address);
	if (kind == GAMBIT_STILL)
		object->size = pv_gambit_still_size(gambit, address);
	if (kind != GAMBIT_MOVABLE)
		object->storage = kind == GAMBIT_STILL ? PV_STORAGE_LARGE : PV_STORAGE_STATIC;
	object->type = pv_gambit_type_of(gambit, address, header);
	return NULL;
}

struct pv_error *pv_gambit_object_at(struct pv_runtime *runtime, pv_addr address,
				     struct pv_object *object)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	return pv_gambit_leave(gambit, pv_gambit_decode(gambit, address, object));
}

struct scan {
	struct pv_gambit *gambit;
	struct pv_edge_visitor *visitor;
	const struct pv_gambit_running *running; /* if the object may be half made */
};

static void show(struct scan *scan, pv_addr slot, enum pv_edge_kind kind)
{
	uint64_t value = pv_gambit_word(scan->gambit, slot);
	if (!pv_gambit_is_pointer(value) ||
	    (scan->running && pv_gambit_is_blank(scan->running, slot)))
		return;
	struct pv_edge edge = {.kind = pv_gambit_target(scan->gambit, value) ? kind : PV_EDGE_INERT,
			       .target = pv_gambit_untag(value),
			       .slot = slot};
	scan->visitor->visit(scan->visitor, &edge);
}

/* False if the frame cannot be read. */
static bool show_link(struct scan *scan, pv_addr slot, const struct pv_gambit_frame *next)
{
	if (pv_gambit_has_frame(next))
		scan->visitor->visit(scan->visitor, &(struct pv_edge){.kind = PV_EDGE_STRONG,
								      .target = next->address,
								      .slot = slot});
	return next->footing != PV_GAMBIT_LOST;
}

static bool scan_frames(struct scan *scan, const struct pv_object *object)
{
	struct pv_gambit_frame frame = pv_gambit_first_frame(scan->gambit, object->address);
	pv_addr link;
	if (!pv_gambit_has_frame(&frame))
		return false;
	do {
		for (unsigned slot = 1; slot <= frame.size; slot++)
			if (pv_gambit_is_live(scan->gambit, &frame, slot))
				show(scan, frame.base - GAMBIT_AT(slot), PV_EDGE_STRONG);
		link = frame.base - GAMBIT_AT(frame.link);
	} while (pv_gambit_continue_run(scan->gambit, &frame) &&
		 frame.address - object->address < object->size);
	return show_link(scan, link, &frame);
}

/* A table holds its values even where its keys are weak. */
static enum pv_edge_kind weak_kind(struct pv_gambit *gambit, pv_addr address, uint64_t words,
				   uint64_t index)
{
	if (words == GAMBIT_WILL_FIELDS)
		return index == GAMBIT_WILL_TESTATOR ? PV_EDGE_WEAK : PV_EDGE_STRONG;
	int64_t flags = pv_gambit_fixnum(pv_gambit_field(gambit, address, GAMBIT_TABLE_FLAGS));
	bool is_key = (index - GAMBIT_TABLE_FIRST_KEY) % 2 == 0;
	return flags & (is_key ? GAMBIT_WEAK_KEYS : GAMBIT_WEAK_VALUES) ? PV_EDGE_WEAK
									: PV_EDGE_STRONG;
}

static bool scan_fields(struct scan *scan, pv_addr address)
{
	struct pv_gambit *gambit = scan->gambit;
	uint64_t header = pv_gambit_header(gambit, address), first;
	uint64_t end = pv_gambit_value_fields(header, &first);
	unsigned subtype = pv_gambit_subtype(header);
	/* A table that is being put in order has the tags of its keys turned about. */
	bool has_plain_keys =
		subtype == GAMBIT_WEAK && end > GAMBIT_WILL_FIELDS &&
		!(pv_gambit_fixnum(pv_gambit_field(gambit, address, GAMBIT_TABLE_FLAGS)) &
		  GAMBIT_ALLOCATED_KEYS);
	for (uint64_t i = first; i < end && !gambit->memory.failure; i++)
		if (!has_plain_keys || (i - GAMBIT_TABLE_FIRST_KEY) % 2)
			show(scan, pv_gambit_slot(address, i),
			     subtype == GAMBIT_WEAK ? weak_kind(gambit, address, end, i)
						    : PV_EDGE_STRONG);
	pv_addr slot = pv_gambit_slot(address, 0);
	if (subtype != GAMBIT_CONTINUATION ||
	    (scan->running && pv_gambit_is_blank(scan->running, slot)))
		return true;
	struct pv_gambit_frame top =
		pv_gambit_frame_from(gambit, NULL, pv_gambit_word(gambit, slot));
	/* A thread's own has no frames before the thread starts, or after it ends. */
	return show_link(scan, slot, &top) ||
	       pv_gambit_tag(pv_gambit_word(gambit, slot)) == GAMBIT_TAG_SPECIAL;
}

static bool may_be_half_made(struct pv_gambit *gambit, pv_addr address)
{
	const struct pv_gambit_running *running = gambit->now.running;
	return running &&
	       (pv_gambit_in(running->young, address) || pv_gambit_in(running->stack, address));
}

static struct pv_error *scan_object(struct scan *scan, pv_addr address, struct pv_object *object)
{
	struct pv_gambit *gambit = scan->gambit;
	PV_TRY(pv_gambit_decode(gambit, address, object));
	if (object->storage == PV_STORAGE_MOVABLE && !pv_gambit_is_in_use(gambit, address))
		return not_an_object(address);
	if (may_be_half_made(gambit, address) || address == pv_gambit_next_still(gambit, 0))
		scan->running = gambit->now.running;
	if (gambit->types.items[object->type].subtype == GAMBIT_FRAME ? scan_frames(scan, object)
								      : scan_fields(scan, address))
		return NULL;
	return pv_error(PV_ERR_BAD_HEAP,
			"The frames of the continuation at 0x%" PRIx64
			" are damaged. Try another moment.",
			address);
}

struct pv_error *pv_gambit_scan(struct pv_runtime *runtime, pv_addr address,
				struct pv_object *object, struct pv_edge_visitor *visitor)
{
	struct scan scan = {.gambit = pv_gambit_enter(runtime), .visitor = visitor};
	return pv_gambit_leave(scan.gambit, scan_object(&scan, address, object));
}

static struct pv_outline outline_of(struct pv_gambit *gambit, pv_addr address,
				    struct pv_batch *batch)
{
	uint64_t header = pv_gambit_word(gambit, address), words = pv_gambit_words(header), first;
	unsigned subtype = pv_gambit_subtype(header);
	if (pv_gambit_kind(header) != GAMBIT_MOVABLE || words > LARGEST_OUTLINE ||
	    batch->target_count + words > PV_BATCH_TARGETS || !pv_gambit_is_header(header) ||
	    subtype == GAMBIT_FRAME || subtype == GAMBIT_CONTINUATION || subtype == GAMBIT_WEAK ||
	    !pv_gambit_is_in_use(gambit, address) || may_be_half_made(gambit, address) ||
	    !pv_memory_at(&gambit->memory, address) ||
	    !pv_memory_at(&gambit->memory, address + GAMBIT_AT(words)))
		return (struct pv_outline){0};
	struct pv_outline outline = {.type = pv_gambit_type_of(gambit, address, header),
				     .size = (uint16_t)GAMBIT_AT(1 + words)};
	for (uint64_t end = pv_gambit_value_fields(header, &first); first < end; first++) {
		pv_addr target = pv_gambit_target(gambit, pv_gambit_field(gambit, address, first));
		if (!target)
			continue;
		batch->targets[batch->target_count++] = target;
		outline.targets++;
	}
	return outline;
}

struct pv_error *pv_gambit_outline(struct pv_runtime *runtime, struct pv_batch *batch)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	batch->target_count = 0;
	for (size_t i = 0; i < batch->count; i++)
		batch->outlines[i] = outline_of(gambit, batch->addresses[i], batch);
	return pv_gambit_leave(gambit, NULL);
}
