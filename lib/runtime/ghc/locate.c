#include "runtime/ghc/locate.h"

#include "runtime/ghc/closure.h"
#include "runtime/ghc/mangling.h"
#include "runtime/ghc/mutators.h"
#include "runtime/ghc/segments.h"
#include "runtime/ghc/state.h"

#define NEXT_STEP " List live objects with `provenance objects TYPE`."

/* The size of what looks like a heap object at `address` that ends by `end`, or 0. */
static uint64_t size_at(struct pv_ghc *ghc, pv_addr address, pv_addr end,
			const struct pv_ghc_info **info)
{
	*info = pv_ghc_guess_info(ghc, pv_ghc_word(ghc, address));
	if (!*info || pv_ghc_is_static_only((*info)->type))
		return 0;
	uint64_t size = pv_ghc_closure_size(ghc, *info, address);
	return size >= 2 * GHC_WORD && size <= end - address ? size : 0;
}

/*
 * Objects shrink in place, and the rest is not cleared. What a thunk leaves is its free variables,
 * which do not look like headers. What an array leaves may be anything, even the objects that were
 * there before it. So after an array we are sure only if the objects fit together to the very end.
 */
enum pv_ghc_finding pv_ghc_walk_group(struct pv_ghc *ghc, pv_addr first, pv_addr end,
				      pv_addr address, pv_addr *start)
{
	bool after_thunk = false, doubt_possible = false;
	enum pv_ghc_finding finding = PV_GHC_SLOP;
	*start = 0;
	for (pv_addr at = first; at < end && (at <= address || doubt_possible);) {
		const struct pv_ghc_info *info;
		uint64_t size = size_at(ghc, at, end, &info);
		if (!size) {
			if (!after_thunk) {
				finding = PV_GHC_UNSURE;
				doubt_possible = true;
			}
			at += GHC_WORD;
			continue;
		}
		if (address - at < size)
			*start = at;
		at += size;
		after_thunk = info->type == GHC_BLACKHOLE || info->type == GHC_IND;
		if (at <= address &&
		    (info->type == GHC_ARR_WORDS || pv_ghc_is_small_array(info->type)))
			doubt_possible = true;
	}
	return finding == PV_GHC_SLOP && *start ? PV_GHC_OBJECT : finding;
}

static uint64_t byte_array_size(struct pv_ghc *ghc, pv_addr address, pv_addr end)
{
	const struct pv_ghc_info *info;
	uint64_t size = address < end ? size_at(ghc, address, end, &info) : 0;
	return size && info->type == GHC_ARR_WORDS ? size : 0;
}

/* A large pinned array is given room for the worst alignment, whichever it then needs. */
static pv_addr sole_pinned_array(struct pv_ghc *ghc, pv_addr first, pv_addr end)
{
	for (uint64_t alignment = GHC_WORD; alignment < end - first; alignment *= 2) {
		pv_addr payload =
			(first + GHC_AT(ghc, BYTES_PAYLOAD) + alignment - 1) & ~(alignment - 1);
		pv_addr array = payload - GHC_AT(ghc, BYTES_PAYLOAD);
		uint64_t size = byte_array_size(ghc, array, end);
		if (size && size + alignment - GHC_WORD == end - first)
			return array;
	}
	return 0;
}

/* Pinned blocks hold only byte arrays, with whatever was there before in the alignment gaps. */
static enum pv_ghc_finding walk_pinned(struct pv_ghc *ghc, pv_addr first, pv_addr end,
				       pv_addr address, pv_addr *start)
{
	*start = sole_pinned_array(ghc, first, end);
	if (*start)
		return address - *start < byte_array_size(ghc, *start, end) ? PV_GHC_OBJECT
									    : PV_GHC_SLOP;
	bool fits = true;
	pv_addr previous_end = first;
	for (pv_addr at = first; at < PV_MIN(end, first + GHC_BLOCK_SIZE);) {
		uint64_t size = byte_array_size(ghc, at, end);
		if (!size) {
			at += GHC_WORD;
			continue;
		}
		pv_addr payload = at + GHC_AT(ghc, BYTES_PAYLOAD);
		fits &= at - previous_end < (payload & -payload);
		if (address - at < size)
			*start = at;
		previous_end = at += size;
	}
	if (!fits || previous_end != end)
		return PV_GHC_UNSURE;
	return *start ? PV_GHC_OBJECT : PV_GHC_SLOP;
}

static enum pv_ghc_finding search_segment(struct pv_ghc *ghc, pv_addr address, pv_addr *start)
{
	const struct pv_ghc_info *info;
	struct pv_ghc_cell cell = {0};
	bool is_taken = pv_ghc_cell(ghc, address, &cell) && cell.is_taken;
	*start = cell.start;
	return is_taken && address - cell.start <
				       size_at(ghc, cell.start, cell.start + cell.size, &info)
		       ? PV_GHC_OBJECT
		       : PV_GHC_SLOP;
}

static enum pv_ghc_finding search_group(struct pv_ghc *ghc, const struct pv_ghc_block *group,
					pv_addr end, pv_addr address, pv_addr *start)
{
	if (pv_ghc_is_segment(group->flags))
		return search_segment(ghc, address, start);
	if (group->flags & GHC_BF_PINNED)
		return walk_pinned(ghc, group->start, end, address, start);
	if (group->flags & GHC_BF_LARGE) {
		const struct pv_ghc_info *info;
		*start = group->start;
		return address - *start < size_at(ghc, *start, end, &info) ? PV_GHC_OBJECT
									   : PV_GHC_SLOP;
	}
	pv_addr first = group->start + (group->flags & GHC_BF_COMPACT ? GHC_COMPACT_BLOCK_SIZE : 0);
	enum pv_ghc_finding finding = pv_ghc_walk_group(ghc, first, end, address, start);
	/* Sweeping leaves dead objects in place, pointing at memory that has been reused. */
	return group->flags & GHC_BF_SWEPT ? PV_GHC_UNSURE : finding;
}

/* Other data holds info pointers too: a CAF's last word, the GOT, and the runtime's variables. */
static bool is_static_closure(struct pv_ghc *ghc, pv_addr address)
{
	struct pv_symbols *symbols = ghc->runtime.symbols;
	enum pv_segment segment = pv_symbols_segment(symbols, address, NULL);
	if (segment != PV_SEGMENT_DATA && segment != PV_SEGMENT_READ_ONLY)
		return false;
	const struct pv_ghc_info *info = pv_ghc_guess_info(ghc, pv_ghc_word(ghc, address));
	if (!info || !(pv_ghc_is_constructor(info->type) || pv_ghc_is_static_only(info->type)))
		return false;
	const struct pv_ghc_info *before =
		pv_ghc_guess_info(ghc, pv_ghc_word(ghc, address - GHC_AT(ghc, CAF_SAVED_INFO)));
	if (before && before->type == GHC_IND_STATIC)
		return false;
	struct pv_symbol symbol;
	return pv_symbols_before(symbols, address, &symbol) &&
	       (address - symbol.address >= symbol.size ||
		pv_ghc_has_suffix(symbol.name, "_closure"));
}

bool pv_ghc_is_object(struct pv_ghc *ghc, pv_addr address)
{
	if (!pv_ghc_in_heap(ghc, address))
		return is_static_closure(ghc, address);
	struct pv_ghc_block group;
	if (!pv_ghc_guess_info(ghc, pv_ghc_word(ghc, address)) ||
	    !pv_ghc_group(ghc, address, &group))
		return false;
	pv_addr start, end = pv_ghc_group_end(ghc, &group);
	return address < end && !pv_ghc_is_unwritten(ghc, address) &&
	       search_group(ghc, &group, end, address, &start) != PV_GHC_SLOP && start == address;
}

static struct pv_error *not_object(pv_addr pointer, const char *why)
{
	return pv_error(PV_ERR_NOT_OBJECT, "0x%" PRIx64 " is not an object: %s." NEXT_STEP, pointer,
			why);
}

static struct pv_error *locate_static(struct pv_ghc *ghc, pv_addr pointer, struct pv_object *object)
{
	pv_addr address = pointer & ~GHC_TAG_MASK;
	if (is_static_closure(ghc, address))
		return pv_ghc_object(ghc, address, object);
	switch (pv_symbols_segment(ghc->runtime.symbols, pointer, NULL)) {
	case PV_SEGMENT_CODE:
		return not_object(pointer, "it is in the program's code");
	case PV_SEGMENT_NONE:
		break;
	default:
		return not_object(pointer, "it is in static data, but no closure starts there");
	}
	if (!pointer)
		return not_object(pointer, "it is a null pointer");
	if (!pv_memory_at(&ghc->memory, pointer))
		return not_object(pointer, "the program has no memory there");
	return not_object(pointer, "it is outside the Haskell heap, in memory such as C's");
}

/* Blocks cannot be walked, so only the live objects tell, unless this one has just been copied. */
static struct pv_error *locate_half_moved(struct pv_ghc *ghc, const struct pv_ghc_block *group,
					  pv_addr pointer, struct pv_object *object)
{
	pv_addr address = pointer & ~GHC_TAG_MASK, copy = pv_ghc_forwarded(ghc, address);
	if (!(group->flags & (GHC_BF_EVACUATED | GHC_BF_LARGE | GHC_BF_NONMOVING)) &&
	    address < pv_ghc_group_end(ghc, group) && copy != address &&
	    pv_ghc_in_heap(ghc, copy) && pv_ghc_guess_info(ghc, pv_ghc_word(ghc, copy)))
		return pv_ghc_object(ghc, copy, object);
	return pv_error(PV_ERR_CANNOT_TELL,
			"0x%" PRIx64 " is not in a live object, and in the middle of a collection "
			"garbage cannot be told from unused space." NEXT_STEP,
			pointer);
}

static struct pv_error *locate(struct pv_ghc *ghc, pv_addr pointer, struct pv_object *object)
{
	PV_TRY(pv_ghc_require_roots(ghc));
	if (!pv_ghc_in_heap(ghc, pointer))
		return locate_static(ghc, pointer, object);
	struct pv_ghc_block group;
	if (!pv_ghc_group(ghc, pointer, &group))
		return not_object(pointer, "it is in a free block, or one of the collector's own. "
					   "Objects move, so an address lasts only until the next "
					   "collection");
	if (ghc->is_half_moved)
		return locate_half_moved(ghc, &group, pointer, object);
	pv_addr start, end = pv_ghc_group_end(ghc, &group);
	if (pointer >= end)
		return not_object(pointer, "nothing has been allocated there since the last "
					   "collection. Objects move, so an address lasts only "
					   "until the next one");
	switch (search_group(ghc, &group, end, pointer, &start)) {
	case PV_GHC_OBJECT:
		return pv_ghc_object(ghc, start, object);
	case PV_GHC_SLOP:
		return not_object(pointer, "it is in the unused space between objects");
	default:
		return pv_error(PV_ERR_CANNOT_TELL,
				"0x%" PRIx64 " is not in a live object, and in its block garbage "
				"cannot be told from unused space." NEXT_STEP,
				pointer);
	}
}

struct pv_error *pv_ghc_locate(struct pv_runtime *runtime, pv_addr pointer,
			       struct pv_object *object)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	return pv_ghc_leave(ghc, locate(ghc, pointer, object));
}

bool pv_ghc_enclosure(struct pv_runtime *runtime, const struct pv_object *object,
		      struct pv_enclosure *enclosure)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	if (object->storage == PV_STORAGE_COMPACT) {
		/* Every member has an edge to the owner, so that one object stands for them all. */
		pv_addr owner = pv_ghc_compact_owner(ghc, object->address);
		*enclosure = (struct pv_enclosure){.start = owner, .end = owner + GHC_WORD};
		return true;
	}
	struct pv_ghc_block group;
	if (object->storage != PV_STORAGE_PINNED || !pv_ghc_group(ghc, object->address, &group))
		return false;
	*enclosure = (struct pv_enclosure){.start = group.start, .end = pv_ghc_block_end(&group)};
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++) {
		pv_addr filling = pv_ghc_capability(ghc, i) + ghc->layout->capability.pinned_block;
		enclosure->held |= pv_ghc_word(ghc, filling) == group.descriptor;
	}
	return true;
}
