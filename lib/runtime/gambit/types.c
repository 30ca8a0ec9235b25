#include "runtime/gambit/types.h"

#include <string.h>

#include "runtime/gambit/globals.h"
#include "runtime/gambit/interpreter.h"
#include "runtime/gambit/place.h"

#define DEEPEST_TYPE 64
#define FIELD_WORDS 3 /* a type lists each field's name, options and initial value */

/* Two subtypes each stand for two types. */
enum {
	BOX = GAMBIT_SUBTYPES,
	WILL
};

static const char *const plain_names[] = {
	[GAMBIT_VECTOR] = "vector",
	[GAMBIT_PAIR] = "pair",
	[GAMBIT_RATNUM] = "ratnum",
	[GAMBIT_CPXNUM] = "cpxnum",
	[GAMBIT_STRUCTURE] = "record",
	[GAMBIT_BOXVALUES] = "values",
	[GAMBIT_MEROON] = "meroon",
	[GAMBIT_JAZZ] = "jazz",
	[GAMBIT_SYMBOL] = "symbol",
	[GAMBIT_KEYWORD] = "keyword",
	[GAMBIT_FRAME] = "frame",
	[GAMBIT_CONTINUATION] = "continuation",
	[GAMBIT_PROMISE] = "promise",
	[GAMBIT_WEAK] = "gc-hash-table",
	[GAMBIT_PROCEDURE] = "closure",
	[GAMBIT_RETURN] = "return-point",
	[GAMBIT_FOREIGN] = "foreign",
	[GAMBIT_STRING] = "string",
	[GAMBIT_S8VECTOR] = "s8vector",
	[GAMBIT_U8VECTOR] = "u8vector",
	[GAMBIT_S16VECTOR] = "s16vector",
	[GAMBIT_U16VECTOR] = "u16vector",
	[GAMBIT_S32VECTOR] = "s32vector",
	[GAMBIT_U32VECTOR] = "u32vector",
	[GAMBIT_F32VECTOR] = "f32vector",
	[GAMBIT_S64VECTOR] = "s64vector",
	[GAMBIT_U64VECTOR] = "u64vector",
	[GAMBIT_F64VECTOR] = "f64vector",
	[GAMBIT_FLONUM] = "flonum",
	[GAMBIT_BIGNUM] = "bignum",
	[BOX] = "box",
	[WILL] = "will",
};

static bool is_plain_name(const char *name)
{
	for (size_t i = 0; i < PV_COUNT(plain_names); i++)
		if (plain_names[i] && !strcmp(name, plain_names[i]))
			return true;
	return false;
}

void pv_gambit_add_plain_types(struct pv_gambit *gambit)
{
	for (unsigned i = 0; i < PV_COUNT(plain_names); i++) {
		struct pv_gambit_type type = {.name = plain_names[i] ? plain_names[i] : "unknown",
					      .subtype = i};
		pv_gambit_allocated(gambit, pv_vec_push(&gambit->types, type));
	}
}

uint32_t pv_gambit_type_by_header(uint64_t header)
{
	unsigned subtype = pv_gambit_subtype(header);
	if (subtype == GAMBIT_BOXVALUES && pv_gambit_words(header) == 1)
		return BOX;
	return subtype == GAMBIT_WEAK && pv_gambit_words(header) == GAMBIT_WILL_FIELDS ? WILL
										       : subtype;
}

/* A key outlasts the epoch, and the objects that describe a type may move. */
static uint32_t key_for(struct pv_gambit *gambit, struct pv_gambit_type type)
{
	uintptr_t identity = (uintptr_t)pv_gambit_string(
		gambit, "%u %s %s:%u", type.subtype, type.name,
		type.place.file ? type.place.file : "", type.place.line);
	uintptr_t key = (uintptr_t)pv_map_get(&gambit->type_keys, identity);
	if (key)
		return (uint32_t)key - 1;
	bool is_added = pv_vec_push(&gambit->types, type) &&
			pv_map_put(&gambit->type_keys, identity, (void *)gambit->types.count);
	return pv_gambit_allocated(gambit, is_added) ? (uint32_t)gambit->types.count - 1
						     : type.subtype;
}

static uint32_t key_for_code(struct pv_gambit *gambit, unsigned subtype, struct pv_place place)
{
	if (!place.function)
		return subtype;
	bool is_top = !strcmp(place.function, PV_GAMBIT_TOP_LEVEL);
	const char *name = pv_gambit_string(gambit, "%s:%s", plain_names[subtype],
					    is_top ? "top-level" : place.function);
	return key_for(gambit, (struct pv_gambit_type){name, subtype, place});
}

static bool is_descriptor(struct pv_gambit *gambit, uint64_t value)
{
	return pv_gambit_is(gambit, value, GAMBIT_STRUCTURE, GAMBIT_TYPE_FIELDS + 1);
}

const char *pv_gambit_record_name(struct pv_gambit *gambit, uint64_t descriptor)
{
	return is_descriptor(gambit, descriptor)
		       ? pv_gambit_text(gambit,
					pv_gambit_field(gambit, descriptor, GAMBIT_TYPE_NAME))
		       : NULL;
}

/* The fields of the type that it extends come first. */
const char *pv_gambit_record_field(struct pv_gambit *gambit, uint64_t descriptor, uint64_t index)
{
	uint64_t lists[DEEPEST_TYPE];
	size_t depth = 0;
	for (; depth < DEEPEST_TYPE && is_descriptor(gambit, descriptor);
	     descriptor = pv_gambit_field(gambit, descriptor, GAMBIT_TYPE_SUPER))
		lists[depth++] = pv_gambit_field(gambit, descriptor, GAMBIT_TYPE_FIELDS);
	if (descriptor != GAMBIT_FALSE || !index--)
		return NULL;
	while (depth-- && pv_gambit_is(gambit, lists[depth], GAMBIT_VECTOR, 0)) {
		uint64_t count =
			pv_gambit_words(pv_gambit_header(gambit, lists[depth])) / FIELD_WORDS;
		if (index < count)
			return pv_gambit_text(
				gambit, pv_gambit_field(gambit, lists[depth], index * FIELD_WORDS));
		index -= count;
	}
	return NULL;
}

static uint32_t key_for_record(struct pv_gambit *gambit, uint64_t descriptor)
{
	const char *name = pv_gambit_record_name(gambit, descriptor);
	if (!name)
		return GAMBIT_STRUCTURE;
	if (is_plain_name(name) || !*name || (*name >= '0' && *name <= '9'))
		name = pv_gambit_string(gambit, "record:%s", name);
	return key_for(gambit, (struct pv_gambit_type){.name = name, .subtype = GAMBIT_STRUCTURE});
}

/* `decider` is a record's descriptor, a label, or else the node that the label interprets. */
static uint32_t cached_key(struct pv_gambit *gambit, unsigned subtype, uint64_t decider,
			   uint64_t label)
{
	uint64_t entry = decider << 8 | subtype;
	uint32_t key = (uint32_t)(uintptr_t)pv_map_get(&gambit->now.types, entry);
	if (key)
		return key - 1;
	if (subtype == GAMBIT_STRUCTURE) {
		key = key_for_record(gambit, decider);
	} else {
		struct pv_place place = pv_gambit_label_place(gambit, label);
		if (decider != label)
			place = pv_gambit_node_place(gambit, decider, place.pc);
		key = key_for_code(gambit, subtype, place);
	}
	pv_gambit_allocated(gambit, pv_map_put(&gambit->now.types, entry, (void *)(key + 1UL)));
	return key;
}

uint32_t pv_gambit_type_of_frame(struct pv_gambit *gambit, const struct pv_gambit_frame *frame)
{
	uint64_t node = pv_gambit_node_of_frame(gambit, frame);
	return cached_key(gambit, GAMBIT_FRAME, node ? node : frame->label, frame->label);
}

uint32_t pv_gambit_find_type(struct pv_gambit *gambit, pv_addr address, uint64_t header)
{
	uint64_t first = pv_gambit_field(gambit, address, 0), node;
	struct pv_gambit_frame frame;
	switch (pv_gambit_words(header) ? pv_gambit_subtype(header) : GAMBIT_VECTOR) {
	case GAMBIT_STRUCTURE:
		return cached_key(gambit, GAMBIT_STRUCTURE, first, 0);
	case GAMBIT_PROCEDURE:
		node = pv_gambit_node_of_closure(gambit, address);
		return cached_key(gambit, GAMBIT_PROCEDURE, node ? node : first, first);
	case GAMBIT_FRAME:
		frame = pv_gambit_frame_from(gambit, NULL, address + GAMBIT_TAG_SUBTYPED);
		return pv_gambit_has_frame(&frame) ? pv_gambit_type_of_frame(gambit, &frame)
						   : GAMBIT_FRAME;
	default:
		return pv_gambit_type_by_header(header);
	}
}

static const struct pv_gambit_type *type_at(struct pv_runtime *runtime, uint64_t type)
{
	const struct pv_gambit *gambit = (const struct pv_gambit *)runtime;
	return type < gambit->types.count ? &gambit->types.items[type] : NULL;
}

const char *pv_gambit_type_name(struct pv_runtime *runtime, uint64_t type)
{
	return type_at(runtime, type) ? type_at(runtime, type)->name : NULL;
}

const char *pv_gambit_representation(struct pv_runtime *runtime, uint64_t type)
{
	return type_at(runtime, type) ? plain_names[type_at(runtime, type)->subtype] : NULL;
}

void pv_gambit_type_place(struct pv_runtime *runtime, uint64_t type, struct pv_place *place)
{
	*place = type_at(runtime, type) ? type_at(runtime, type)->place : (struct pv_place){0};
}

/* What follows FAMILY and a colon, or all of a text that does not start so. */
static const char *member_of(const char *family, const char *text)
{
	size_t length = strlen(family);
	return !strncmp(text, family, length) && text[length] == ':' ? text + length + 1 : text;
}

enum pv_match pv_gambit_match_type(struct pv_runtime *runtime, const struct pv_type *type,
				   const char *text)
{
	const char *family = type->representation ? type->representation : "";
	if (!*text)
		return PV_MATCH_NONE;
	if (!strcmp(text, type->name) || !strcmp(text, family))
		return PV_MATCH_FULL;
	const char *own = member_of(family, type->name), *wanted = member_of(family, text);
	if (wanted != text && !strcmp(own, wanted))
		return PV_MATCH_FULL;
	/* A closure answers to its procedure's name, and a record to its own without a namespace.
	 */
	if (!strcmp(family, "closure") && !strcmp(own, text))
		return PV_MATCH_MEMBER;
	const char *bare = strrchr(own, '#');
	return !strcmp(family, "record") && bare && !strcmp(bare + 1, wanted) ? PV_MATCH_SHORT
									      : PV_MATCH_NONE;
}

/* No list of record types is kept, but each comes with a predicate, which is named after it. */
bool pv_gambit_has_type(struct pv_runtime *runtime, const char *text)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	if (is_plain_name(text) || member_of("record", text) != text ||
	    member_of("closure", text) != text || member_of("frame", text) != text)
		return true;
	int length = (int)strlen(text),
	    brackets = length > 2 && *text == '<' && text[length - 1] == '>';
	return pv_gambit_is_interned(gambit, text) &&
	       pv_gambit_is_interned(
		       gambit,
		       pv_gambit_string(gambit, "%.*s?", length - 2 * brackets, text + brackets));
}
