#include "runtime/ocaml/blocks.h"

#include "runtime/ocaml/bigarray.h"
#include "runtime/ocaml/spaces.h"
#include "runtime/ocaml/stacks.h"
#include "runtime/ocaml/types.h"

#define LARGEST_POOLED OCAML_AT(128)

bool pv_ocaml_is_continuation(const struct pv_ocaml *ocaml, uint64_t header)
{
	return ocaml->layout->is_multicore && pv_ocaml_tag(header) == OCAML_CONTINUATION;
}

uint64_t pv_ocaml_first_value(struct pv_ocaml *ocaml, pv_addr block, uint64_t header)
{
	if (pv_ocaml_tag(header) == OCAML_CLOSURE)
		return pv_ocaml_field(ocaml, block, 1) << 8 >> 9;
	return pv_ocaml_tag(header) >= OCAML_ABSTRACT || pv_ocaml_is_continuation(ocaml, header)
		       ? pv_ocaml_words(header)
		       : 0;
}

uint64_t pv_ocaml_length(struct pv_ocaml *ocaml, pv_addr string)
{
	uint64_t room = OCAML_AT(pv_ocaml_words(pv_ocaml_header(ocaml, string)));
	uint64_t padding = 1 + pv_memory_field(&ocaml->memory, string + room - 1, 1);
	return room - PV_MIN(room, padding);
}

static void add_ephemerons(struct pv_ocaml *ocaml, pv_addr list)
{
	struct pv_map *known = &ocaml->now.ephemerons;
	pv_addr next = pv_ocaml_word(ocaml, list);
	while (next && !pv_map_get(known, next) &&
	       pv_ocaml_allocated(ocaml, pv_map_put(known, next, known)))
		next = pv_ocaml_word(ocaml, next);
}

/* Only the runtime's lists tell an ephemeron or a weak array from any other abstract block. */
bool pv_ocaml_is_ephemeron(struct pv_ocaml *ocaml, pv_addr block)
{
	if (!ocaml->now.knows_ephemerons) {
		ocaml->now.knows_ephemerons = true;
		add_ephemerons(ocaml, ocaml->at.ephemerons);
		add_ephemerons(ocaml, ocaml->at.orphans);
		pv_ocaml_find_domains(ocaml);
		pv_vec_each(domain, &ocaml->now.domains) {
			if (!ocaml->layout->is_multicore)
				break;
			pv_addr lists = pv_ocaml_word(ocaml, domain->state + OCAML5_EPHEMERONS);
			add_ephemerons(ocaml, lists);
			add_ephemerons(ocaml, lists + OCAML_WORD);
		}
	}
	return pv_map_get(&ocaml->now.ephemerons, block);
}

static bool is_static(struct pv_ocaml *ocaml, enum pv_ocaml_space space, uint64_t header)
{
	return space == PV_OCAML_STATIC ||
	       (ocaml->layout->is_multicore && (header & OCAML_COLOUR) == OCAML_BLACK &&
		!pv_ocaml_is_continuation(ocaml, header));
}

/* In OCaml 4, `recent` is now the block's chunk. */
static bool is_sound(struct pv_ocaml *ocaml, pv_addr block, enum pv_ocaml_space space,
		     uint64_t header)
{
	uint64_t size = OCAML_AT(pv_ocaml_words(header));
	if (space == PV_OCAML_NOWHERE || size >= PV_LARGEST_HEAP ||
	    pv_ocaml_tag(header) == OCAML_INFIX)
		return false;
	if (space == PV_OCAML_STATIC)
		return true;
	if (space == PV_OCAML_YOUNG)
		return size && size <= OCAML_AT(OCAML_LARGEST_YOUNG) &&
		       size <= ocaml->now.young.end - block;
	if (!ocaml->layout->is_multicore)
		return size && (header & OCAML_COLOUR) != OCAML_BLUE &&
		       size <= ocaml->now.recent.end - block;
	return size && (size <= LARGEST_POOLED || pv_memory_at(&ocaml->memory, block + size - 1));
}

static struct pv_error *no_block(struct pv_ocaml *ocaml, pv_addr address, enum pv_ocaml_space space)
{
	pv_addr copy = pv_ocaml_word(ocaml, address);
	if (space == PV_OCAML_YOUNG && !pv_ocaml_header(ocaml, address) &&
	    pv_ocaml_space(ocaml, copy) == PV_OCAML_OLD)
		return pv_error(PV_ERR_NOT_OBJECT,
				"The collector has taken the object at 0x%" PRIx64 " to 0x%" PRIx64
				". Ask about that address.",
				address, copy);
	return pv_error(PV_ERR_NOT_OBJECT,
			"There is no OCaml block at 0x%" PRIx64
			": the word before it is no header.",
			address);
}

struct pv_error *pv_ocaml_object(struct pv_ocaml *ocaml, pv_addr address, struct pv_object *object)
{
	pv_ocaml_find_spaces(ocaml);
	if (pv_ocaml_shared_data(ocaml, address, object))
		return NULL;
	enum pv_ocaml_space space = pv_ocaml_space(ocaml, address);
	const uint64_t *found = pv_memory_at(&ocaml->memory, address - OCAML_WORD);
	if (!found || !is_sound(ocaml, address, space, *found))
		return no_block(ocaml, address, space);
	uint64_t header = *found;
	*object = (struct pv_object){.address = address,
				     .size = pv_ocaml_bytes(header),
				     .type = pv_ocaml_type_of(ocaml, address, header),
				     .generation = space == PV_OCAML_OLD};
	if (is_static(ocaml, space, header)) {
		object->storage = PV_STORAGE_STATIC;
		object->generation = -1;
	} else if (ocaml->layout->is_multicore && space == PV_OCAML_OLD &&
		   object->size > LARGEST_POOLED) {
		object->storage = PV_STORAGE_LARGE;
	}
	pv_addr value = pv_ocaml_tag(header) == OCAML_FORWARD ? pv_ocaml_word(ocaml, address) : 0;
	if (pv_ocaml_space(ocaml, value) >= PV_OCAML_YOUNG)
		object->indirectee = pv_ocaml_whole_block(ocaml, value);
	struct pv_ocaml_bigarray array;
	if (pv_ocaml_bigarray(ocaml, address, header, &array) && array.is_owner && !array.proxy)
		object->size += object->external = array.bytes;
	return NULL;
}

struct pv_error *pv_ocaml_object_at(struct pv_runtime *runtime, pv_addr address,
				    struct pv_object *object)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	return pv_ocaml_leave(ocaml, pv_ocaml_object(ocaml, address, object));
}

/* `edge` comes as it would be for a target in the heap. */
static void show(struct pv_ocaml *ocaml, struct pv_edge edge, struct pv_edge_visitor *visitor)
{
	uint64_t value = pv_ocaml_word(ocaml, edge.slot);
	enum pv_ocaml_space space = pv_ocaml_space(ocaml, value);
	if (space == PV_OCAML_NOWHERE)
		return;
	edge.kind = space == PV_OCAML_STATIC ? PV_EDGE_INERT : edge.kind;
	edge.target = pv_ocaml_whole_block(ocaml, value);
	visitor->visit(visitor, &edge);
}

static void scan_ephemeron(struct pv_ocaml *ocaml, pv_addr block, uint64_t words,
			   struct pv_edge_visitor *visitor)
{
	struct pv_edge data = {.kind = PV_EDGE_KEYED,
			       .slot = block + OCAML_AT(OCAML_EPHEMERON_DATA)};
	uint64_t none = pv_ocaml_word(ocaml, ocaml->at.no_key);
	for (uint64_t i = OCAML_EPHEMERON_KEYS; i < words; i++) {
		uint64_t key = pv_ocaml_field(ocaml, block, i);
		if (key == none)
			continue;
		show(ocaml, (struct pv_edge){.kind = PV_EDGE_WEAK, .slot = block + OCAML_AT(i)},
		     visitor);
		if (pv_ocaml_space(ocaml, key) < PV_OCAML_YOUNG)
			continue;
		data.more_keys = data.key;
		data.key = pv_ocaml_whole_block(ocaml, key);
	}
	if (pv_ocaml_word(ocaml, data.slot) != none)
		show(ocaml, data, visitor);
}

struct suspension {
	struct pv_ocaml_slots slots;
	struct pv_edge_visitor *visitor;
};

static void show_slot(struct pv_ocaml_slots *slots, pv_addr slot, pv_addr pc)
{
	show(slots->ocaml, (struct pv_edge){.slot = slot}, ((struct suspension *)slots)->visitor);
}

static struct pv_error *scan_continuation(struct pv_ocaml *ocaml, pv_addr block,
					  struct pv_edge_visitor *visitor)
{
	struct suspension suspension = {{ocaml, show_slot}, visitor};
	if (pv_ocaml_scan_continuation(&suspension.slots, block))
		return NULL;
	return pv_error(PV_ERR_BAD_HEAP,
			"The stack of the continuation at 0x%" PRIx64 " cannot be read to its end.",
			block);
}

static struct pv_error *scan(struct pv_ocaml *ocaml, pv_addr address, struct pv_object *object,
			     struct pv_edge_visitor *visitor)
{
	struct pv_ocaml_bigarray array;
	PV_TRY(pv_ocaml_object(ocaml, address, object));
	if (object->external == object->size)
		return NULL;
	uint64_t header = pv_ocaml_header(ocaml, address), words = pv_ocaml_words(header);
	if (pv_ocaml_is_continuation(ocaml, header))
		return scan_continuation(ocaml, address, visitor);
	if (pv_ocaml_tag(header) == OCAML_ABSTRACT && pv_ocaml_is_ephemeron(ocaml, address))
		scan_ephemeron(ocaml, address, words, visitor);
	if (pv_ocaml_bigarray(ocaml, address, header, &array) && array.is_owner && array.proxy)
		visitor->visit(visitor,
			       &(struct pv_edge){.target = array.proxy, .slot = array.proxy_slot});
	bool is_unfinished = address == ocaml->now.unfinished;
	enum pv_edge_kind kind =
		pv_map_get(&ocaml->now.submodules, address) ? PV_EDGE_INERT : PV_EDGE_STRONG;
	for (uint64_t i = pv_ocaml_first_value(ocaml, address, header); i < words; i++) {
		struct pv_edge edge = {.kind = is_unfinished ? PV_EDGE_CONSERVATIVE : kind,
				       .slot = address + OCAML_AT(i)};
		if (!pv_memory_at(&ocaml->memory, edge.slot))
			return pv_error(PV_ERR_BAD_HEAP,
					"Part of the block at 0x%" PRIx64 " is missing.", address);
		if (!is_unfinished || pv_ocaml_likely_block(ocaml, pv_ocaml_word(ocaml, edge.slot)))
			show(ocaml, edge, visitor);
	}
	return NULL;
}

struct pv_error *pv_ocaml_scan(struct pv_runtime *runtime, pv_addr address,
			       struct pv_object *object, struct pv_edge_visitor *visitor)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	return pv_ocaml_leave(ocaml, scan(ocaml, address, object, visitor));
}

static bool has_outline(struct pv_ocaml *ocaml, pv_addr block, uint64_t header)
{
	enum pv_ocaml_space space = pv_ocaml_space(ocaml, block);
	unsigned tag = pv_ocaml_tag(header);
	if (tag == OCAML_CONTINUATION || tag == OCAML_FORWARD || tag == OCAML_ABSTRACT ||
	    (tag == OCAML_CUSTOM && pv_ocaml_word(ocaml, block) == ocaml->at.bigarray_ops))
		return false;
	return pv_ocaml_words(header) <= OCAML_LARGEST_YOUNG && block != ocaml->now.unfinished &&
	       is_sound(ocaml, block, space, header) && !is_static(ocaml, space, header) &&
	       !pv_map_get(&ocaml->now.proxies, block) &&
	       !pv_map_get(&ocaml->now.submodules, block);
}

static struct pv_outline outline_of(struct pv_ocaml *ocaml, pv_addr block, struct pv_batch *batch)
{
	uint64_t header = pv_ocaml_header(ocaml, block), words = pv_ocaml_words(header);
	size_t count = batch->target_count;
	if (count + words > PV_BATCH_TARGETS || !has_outline(ocaml, block, header))
		return (struct pv_outline){0};
	const uint64_t *field = NULL;
	for (uint64_t i = pv_ocaml_first_value(ocaml, block, header); i < words; i++) {
		pv_addr slot = block + OCAML_AT(i);
		field = field && slot % PV_PAGE_SIZE ? field + 1
						     : pv_memory_at(&ocaml->memory, slot);
		if (!field)
			return (struct pv_outline){0};
		if (pv_ocaml_space(ocaml, *field) >= PV_OCAML_YOUNG)
			batch->targets[count++] = *field;
	}
	struct pv_outline outline = {(uint32_t)pv_ocaml_type_of(ocaml, block, header),
				     (uint16_t)pv_ocaml_bytes(header),
				     (uint16_t)(count - batch->target_count)};
	batch->target_count = count;
	return outline;
}

struct pv_error *pv_ocaml_outline(struct pv_runtime *runtime, struct pv_batch *batch)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	pv_ocaml_find_spaces(ocaml);
	batch->target_count = 0;
	for (size_t i = 0; i < batch->count; i++)
		batch->outlines[i] = outline_of(ocaml, batch->addresses[i], batch);
	/* In a loop of their own, these reads of far memory overlap. */
	for (size_t i = 0; i < batch->target_count; i++)
		batch->targets[i] = pv_ocaml_whole_block(ocaml, batch->targets[i]);
	return pv_ocaml_leave(ocaml, NULL);
}
