#include "runtime/ruby/objects.h"

#include <string.h>

#include "runtime/ruby/bodies.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/types.h"
#include "runtime/ruby/variables.h"

/* A body is never larger than the address space, unless it is damaged or half made. */
#define LARGEST_BODY ((uint64_t)1 << 46)

uint64_t pv_ruby_size(struct pv_ruby *ruby, const struct pv_ruby_page *page, pv_addr object)
{
	uint64_t body;
	if (!pv_ruby_plain_body(ruby, object, &body))
		body = pv_ruby_ask(ruby, ruby->at.size, object) - page->slot_size;
	return page->slot_size + (body < LARGEST_BODY ? body : 0);
}

static struct pv_error *describe(struct pv_ruby *ruby, pv_addr address, struct pv_object *object)
{
	const struct pv_ruby_page *page = pv_ruby_page_at(ruby, address);
	if (!page || (uint32_t)(address - page->start) % page->slot_size ||
	    !pv_ruby_is_occupied(pv_ruby_word(ruby, address)))
		return pv_error(PV_ERR_NOT_OBJECT,
				"There is no Ruby object at 0x%" PRIx64
				". List live ones with `provenance objects TYPE`.",
				address);
	uint64_t size = pv_ruby_size(ruby, page, address);
	*object = (struct pv_object){
		.address = address,
		.size = size,
		.external = size - page->slot_size,
		.type = pv_ruby_type_of(ruby, page, address),
		.generation = pv_ruby_bit(ruby, page, ruby->layout->page.uncollectible, address)};
	return NULL;
}

struct pv_error *pv_ruby_object_at(struct pv_runtime *runtime, pv_addr address,
				   struct pv_object *object)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	return pv_ruby_leave(ruby, describe(ruby, address, object));
}

static inline void show(struct pv_ruby *ruby, pv_addr slot, struct pv_edge_visitor *visitor)
{
	uint64_t value = pv_ruby_word(ruby, slot);
	if (pv_ruby_is_pointer(value))
		visitor->visit(visitor, &(struct pv_edge){.target = value, .slot = slot});
}

static bool is_readable(struct pv_ruby *ruby, struct pv_ruby_span span, uint64_t stride)
{
	return !span.count || (span.count <= PV_RUBY_LONGEST && span.start % RUBY_WORD == 0 &&
			       pv_memory_at(&ruby->memory, span.start) &&
			       pv_memory_at(&ruby->memory, span.start + (span.count - 1) * stride));
}

static bool show_pairs(struct pv_ruby *ruby, pv_addr hash, struct pv_edge_visitor *visitor)
{
	struct pv_ruby_pairs pairs = pv_ruby_pairs(ruby, hash);
	if (!is_readable(ruby, pairs.span, pairs.stride))
		return false;
	for (uint64_t i = 0; i < pairs.span.count; i++) {
		pv_addr key = pv_ruby_key_at(ruby, &pairs, i);
		if (!key)
			continue;
		show(ruby, key + RUBY_WORD, visitor);
		show(ruby, key, visitor);
	}
	show(ruby, hash + ruby->layout->hash_default, visitor);
	return true;
}

static bool show_plain(struct pv_ruby *ruby, pv_addr object, struct pv_edge_visitor *visitor)
{
	enum ruby_kind kind = pv_ruby_kind(ruby, object);
	pv_addr sharing = pv_ruby_sharing(ruby, object);
	struct pv_ruby_span values = {0};
	show(ruby, object + RUBY_CLASS_OF, visitor);
	if (sharing)
		show(ruby, sharing, visitor);
	else if (kind == RUBY_HASH)
		return show_pairs(ruby, object, visitor);
	else if (kind == RUBY_OBJECT)
		pv_ruby_ivars(ruby, object, &values);
	else if (kind == RUBY_ARRAY || kind == RUBY_STRUCT)
		values = pv_ruby_items(ruby, object);
	if (!is_readable(ruby, values, RUBY_WORD))
		return false;
	for (uint64_t i = 0; i < values.count; i++)
		show(ruby, values.start + RUBY_AT(i), visitor);
	return true;
}

static void show_marked(struct pv_ruby *ruby, const struct pv_object *object,
			struct pv_edge_visitor *visitor)
{
	const struct pv_ruby_marking *marking = pv_ruby_marking_of(ruby, object->address);
	if (marking && marking->has_failed && !ruby->runtime.is_partial) {
		ruby->runtime.is_partial = true;
		ruby->runtime.warning = pv_ruby_format(
			ruby,
			"The C code that marks the %s at 0x%" PRIx64 " could not be followed, so "
			"its edges are conservative guesses, and some may be missing.",
			pv_ruby_type_name(&ruby->runtime, object->type), object->address);
	}
	for (size_t i = 0; marking && i < marking->count; i++) {
		const struct pv_ruby_mark *mark = &marking->marks[i];
		struct pv_edge edge = {.kind = mark->is_guess ? PV_EDGE_CONSERVATIVE
							      : PV_EDGE_STRONG,
				       .target = mark->target,
				       .slot = mark->slot};
		if (pv_ruby_repeats_variable(ruby, object->address, mark))
			edge.kind = PV_EDGE_INERT;
		visitor->visit(visitor, &edge);
	}
}

struct pv_error *pv_ruby_scan(struct pv_runtime *runtime, pv_addr address, struct pv_object *object,
			      struct pv_edge_visitor *visitor)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_error *error = describe(ruby, address, object);
	uint64_t unused;
	/* What a dead object points to may have been swept, and its slot used again. */
	if (error || pv_ruby_is_doomed(ruby, pv_ruby_page_at(ruby, address), address))
		return pv_ruby_leave(ruby, error);
	if (!pv_ruby_plain_body(ruby, address, &unused))
		show_marked(ruby, object, visitor);
	else if (!show_plain(ruby, address, visitor))
		error = pv_error(PV_ERR_BAD_HEAP,
				 "The body of the %s at 0x%" PRIx64 " cannot be read. It may be "
				 "half made: try another moment.",
				 pv_ruby_type_name(runtime, object->type), address);
	return pv_ruby_leave(ruby, error);
}

/* Most objects own memory outside the heap, which an outline cannot say. */
struct pv_error *pv_ruby_outline(struct pv_runtime *runtime, struct pv_batch *batch)
{
	batch->target_count = 0;
	memset(batch->outlines, 0, batch->count * sizeof(*batch->outlines));
	return NULL;
}

struct pv_error *pv_ruby_locate(struct pv_runtime *runtime, pv_addr pointer,
				struct pv_object *object)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_error *error = pv_ruby_require_heap(ruby);
	const struct pv_ruby_page *page = error ? NULL : pv_ruby_page_at(ruby, pointer);
	if (page)
		pointer -= (pointer - page->start) % page->slot_size;
	return pv_ruby_leave(ruby, error ? error : describe(ruby, pointer, object));
}

struct pv_error *pv_ruby_next_occupant(struct pv_runtime *runtime, pv_addr after, pv_addr *next)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	const struct pv_ruby_page *page = pv_ruby_page_at(ruby, after);
	const struct pv_ruby_page *end = ruby->now.pages.items + ruby->now.pages.count;
	*next = page ? after + page->slot_size : 0;
	for (page = page ? page : ruby->now.pages.items; page != end; page++)
		for (*next = PV_MAX(*next, page->start); *next < page->end;
		     *next += page->slot_size)
			if (pv_ruby_is_occupied(pv_ruby_word(ruby, *next)))
				return pv_ruby_leave(ruby, NULL);
	*next = 0;
	return pv_ruby_leave(ruby, NULL);
}
