#include "runtime/ruby/bodies.h"

#define OWN_IVARS 3 /* in a slot of 3.1's */
#define POOLED_TABLE 24
#define POOLED_PAIRS 32
#define SHAPE_SHIFT 32

struct pv_ruby_span pv_ruby_string_bytes(struct pv_ruby *ruby, pv_addr string)
{
	uint64_t flags = pv_ruby_word(ruby, string),
		 length = pv_ruby_word(ruby, string + RUBY_BODY);
	if (flags & RUBY_EMBEDDED)
		return (struct pv_ruby_span){pv_ruby_word(ruby, string + RUBY_STRING_BYTES),
					     length};
	return ruby->layout->has_pools
		       ? (struct pv_ruby_span){string + RUBY_STRING_BYTES, length}
		       : (struct pv_ruby_span){string + RUBY_BODY, flags / RUBY_USER(2) % 32};
}

static uint64_t own_members(const struct pv_ruby *ruby, uint64_t flags)
{
	return flags / RUBY_USER(1) & ruby->layout->struct_length_mask;
}

struct pv_ruby_span pv_ruby_items(struct pv_ruby *ruby, pv_addr object)
{
	uint64_t flags = pv_ruby_word(ruby, object);
	bool is_array = pv_ruby_kind_of(flags) == RUBY_ARRAY;
	if (is_array && flags & RUBY_EMBEDDED)
		return (struct pv_ruby_span){
			object + RUBY_BODY, flags / RUBY_USER(3) & ruby->layout->array_length_mask};
	if (!is_array && own_members(ruby, flags))
		return (struct pv_ruby_span){object + RUBY_BODY, own_members(ruby, flags)};
	return (struct pv_ruby_span){
		pv_ruby_word(ruby, object + (is_array ? RUBY_ARRAY_ITEMS : RUBY_STRUCT_ITEMS)),
		pv_ruby_word(ruby, object + RUBY_BODY)};
}

static pv_addr table_of(struct pv_ruby *ruby, pv_addr hash)
{
	return ruby->layout->has_pools ? hash + POOLED_TABLE : pv_ruby_word(ruby, hash + RUBY_BODY);
}

struct pv_ruby_pairs pv_ruby_pairs(struct pv_ruby *ruby, pv_addr hash)
{
	uint64_t flags = pv_ruby_word(ruby, hash);
	pv_addr table = table_of(ruby, hash);
	if (!table)
		return (struct pv_ruby_pairs){.stride = RUBY_AT(2)};
	if (!(flags & RUBY_HASH_IS_LARGE))
		return (struct pv_ruby_pairs){
			{ruby->layout->has_pools ? hash + POOLED_PAIRS : table,
			 flags / RUBY_USER(8) % 16},
			RUBY_AT(2),
			flags / RUBY_USER(4) % 16};
	return pv_ruby_table_pairs(ruby, table);
}

struct pv_ruby_pairs pv_ruby_table_pairs(struct pv_ruby *ruby, pv_addr table)
{
	uint64_t first = pv_ruby_word(ruby, table + RUBY_ST_FIRST);
	pv_addr entries = pv_ruby_word(ruby, table + RUBY_ST_ENTRIES);
	return (struct pv_ruby_pairs){{entries + first * RUBY_ST_ENTRY_SIZE + RUBY_WORD,
				       pv_ruby_word(ruby, table + RUBY_ST_BOUND) - first},
				      RUBY_ST_ENTRY_SIZE,
				      pv_ruby_word(ruby, table + RUBY_ST_COUNT)};
}

pv_addr pv_ruby_key_at(struct pv_ruby *ruby, const struct pv_ruby_pairs *pairs, uint64_t index)
{
	pv_addr key = pairs->span.start + index * pairs->stride;
	bool is_deleted = pairs->stride == RUBY_ST_ENTRY_SIZE
				  ? pv_ruby_word(ruby, key - RUBY_WORD) == UINT64_MAX
				  : pv_ruby_word(ruby, key) == ruby->layout->undefined;
	return is_deleted ? 0 : key;
}

/* 0 unless it lays the variables out in an array. */
static pv_addr shape_of(struct pv_ruby *ruby, pv_addr object)
{
	pv_addr shapes = pv_ruby_word(ruby, pv_ruby_word(ruby, ruby->at.shapes));
	pv_addr shape = shapes + (pv_ruby_word(ruby, object) >> SHAPE_SHIFT) * RUBY_SHAPE_SIZE;
	return shapes && pv_memory_field(&ruby->memory, shape + RUBY_SHAPE_TYPE, 1) !=
				       RUBY_SHAPE_TOO_COMPLEX
		       ? shape
		       : 0;
}

bool pv_ruby_ivars(struct pv_ruby *ruby, pv_addr object, struct pv_ruby_span *ivars)
{
	bool is_embedded = pv_ruby_word(ruby, object) & RUBY_EMBEDDED;
	pv_addr body = object + RUBY_BODY;
	if (!ruby->layout->has_pools) {
		*ivars = is_embedded ? (struct pv_ruby_span){body, OWN_IVARS}
				     : (struct pv_ruby_span){pv_ruby_word(ruby, body + RUBY_WORD),
							     pv_ruby_int(ruby, body)};
		ivars->count = ivars->start ? ivars->count : 0;
		return true;
	}
	pv_addr shape = shape_of(ruby, object);
	*ivars = (struct pv_ruby_span){is_embedded ? body : pv_ruby_word(ruby, body),
				       pv_ruby_int(ruby, shape + RUBY_SHAPE_COUNT)};
	return shape;
}

pv_addr pv_ruby_sharing(struct pv_ruby *ruby, pv_addr object)
{
	uint64_t flags = pv_ruby_word(ruby, object);
	if (!(flags & ruby->layout->is_shared))
		return 0;
	if (pv_ruby_kind_of(flags) == RUBY_ARRAY)
		return flags & RUBY_EMBEDDED ? 0 : object + RUBY_ARRAY_CAPACITY;
	return pv_ruby_kind_of(flags) == RUBY_STRING && flags & RUBY_EMBEDDED
		       ? object + RUBY_STRING_CAPACITY
		       : 0;
}

static uint64_t hash_body(struct pv_ruby *ruby, pv_addr hash, uint64_t flags)
{
	pv_addr table = table_of(ruby, hash);
	bool is_apart = !ruby->layout->has_pools;
	if (!table || !(flags & RUBY_HASH_IS_LARGE))
		return table && is_apart ? RUBY_SMALL_TABLE_SIZE : 0;
	uint64_t powers = pv_ruby_word(ruby, table);
	unsigned entries = powers & 63, bins = ((powers >> 8) + (powers >> 16)) & 63;
	return (is_apart ? RUBY_ST_SIZE : 0) + ((uint64_t)RUBY_ST_ENTRY_SIZE << entries) +
	       (pv_ruby_word(ruby, table + RUBY_ST_BINS) ? UINT64_C(1) << bins : 0);
}

static bool object_body(struct pv_ruby *ruby, pv_addr object, uint64_t flags, uint64_t *bytes)
{
	struct pv_ruby_span ivars;
	if (!pv_ruby_ivars(ruby, object, &ivars))
		return false;
	if (!(flags & RUBY_EMBEDDED))
		*bytes = RUBY_AT(
			ruby->layout->has_pools
				? pv_ruby_int(ruby, shape_of(ruby, object) + RUBY_SHAPE_CAPACITY)
				: ivars.count);
	return true;
}

bool pv_ruby_plain_body(struct pv_ruby *ruby, pv_addr object, uint64_t *bytes)
{
	uint64_t flags = pv_ruby_word(ruby, object), shared = ruby->layout->is_shared;
	*bytes = 0;
	if (flags & RUBY_HAS_OTHER_IVARS)
		return false;
	switch (pv_ruby_kind_of(flags)) {
	case RUBY_STRING:
		if (!(flags & RUBY_EMBEDDED) || flags & (shared | RUBY_STRING_IS_BORROWED))
			return true;
		*bytes = pv_ruby_word(ruby, object + RUBY_STRING_CAPACITY) + 1;
		return RUBY_ENCODING(flags) <= RUBY_LAST_PLAIN_ENCODING;
	case RUBY_ARRAY:
		if (!(flags & (RUBY_EMBEDDED | shared)))
			*bytes = RUBY_AT(
				pv_ruby_word(ruby, object + (flags & ruby->layout->is_shared_root
								     ? RUBY_BODY
								     : RUBY_ARRAY_CAPACITY)));
		return true;
	case RUBY_STRUCT:
		*bytes = own_members(ruby, flags) ? 0 : RUBY_AT(pv_ruby_items(ruby, object).count);
		return true;
	case RUBY_HASH:
		*bytes = hash_body(ruby, object, flags);
		return true;
	case RUBY_OBJECT:
		return object_body(ruby, object, flags, bytes);
	default:
		return pv_ruby_kind_of(flags) == RUBY_FLOAT;
	}
}
