/* The names of a block's fields, and those that are not pointers. */
#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/names.h"
#include "runtime/ocaml/place.h"
#include "runtime/ocaml/spaces.h"
#include "runtime/ocaml/stacks.h"
#include "runtime/ocaml/types.h"

/* An array has the shape of a record or a tuple, but those are seldom this long. */
#define LIKELY_ARRAY_WORDS 16
#define MOST_SCALARS 4096

struct frame_search {
	struct pv_ocaml_slots slots;
	pv_addr slot, pc;
};

static void try_slot(struct pv_ocaml_slots *slots, pv_addr slot, pv_addr pc)
{
	struct frame_search *search = (struct frame_search *)slots;
	if (slot == search->slot)
		search->pc = pc;
}

/* The return address of the continuation's frame that has the slot, or 0 for a handler. */
static pv_addr frame_with(struct pv_ocaml *ocaml, pv_addr continuation, pv_addr slot)
{
	struct frame_search search = {{ocaml, try_slot}, slot, 0};
	pv_ocaml_scan_continuation(&search.slots, continuation);
	return search.pc;
}

static const char *name_of(struct pv_ocaml *ocaml, pv_addr block, uint64_t index)
{
	uint64_t header = pv_ocaml_header(ocaml, block);
	uint64_t first = pv_ocaml_first_value(ocaml, block, header);
	switch (pv_ocaml_tag(header)) {
	case OCAML_CLOSURE:
		if (index >= first)
			return pv_ocaml_string(ocaml, "captured %" PRIu64, index - first);
		break;
	case OCAML_LAZY:
		return "function";
	case OCAML_FORWARD:
		return "value";
	case OCAML_ABSTRACT:
		if (index < OCAML_EPHEMERON_KEYS)
			return "data";
		return pv_ocaml_string(ocaml, "key %" PRIu64, index - OCAML_EPHEMERON_KEYS);
	case OCAML_CUSTOM:
		return "data";
	default:
		break;
	}
	return pv_ocaml_string(ocaml, "field %" PRIu64, index);
}

const char *pv_ocaml_name_field(struct pv_runtime *runtime, const struct pv_object *object,
				const struct pv_edge *edge, struct pv_place *place)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	pv_ocaml_type_place(runtime, object->type, place);
	if (!edge)
		return NULL;
	if (!pv_ocaml_is_continuation(ocaml, pv_ocaml_header(ocaml, object->address)))
		return name_of(ocaml, object->address, (edge->slot - object->address) / OCAML_WORD);
	pv_addr pc = frame_with(ocaml, object->address, edge->slot);
	if (!pc)
		return "handler";
	const uint8_t *debug = pv_ocaml_debug_at(ocaml, pc, true);
	do
		debug = pv_ocaml_place_of(ocaml, pc, true, debug, place);
	while (debug);
	return "frame";
}

uint64_t pv_ocaml_field_role(struct pv_runtime *runtime, const struct pv_object *object,
			     const struct pv_edge *edge)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	uint64_t header = pv_ocaml_header(ocaml, object->address) & ~OCAML_COLOUR;
	if (pv_ocaml_is_continuation(ocaml, header))
		return 1;
	if (pv_ocaml_tag(header) == 0 && pv_ocaml_words(header) >= LIKELY_ARRAY_WORDS)
		return 1;
	/* A list's tail, or a tree's branch. */
	if (pv_ocaml_tag(header) < OCAML_LAZY &&
	    header == (pv_ocaml_header(ocaml, edge->target) & ~OCAML_COLOUR))
		return 0;
	return 1 + (edge->slot - object->address) / OCAML_WORD;
}

/* An integer is given as the program sees it, and any other word as it is. */
struct pv_error *pv_ocaml_scalars(struct pv_runtime *runtime, const struct pv_object *object,
				  pv_scalar_vec *scalars)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	pv_addr block = object->address;
	uint64_t header = object->external == object->size ? 0 : pv_ocaml_header(ocaml, block);
	pv_ocaml_find_spaces(ocaml);
	if (pv_ocaml_tag(header) == OCAML_STRING)
		pv_ocaml_allocated(
			ocaml,
			pv_vec_push(scalars,
				    (struct pv_scalar){"length", pv_ocaml_length(ocaml, block)}));
	for (uint64_t i = pv_ocaml_first_value(ocaml, block, header);
	     i < pv_ocaml_words(header) && !ocaml->memory.failure; i++) {
		uint64_t word = pv_ocaml_field(ocaml, block, i);
		if (pv_ocaml_space(ocaml, word) != PV_OCAML_NOWHERE)
			continue;
		struct pv_scalar scalar = {scalars->count < MOST_SCALARS ? name_of(ocaml, block, i)
									 : "field",
					   word % 2 ? (uint64_t)((int64_t)word >> 1) : word};
		pv_ocaml_allocated(ocaml, pv_vec_push(scalars, scalar));
	}
	return pv_ocaml_leave(ocaml, NULL);
}
