#include "runtime/ghc/edges.h"

#include "runtime/ghc/blocks.h"
#include "runtime/ghc/frames.h"
#include "runtime/ghc/locate.h"
#include "runtime/ghc/mutators.h"

struct scanner {
	struct pv_ghc *ghc;
	struct pv_edge_visitor *visitor;
	bool unsure; /* the words may be left over from something else */
};

static void emit(const struct scanner *scanner, struct pv_edge edge)
{
	if (scanner->ghc->is_half_moved) {
		edge.target = pv_ghc_forwarded(scanner->ghc, edge.target);
		edge.key = pv_ghc_forwarded(scanner->ghc, edge.key);
	}
	if (scanner->unsure) {
		edge.kind = PV_EDGE_CONSERVATIVE;
		if (pv_ghc_is_unwritten(scanner->ghc, edge.slot) ||
		    !pv_ghc_is_object(scanner->ghc, edge.target))
			return;
	}
	scanner->visitor->visit(scanner->visitor, &edge);
}

static void pointer(const struct scanner *scanner, pv_addr slot)
{
	emit(scanner, (struct pv_edge){.target = pv_ghc_pointer(scanner->ghc, slot), .slot = slot});
}

static void pointers(const struct scanner *scanner, pv_addr first, uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		pointer(scanner, first + i * GHC_WORD);
}

static void implied(const struct scanner *scanner, pv_addr slot, pv_addr target)
{
	if (target)
		emit(scanner, (struct pv_edge){.target = target, .slot = slot, .implied = true});
}

static void by_bitmap(const struct scanner *scanner, pv_addr first, uint64_t count,
		      const struct pv_ghc_bitmap *bitmap)
{
	uint64_t bits = bitmap->small;
	for (uint64_t i = 0; i < count; i++, bits >>= 1) {
		if (bitmap->large && i % 64 == 0)
			bits = pv_ghc_word(scanner->ghc, bitmap->large + i / 64 * GHC_WORD);
		if (!(bits & 1))
			pointer(scanner, first + i * GHC_WORD);
	}
}

static bool frames(const struct scanner *scanner, pv_addr address, pv_addr end)
{
	struct pv_ghc_frame frame;
	for (; pv_ghc_frame(scanner->ghc, address, end, &frame); address = frame.end) {
		if (frame.function)
			pointer(scanner, frame.function);
		by_bitmap(scanner, frame.end - frame.bitmap.size * GHC_WORD, frame.bitmap.size,
			  &frame.bitmap);
		implied(scanner, address, frame.info->srt);
	}
	return address == end;
}

static void half_built(const struct scanner *scanner, pv_addr address, pv_addr end)
{
	struct scanner unsure = {scanner->ghc, scanner->visitor, true};
	for (; address < end; address += GHC_WORD) {
		const struct pv_ghc_info *info =
			pv_ghc_guess_info(unsure.ghc, pv_ghc_word(unsure.ghc, address));
		if (info)
			implied(&unsure, address, info->srt);
		else
			pointer(&unsure, address);
	}
}

static bool stack(const struct scanner *scanner, const struct pv_object *object)
{
	const struct pv_ghc_mutator *mutator = pv_ghc_stack_mutator(scanner->ghc, object->address);
	if (mutator)
		half_built(scanner, mutator->low, mutator->whole);
	pv_addr top = pv_ghc_stack_top(scanner->ghc, object->address);
	return top >= object->address + GHC_AT(scanner->ghc, STACK_PAYLOAD) &&
	       frames(scanner, top, object->address + object->size);
}

/* A PAP or an AP: a function, and then some of its arguments. */
static bool application(const struct scanner *scanner, const struct pv_object *object,
			uint64_t function_offset)
{
	pv_addr slot = object->address + function_offset;
	uint64_t count = (object->size - function_offset) / GHC_WORD - 1;
	struct pv_ghc_bitmap bitmap;
	pointer(scanner, slot);
	if (!pv_ghc_arguments(scanner->ghc, pv_ghc_pointer(scanner->ghc, slot), &bitmap))
		return false;
	by_bitmap(scanner, slot + GHC_WORD, count, &bitmap);
	return true;
}

static void weak_pointer(const struct scanner *scanner, pv_addr weak)
{
	struct pv_ghc *ghc = scanner->ghc;
	pv_addr key = pv_ghc_pointer(ghc, weak + GHC_AT(ghc, WEAK_KEY));
	pointer(scanner, weak + GHC_AT(ghc, WEAK_C_FINALIZERS));
	emit(scanner, (struct pv_edge){PV_EDGE_WEAK, key, .slot = weak + GHC_AT(ghc, WEAK_KEY)});
	/* The collector looks through indirections, and takes any static key to be alive. */
	key = pv_ghc_in_heap(ghc, key) ? pv_ghc_value(ghc, key) : 0;
	struct pv_edge edge = {PV_EDGE_KEYED, .key = pv_ghc_in_heap(ghc, key) ? key : 0};
	for (edge.slot = weak + GHC_AT(ghc, WEAK_VALUE);
	     edge.slot <= weak + GHC_AT(ghc, WEAK_FINALIZER); edge.slot += GHC_WORD) {
		edge.target = pv_ghc_pointer(ghc, edge.slot);
		emit(scanner, edge);
	}
}

static bool blocked_on_closure(uint32_t why_blocked)
{
	return why_blocked == GHC_NOT_BLOCKED || why_blocked == GHC_BLOCKED_ON_MVAR ||
	       why_blocked == GHC_BLOCKED_ON_MVAR_READ ||
	       why_blocked == GHC_BLOCKED_ON_BLACK_HOLE || why_blocked == GHC_BLOCKED_ON_THROW_TO ||
	       why_blocked == GHC_BLOCKED_ON_IO_COMPLETION;
}

static void thread(const struct scanner *scanner, pv_addr tso)
{
	const struct pv_ghc_layout *layout = scanner->ghc->layout;
	pointer(scanner, tso + layout->tso.stack);
	pointer(scanner, tso + layout->tso.link);
	pointer(scanner, tso + layout->tso.trec);
	if (layout->tso.label && pv_ghc_word(scanner->ghc, tso + layout->tso.label))
		pointer(scanner, tso + layout->tso.label);
	pointer(scanner, tso + layout->tso.blocked_exceptions);
	pointer(scanner, tso + layout->tso.blocking_queues);
	if (blocked_on_closure(pv_ghc_field(scanner->ghc, tso + layout->tso.why_blocked, 2)))
		pointer(scanner, tso + layout->tso.block_info);
}

static bool transaction_chunk(const struct scanner *scanner, pv_addr chunk)
{
	uint64_t count = pv_ghc_word(scanner->ghc, chunk + GHC_AT(scanner->ghc, TREC_COUNT));
	uint64_t entry_size = scanner->ghc->layout->trec_entry_size;
	pointer(scanner, chunk + GHC_AT(scanner->ghc, TREC_PREVIOUS));
	for (uint64_t i = 0; i < count && i < GHC_TREC_CAPACITY; i++)
		pointers(scanner, chunk + GHC_AT(scanner->ghc, TREC_ENTRIES) + i * entry_size, 3);
	return count <= GHC_TREC_CAPACITY;
}

static bool array(const struct scanner *scanner, const struct pv_object *object, uint64_t payload)
{
	uint64_t count =
		pv_ghc_word(scanner->ghc, object->address + GHC_AT(scanner->ghc, ARRAY_LENGTH));
	if (count > (object->size - payload) / GHC_WORD)
		return false;
	pointers(scanner, object->address + payload, count);
	return true;
}

static bool by_type(const struct scanner *scanner, const struct pv_object *object)
{
	const struct pv_ghc_info *info = scanner->ghc->types.items[object->type];
	pv_addr address = object->address;
	switch (info->type) {
	case GHC_PAP:
		return application(scanner, object, GHC_AT(scanner->ghc, PAP_FUN));
	case GHC_AP:
		return application(scanner, object, GHC_AT(scanner->ghc, AP_FUN));
	case GHC_AP_STACK:
		pointer(scanner, address + GHC_AT(scanner->ghc, AP_STACK_FUN));
		return frames(scanner, address + GHC_AT(scanner->ghc, AP_STACK_PAYLOAD),
			      address + object->size);
	case GHC_CONTINUATION:
		return frames(scanner, address + GHC_AT(scanner->ghc, CONTINUATION_PAYLOAD),
			      address + object->size);
	case GHC_BCO:
		pointers(scanner, address + GHC_AT(scanner->ghc, PAYLOAD), 3);
		return true;
	case GHC_WEAK:
		weak_pointer(scanner, address);
		return true;
	case GHC_TSO:
		thread(scanner, address);
		return true;
	case GHC_STACK:
		return stack(scanner, object);
	case GHC_TREC_CHUNK:
		return transaction_chunk(scanner, address);
	case GHC_WHITEHOLE:
		return false;
	default:
		break;
	}
	if (pv_ghc_is_array(info->type))
		return array(scanner, object, GHC_AT(scanner->ghc, ARRAY_PAYLOAD));
	if (pv_ghc_is_small_array(info->type))
		return array(scanner, object, GHC_AT(scanner->ghc, SMALL_ARRAY_PAYLOAD));
	pointers(scanner, address + info->payload, info->pointers);
	implied(scanner, address, info->srt);
	return true;
}

bool pv_ghc_edges(struct pv_ghc *ghc, const struct pv_object *object,
		  struct pv_edge_visitor *visitor)
{
	struct scanner scanner = {ghc, visitor,
				  pv_ghc_may_be_half_built(ghc, object->address, object->size)};
	if (object->storage == PV_STORAGE_COMPACT) {
		pv_addr owner = pv_ghc_compact_owner(ghc, object->address);
		implied(&scanner, object->address, owner == object->address ? 0 : owner);
	}
	return by_type(&scanner, object) || scanner.unsure;
}

struct pv_error *pv_ghc_scan(struct pv_runtime *runtime, pv_addr address, struct pv_object *object,
			     struct pv_edge_visitor *visitor)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	if (!ghc->knows_mutators)
		pv_ghc_find_mutators(ghc);
	struct pv_error *error = pv_ghc_object(ghc, address, object);
	if (!error && !pv_ghc_edges(ghc, object, visitor))
		error = pv_error(PV_ERR_BAD_HEAP,
				 "The object at 0x%" PRIx64 " is damaged or half written. Try "
				 "another moment, such as the end of a collection.",
				 address);
	return pv_ghc_leave(ghc, error);
}
