#include "runtime/gambit/sequence.h"

#include "runtime/gambit/objects.h"
#include "runtime/gambit/running.h"
#include "runtime/gambit/spaces.h"

#define CHECKED_FIELDS 8
#define CHECKED_FOLLOWERS 2

static pv_addr end_of(pv_addr address, uint64_t header)
{
	return pv_gambit_slot(address, pv_gambit_words(header));
}

static bool fits(pv_addr address, uint64_t header, pv_addr end)
{
	return pv_gambit_kind(header) == GAMBIT_MOVABLE && pv_gambit_is_header(header) &&
	       end_of(address, header) <= end;
}

static bool can_shrink(uint64_t header)
{
	unsigned subtype = pv_gambit_subtype(header);
	return subtype == GAMBIT_VECTOR || (subtype >= GAMBIT_STRING && subtype != GAMBIT_FLONUM);
}

static bool is_value(struct pv_gambit *gambit, uint64_t value)
{
	if (!pv_gambit_is_pointer(value))
		return true;
	uint64_t header = pv_gambit_word(gambit, pv_gambit_untag(value));
	unsigned kind = pv_gambit_kind(header);
	if (value % GAMBIT_WORD !=
	    (pv_gambit_subtype(header) == GAMBIT_PAIR ? GAMBIT_TAG_PAIR : GAMBIT_TAG_SUBTYPED))
		return false;
	return kind == GAMBIT_MOVABLE ? pv_gambit_is_in_use(gambit, value)
				      : kind == GAMBIT_STILL || kind == GAMBIT_PERMANENT;
}

/* Its fields have to make sense, and an object that cannot shrink has another right after it. */
static bool is_convincing(struct pv_gambit *gambit, pv_addr address, pv_addr end)
{
	for (unsigned i = 0; i <= CHECKED_FOLLOWERS && address < end; i++) {
		uint64_t header = pv_gambit_word(gambit, address), first;
		if (i && pv_gambit_tag(header) == GAMBIT_FORWARDED)
			break;
		if (!fits(address, header, end))
			return false;
		uint64_t fields = pv_gambit_value_fields(header, &first);
		for (; !i && pv_gambit_subtype(header) != GAMBIT_FRAME &&
		       first < PV_MIN(fields, CHECKED_FIELDS);
		     first++)
			if (!is_value(gambit, pv_gambit_field(gambit, address, first)))
				return false;
		if (can_shrink(header))
			break;
		address = end_of(address, header);
	}
	return true;
}

/*
 * A word of 0 is an empty vector, but far more often a digit or a character that was cut off. It is
 * believed where it stands alone after a vector, which is seldom shrunk.
 */
static bool follows_cut(const struct pv_gambit_sequence *sequence, uint64_t header)
{
	pv_addr at = sequence->left.start, end = sequence->left.end;
	if (header)
		return is_convincing(sequence->gambit, at, end);
	return pv_gambit_subtype(sequence->header) == GAMBIT_VECTOR &&
	       end_of(sequence->address, sequence->header) == at &&
	       (at + GAMBIT_WORD == end ||
		(pv_gambit_word(sequence->gambit, at + GAMBIT_WORD) &&
		 is_convincing(sequence->gambit, at + GAMBIT_WORD, end)));
}

bool pv_gambit_next_object(struct pv_gambit_sequence *sequence)
{
	struct pv_gambit *gambit = sequence->gambit;
	struct pv_gambit_range *left = &sequence->left;
	for (; left->start < left->end && !gambit->memory.failure; left->start += GAMBIT_WORD) {
		uint64_t header = pv_gambit_word(gambit, left->start);
		if (fits(left->start, header, left->end) &&
		    (!sequence->may_have_shrunk || follows_cut(sequence, header))) {
			sequence->address = left->start;
			sequence->header = header;
			sequence->may_have_shrunk = can_shrink(header);
			left->start = end_of(left->start, header);
			return true;
		}
		if (pv_gambit_tag(header) != GAMBIT_FORWARDED)
			sequence->may_have_shrunk = sequence->had_gap = true;
	}
	return false;
}

pv_addr pv_gambit_movable_at(struct pv_gambit *gambit, uint64_t pointer)
{
	if (!pv_gambit_is_in_use(gambit, pointer))
		return 0;
	struct pv_gambit_sequence sequence = {
		.gambit = gambit, .left = {gambit->now.recent, gambit->now.recent + GAMBIT_HALF}};
	const struct pv_gambit_running *running = gambit->now.running;
	if (sequence.left.start == pv_gambit_active_half(gambit, GAMBIT_STACK_SECTION).start)
		return 0;
	if (running && pv_gambit_in(sequence.left, running->hp))
		sequence.left.end = running->hp;
	while (pv_gambit_next_object(&sequence) && sequence.address <= pointer) {
		if (pointer >= sequence.left.start)
			continue;
		bool is_exact =
			pv_gambit_is(gambit, pointer, pv_gambit_subtype(sequence.header), 0) &&
			pv_gambit_untag(pointer) == sequence.address;
		return is_exact || !sequence.had_gap ? sequence.address : 0;
	}
	return 0;
}

/* The copies lie end to end, with only links between them. */
pv_addr pv_gambit_copy_at(struct pv_gambit *gambit, pv_addr address)
{
	if (!pv_gambit_is_in_use(gambit, address))
		return 0;
	for (pv_addr start = gambit->now.recent; start <= address;) {
		uint64_t header = pv_gambit_word(gambit, start);
		bool is_link = pv_gambit_tag(header) == GAMBIT_FORWARDED;
		if (!is_link && !pv_gambit_is_header(header))
			break;
		pv_addr end = is_link ? start + GAMBIT_WORD : end_of(start, header);
		if (address < end)
			return is_link ? 0 : start;
		start = end;
	}
	return 0;
}

/* `goto` and `follow` stop in a collection, and take each other's addresses there. */
static bool locate_in_collection(struct pv_gambit *gambit, pv_addr pointer,
				 struct pv_object *object)
{
	pv_addr address = pv_gambit_untag(pointer);
	if (pv_gambit_phase_now(gambit) != PV_PHASE_COLLECTING ||
	    (pv_gambit_is_in_use(gambit, address) && pv_gambit_copy_at(gambit, address) != address))
		return false;
	return pv_succeeded(pv_gambit_decode(gambit, address, object));
}

static struct pv_error *locate(struct pv_gambit *gambit, pv_addr pointer, struct pv_object *object)
{
	if (locate_in_collection(gambit, pointer, object))
		return NULL;
	PV_TRY(pv_gambit_require_heap(gambit));
	pv_gambit_running(gambit);
	pv_addr section = pv_gambit_section_at(gambit, pointer);
	pv_addr address = section ? 0 : pv_gambit_still_at(gambit, pointer);
	if (section && (!pv_gambit_is_in_use(gambit, pointer) ||
			pv_gambit_section_number(gambit, section) >=
				(uint32_t)pv_gambit_state(gambit, GAMBIT_SECTIONS_IN_USE)))
		return pv_error(PV_ERR_NOT_OBJECT,
				"0x%" PRIx64
				" is in a part of the heap that is not in use. What was "
				"there may have been moved or freed by a collection. List live "
				"objects with `provenance objects TYPE`.",
				pointer);
	if (section)
		address = pv_gambit_movable_at(gambit, pointer);
	else if (!address && pv_gambit_kind(pv_gambit_word(gambit, pv_gambit_untag(pointer))) ==
				     GAMBIT_PERMANENT)
		address = pv_gambit_untag(pointer);
	if (address)
		return pv_gambit_decode(gambit, address, object);
	return pv_error(section ? PV_ERR_CANNOT_TELL : PV_ERR_NOT_OBJECT,
			"There is no %sScheme object at 0x%" PRIx64
			". List live ones with `provenance objects TYPE`.",
			section ? "live " : "", pointer);
}

struct pv_error *pv_gambit_locate(struct pv_runtime *runtime, pv_addr pointer,
				  struct pv_object *object)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	return pv_gambit_leave(gambit, locate(gambit, pointer, object));
}
