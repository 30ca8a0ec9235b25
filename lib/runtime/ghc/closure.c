#include "runtime/ghc/closure.h"

#include <string.h>

#include "runtime/ghc/blocks.h"

#define MAX_FIELDS 65536
#define MAX_INDIRECTIONS 1000

static struct pv_ghc_bitmap small_bitmap(uint64_t word)
{
	return (struct pv_ghc_bitmap){.size = word & 63, .small = word >> 6};
}

struct pv_ghc_bitmap pv_ghc_large_bitmap(struct pv_ghc *ghc, pv_addr address)
{
	uint64_t size = pv_ghc_word(ghc, address);
	return (struct pv_ghc_bitmap){.size = PV_MIN(size, UINT32_MAX),
				      .large = address + GHC_WORD};
}

/* Tables refer to other things by a 32-bit distance from the info pointer. */
static pv_addr relative(struct pv_ghc *ghc, pv_addr pointer, int field)
{
	int32_t distance = (int32_t)pv_ghc_field(ghc, pointer + field, 4);
	return distance ? pointer + distance : 0;
}

/* From GHC_ARG_NONE on: a letter for each word of the arguments, P for a pointer. */
static struct pv_ghc_bitmap common_bitmap(uint32_t pattern)
{
	static const char *const words[GHC_ARG_PPPPPPPP + 1 - GHC_ARG_NONE] = {
		"",    "N",   "P",   "N",    "N",     "N",	"NN",	   "NNNN",    "NNNNNNNN",
		"NN",  "NP",  "PN",  "PP",   "NNN",   "NNP",	"NPN",	   "NPP",     "PNN",
		"PNP", "PPN", "PPP", "PPPP", "PPPPP", "PPPPPP", "PPPPPPP", "PPPPPPPP"};
	struct pv_ghc_bitmap bitmap = {0};
	for (const char *word = words[pattern - GHC_ARG_NONE]; *word; word++)
		bitmap.small |= (uint64_t)(*word == 'N') << bitmap.size++;
	return bitmap;
}

static bool decode_arguments(struct pv_ghc *ghc, struct pv_ghc_info *info)
{
	int further = (int)ghc->layout->profiling;
	uint32_t pattern = pv_ghc_field(ghc, info->address + GHC_INFO_FUN_TYPE - further, 4);
	if (pattern == GHC_ARG_GEN)
		info->bitmap = small_bitmap(
			pv_ghc_word(ghc, info->address + GHC_INFO_FUN_BITMAP - further));
	else if (pattern == GHC_ARG_GEN_BIG)
		info->bitmap = pv_ghc_large_bitmap(
			ghc, relative(ghc, info->address, GHC_INFO_FUN_BITMAP - further));
	else if (pattern >= GHC_ARG_NONE && pattern <= GHC_ARG_PPPPPPPP)
		info->bitmap = common_bitmap(pattern);
	info->may_take_floats = pattern < GHC_ARG_NONE;
	return pattern <= GHC_ARG_PPPPPPPP;
}

static bool sized_by_contents(enum pv_ghc_closure_type type)
{
	return (type >= GHC_BCO && type <= GHC_AP_STACK) || type == GHC_ARR_WORDS ||
	       type == GHC_STACK || type == GHC_CONTINUATION || pv_ghc_is_array(type) ||
	       pv_ghc_is_small_array(type);
}

static bool decode_payload(struct pv_ghc *ghc, struct pv_ghc_info *info, uint64_t layout)
{
	bool is_selector = info->type == GHC_THUNK_SELECTOR;
	info->payload = is_selector || pv_ghc_is_thunk(info->type) ? GHC_AT(ghc, THUNK_PAYLOAD)
								   : GHC_AT(ghc, PAYLOAD);
	info->pointers = is_selector ? 1 : (uint32_t)layout;
	info->scalars = is_selector ? 0 : layout >> 32;
	info->size = info->payload + (info->pointers + info->scalars) * GHC_WORD;
	if (info->type == GHC_TSO)
		info->size = ghc->layout->tso.size;
	else if (info->type == GHC_TREC_CHUNK)
		info->size = GHC_AT(ghc, TREC_ENTRIES) +
			     GHC_TREC_CAPACITY * ghc->layout->trec_entry_size;
	else if (info->type == GHC_THUNK_STATIC || info->type == GHC_IND_STATIC)
		info->size = GHC_AT(ghc, CAF_SAVED_INFO) + GHC_WORD;
	return info->pointers + info->scalars < MAX_FIELDS;
}

static bool decode(struct pv_ghc *ghc, struct pv_ghc_info *info)
{
	pv_addr pointer = info->address;
	uint32_t type = pv_ghc_field(ghc, pointer + GHC_INFO_TYPE, 4);
	if (type == GHC_INVALID_OBJECT || type >= ghc->layout->closure_types)
		return false;
	info->type = type;
	uint64_t layout = pv_ghc_word(ghc, pointer + GHC_INFO_LAYOUT);
	if (pv_ghc_is_constructor(type))
		info->constructor_tag = pv_ghc_field(ghc, pointer + GHC_INFO_SRT, 4);
	else if (pv_ghc_is_function(type) || pv_ghc_is_thunk(type) || pv_ghc_is_frame(type))
		info->srt = relative(ghc, pointer, GHC_INFO_SRT);
	if (type == GHC_RET_BIG)
		info->bitmap = pv_ghc_large_bitmap(ghc, relative(ghc, pointer, GHC_INFO_LAYOUT));
	else if (pv_ghc_is_frame(type))
		info->bitmap = small_bitmap(layout);
	else if (!sized_by_contents(type))
		return decode_payload(ghc, info, layout) &&
		       (!pv_ghc_is_function(type) || decode_arguments(ghc, info));
	return true;
}

struct pv_ghc_info *pv_ghc_decode_info(struct pv_ghc *ghc, pv_addr pointer)
{
	if (pointer % GHC_WORD || pv_ghc_in_heap(ghc, pointer))
		return NULL;
	enum pv_segment segment = pv_symbols_segment(ghc->runtime.symbols, pointer, NULL);
	struct pv_ghc_info decoded = {
		.address = pointer,
		.key = ghc->types.count,
		.in_program = segment == PV_SEGMENT_CODE,
	};
	if ((segment != PV_SEGMENT_CODE && segment != PV_SEGMENT_NONE) || !decode(ghc, &decoded) ||
	    ghc->memory.failure)
		return NULL;
	struct pv_ghc_info *info = malloc(sizeof(*info));
	if (!pv_ghc_allocated(ghc, info && pv_vec_push(&ghc->types, info))) {
		free(info);
		return NULL;
	}
	*info = decoded;
	pv_ghc_allocated(ghc, pv_map_put(&ghc->infos, pointer, info));
	return info;
}

struct pv_ghc_info *pv_ghc_guess_info(struct pv_ghc *ghc, uint64_t word)
{
	struct pv_ghc_info *info = pv_map_get(&ghc->infos, word);
	if (info)
		return info->in_program ? info : NULL;
	if (pv_symbols_segment(ghc->runtime.symbols, word, NULL) != PV_SEGMENT_CODE)
		return NULL;
	return pv_ghc_decode_info(ghc, word);
}

/* The size of a closure with `count` items of `unit` bytes after `head` bytes. */
static uint64_t size_with(const struct pv_ghc *ghc, uint64_t head, uint64_t count, uint64_t unit)
{
	if (count > (ghc->heap_end - ghc->heap_start) / unit)
		return 0;
	return (head + count * unit + GHC_WORD - 1) & ~GHC_TAG_MASK;
}

uint64_t pv_ghc_closure_size(struct pv_ghc *ghc, const struct pv_ghc_info *info, pv_addr closure)
{
	if (info->size)
		return info->size;
	if (pv_ghc_is_array(info->type))
		return size_with(ghc, GHC_AT(ghc, ARRAY_PAYLOAD),
				 pv_ghc_word(ghc, closure + GHC_AT(ghc, ARRAY_WORDS)), GHC_WORD);
	if (pv_ghc_is_small_array(info->type))
		return size_with(ghc, GHC_AT(ghc, SMALL_ARRAY_PAYLOAD),
				 pv_ghc_word(ghc, closure + GHC_AT(ghc, ARRAY_LENGTH)), GHC_WORD);
	switch (info->type) {
	case GHC_ARR_WORDS:
		return size_with(ghc, GHC_AT(ghc, BYTES_PAYLOAD),
				 pv_ghc_word(ghc, closure + GHC_AT(ghc, ARRAY_LENGTH)), 1);
	case GHC_PAP:
		return size_with(ghc, GHC_AT(ghc, PAP_FUN) + GHC_WORD,
				 pv_ghc_field(ghc, closure + GHC_AT(ghc, PAP_N_ARGS), 4), GHC_WORD);
	case GHC_AP:
		return size_with(ghc, GHC_AT(ghc, AP_FUN) + GHC_WORD,
				 pv_ghc_field(ghc, closure + GHC_AT(ghc, AP_N_ARGS), 4), GHC_WORD);
	case GHC_AP_STACK:
		return size_with(ghc, GHC_AT(ghc, AP_STACK_PAYLOAD),
				 pv_ghc_word(ghc, closure + GHC_AT(ghc, AP_STACK_SIZE)), GHC_WORD);
	case GHC_STACK:
		return size_with(ghc, GHC_AT(ghc, STACK_PAYLOAD),
				 pv_ghc_field(ghc, closure + GHC_AT(ghc, STACK_SIZE), 4), GHC_WORD);
	case GHC_CONTINUATION:
		return size_with(ghc, GHC_AT(ghc, CONTINUATION_PAYLOAD),
				 pv_ghc_word(ghc, closure + GHC_AT(ghc, CONTINUATION_SIZE)),
				 GHC_WORD);
	case GHC_BCO:
		return size_with(ghc, 0, pv_ghc_field(ghc, closure + GHC_AT(ghc, BCO_SIZE), 4),
				 GHC_WORD);
	default:
		return 0;
	}
}

/* A black hole that is still being evaluated points to its thread or its queue instead. */
static pv_addr indirectee(struct pv_ghc *ghc, const struct pv_ghc_info *info, pv_addr closure)
{
	if (info->type != GHC_BLACKHOLE && info->type != GHC_IND && info->type != GHC_IND_STATIC)
		return 0;
	uint64_t pointer = pv_ghc_word(ghc, closure + GHC_AT(ghc, INDIRECTEE));
	if (info->type == GHC_BLACKHOLE && !(pointer & GHC_TAG_MASK)) {
		const struct pv_ghc_info *owner = pv_ghc_closure_info(ghc, pointer);
		if (!owner || owner->type == GHC_TSO || owner->type == GHC_BLOCKING_QUEUE ||
		    owner->type == GHC_WHITEHOLE)
			return 0;
	}
	return pointer & ~GHC_TAG_MASK;
}

void pv_ghc_constructor_description(struct pv_ghc *ghc, const struct pv_ghc_info *info, char *text,
				    size_t size)
{
	memset(text, 0, size);
	pv_memory_read(
		&ghc->memory,
		relative(ghc, info->address, GHC_INFO_CON_DESC - (int)ghc->layout->profiling), text,
		size - 1);
}

bool pv_ghc_is_dead_weak(struct pv_ghc *ghc, const struct pv_ghc_info *info)
{
	char description[sizeof("DEAD_WEAK") + 1];
	if (!info || !pv_ghc_is_constructor(info->type))
		return false;
	pv_ghc_constructor_description(ghc, info, description, sizeof(description));
	return strcmp(description, "DEAD_WEAK") == 0;
}

pv_addr pv_ghc_value(struct pv_ghc *ghc, pv_addr closure)
{
	for (int hops = 0; hops < MAX_INDIRECTIONS; hops++) {
		const struct pv_ghc_info *info = pv_ghc_closure_info(ghc, closure);
		pv_addr next = info ? indirectee(ghc, info, closure) : 0;
		if (!next)
			break;
		closure = next;
	}
	return closure;
}

struct pv_ghc_info *pv_ghc_caf_info(struct pv_ghc *ghc, pv_addr caf)
{
	struct pv_ghc_info *info =
		pv_ghc_guess_info(ghc, pv_ghc_word(ghc, caf + GHC_AT(ghc, CAF_SAVED_INFO)));
	/* The debugging runtime keeps a list in that word, but the file has the first header. */
	if (!info)
		info = pv_ghc_guess_info(ghc, pv_symbols_initial_word(ghc->runtime.symbols, caf));
	return info && info->type == GHC_THUNK_STATIC ? info : NULL;
}

static void place_in_heap(struct pv_ghc *ghc, struct pv_object *object)
{
	/* The generation and the flags share a word, and this runs for every live object. */
	uint64_t word = pv_ghc_word(ghc, pv_ghc_descriptor(object->address) + GHC_BD_GEN_NO);
	uint64_t flags = word >> (GHC_BD_FLAGS - GHC_BD_GEN_NO) * 8;
	object->generation = (uint16_t)word;
	if (flags & GHC_BF_COMPACT) {
		pv_addr owner = pv_ghc_compact_owner(ghc, object->address);
		object->storage = PV_STORAGE_COMPACT;
		object->generation =
			(int)pv_ghc_field(ghc, pv_ghc_descriptor(owner) + GHC_BD_GEN_NO, 2);
	} else if (flags & GHC_BF_PINNED) {
		object->storage = PV_STORAGE_PINNED;
	} else {
		object->storage = flags & GHC_BF_LARGE ? PV_STORAGE_LARGE : PV_STORAGE_MOVABLE;
	}
}

struct pv_error *pv_ghc_object(struct pv_ghc *ghc, pv_addr address, struct pv_object *object)
{
	pv_addr closure = address;
	uint64_t header = pv_ghc_word(ghc, closure);
	if (header & 1) {
		closure = header - 1;
		header = pv_ghc_word(ghc, closure);
	}
	const struct pv_ghc_info *info = address % GHC_WORD ? NULL : pv_ghc_info(ghc, header);
	uint64_t size = info ? pv_ghc_closure_size(ghc, info, closure) : 0;
	bool in_heap = pv_ghc_in_heap(ghc, address);
	if (!size || (in_heap && size > ghc->heap_end - address))
		return pv_error(PV_ERR_NOT_OBJECT,
				"0x%" PRIx64 " does not hold the header of a Haskell object. List "
				"live ones with `provenance objects TYPE`.",
				address);
	*object = (struct pv_object){
		.address = address,
		.size = size,
		.type = info->key,
		.storage = PV_STORAGE_STATIC,
		.generation = -1,
		.indirectee = indirectee(ghc, info, closure),
		.global = info->type == GHC_IND_STATIC,
	};
	if (in_heap)
		place_in_heap(ghc, object);
	return NULL;
}
