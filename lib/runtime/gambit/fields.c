#include "runtime/gambit/fields.h"

#include "runtime/gambit/interpreter.h"
#include "runtime/gambit/objects.h"
#include "runtime/gambit/types.h"

#define MOST_NAMED_SCALARS 4096

static unsigned subtype_of(const struct pv_gambit *gambit, const struct pv_object *object)
{
	return gambit->types.items[object->type].subtype;
}

static uint64_t index_of(const struct pv_object *object, const struct pv_edge *edge)
{
	return (edge->slot - object->address) / GAMBIT_WORD - 1;
}

static const char *name_in_table(struct pv_gambit *gambit, uint64_t index)
{
	static const char *const first[] = {"next", "flags", "count", "least", "free"};
	if (index < GAMBIT_TABLE_FIRST_KEY)
		return first[index];
	index -= GAMBIT_TABLE_FIRST_KEY;
	return pv_gambit_string(gambit, "%s %" PRIu64, index % 2 ? "value" : "key", index / 2);
}

static const char *name_of(struct pv_gambit *gambit, pv_addr address, uint64_t index)
{
	static const char *const names[GAMBIT_SUBTYPES][2] = {
		[GAMBIT_PAIR] = {[GAMBIT_CAR] = "car", [GAMBIT_CDR] = "cdr"},
		[GAMBIT_RATNUM] = {"numerator", "denominator"},
		[GAMBIT_CPXNUM] = {"real", "imaginary"},
		[GAMBIT_STRUCTURE] = {"type"},
		[GAMBIT_SYMBOL] = {"name"},
		[GAMBIT_KEYWORD] = {"name"},
		[GAMBIT_CONTINUATION] = {"frames", "dynamic environment"},
		[GAMBIT_PROMISE] = {"state"},
	};
	uint64_t header = pv_gambit_header(gambit, address);
	unsigned subtype = pv_gambit_subtype(header);
	const char *name = index < 2 ? names[subtype][index] : NULL;
	if (!name && subtype == GAMBIT_STRUCTURE)
		name = pv_gambit_record_field(gambit, pv_gambit_field(gambit, address, 0), index);
	if (name)
		return name;
	if (subtype == GAMBIT_WEAK && pv_gambit_words(header) == GAMBIT_WILL_FIELDS)
		return index == GAMBIT_WILL_TESTATOR ? "testator" : "action";
	if (subtype == GAMBIT_WEAK)
		return name_in_table(gambit, index);
	if (subtype == GAMBIT_BOXVALUES && pv_gambit_words(header) == 1)
		return "content";
	return pv_gambit_string(gambit, "%s %" PRIu64,
				subtype == GAMBIT_VECTOR      ? "element"
				: subtype == GAMBIT_PROCEDURE ? "captured"
							      : "field",
				index);
}

/* The number of the slot in its frame, or 0 for the link. */
static uint64_t find_slot(struct pv_gambit *gambit, const struct pv_object *object, pv_addr slot,
			  struct pv_gambit_frame *frame)
{
	*frame = pv_gambit_first_frame(gambit, object->address);
	while (frame->footing == PV_GAMBIT_ON_STACK && slot >= frame->base &&
	       pv_gambit_continue_run(gambit, frame))
		continue;
	uint64_t number = (frame->base - slot) / GAMBIT_WORD;
	return number == frame->link ? 0 : number;
}

const char *pv_gambit_name_field(struct pv_runtime *runtime, const struct pv_object *object,
				 const struct pv_edge *edge, struct pv_place *place)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct pv_gambit_frame frame;
	pv_gambit_type_place(runtime, object->type, place);
	if (!edge)
		return NULL;
	if (subtype_of(gambit, object) != GAMBIT_FRAME)
		return name_of(gambit, object->address, index_of(object, edge));
	uint64_t number = find_slot(gambit, object, edge->slot, &frame);
	if (!pv_gambit_has_frame(&frame))
		return "slot";
	*place = pv_gambit_frame_place(gambit, &frame);
	return number ? pv_gambit_string(gambit, "slot %" PRIu64, number) : "caller";
}

uint64_t pv_gambit_field_role(struct pv_runtime *runtime, const struct pv_object *object,
			      const struct pv_edge *edge)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct pv_gambit_frame frame;
	uint64_t index = index_of(object, edge);
	switch (subtype_of(gambit, object)) {
	case GAMBIT_VECTOR:
		return 1;
	case GAMBIT_WEAK:
		return 1 + index % 2;
	case GAMBIT_FRAME:
		return find_slot(gambit, object, edge->slot, &frame);
	case GAMBIT_PAIR:
		/* A list's tail. */
		if (index == GAMBIT_CDR &&
		    pv_gambit_subtype(pv_gambit_header(gambit, edge->target)) == GAMBIT_PAIR)
			return 0;
		break;
	case GAMBIT_STRUCTURE:
		/* A tree's branch. */
		if (pv_gambit_is(gambit, edge->target + GAMBIT_TAG_SUBTYPED, GAMBIT_STRUCTURE, 1) &&
		    pv_gambit_field(gambit, edge->target, 0) ==
			    pv_gambit_field(gambit, object->address, 0))
			return 0;
		break;
	default:
		break;
	}
	return 1 + index;
}

/* A fixnum is given as the program sees it. The preview shows the other immediate values. */
struct pv_error *pv_gambit_scalars(struct pv_runtime *runtime, const struct pv_object *object,
				   pv_scalar_vec *scalars)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	uint64_t header = pv_gambit_header(gambit, object->address), first;
	unsigned subtype = subtype_of(gambit, object);
	if (subtype == GAMBIT_FRAME)
		return pv_gambit_leave(gambit, NULL);
	if (subtype >= GAMBIT_STRING && subtype < GAMBIT_FLONUM) {
		struct pv_scalar length = {"length", pv_gambit_bytes(header) /
							     pv_gambit_element_size(subtype)};
		pv_gambit_allocated(gambit, pv_vec_push(scalars, length));
	}
	for (uint64_t end = pv_gambit_value_fields(header, &first);
	     first < end && !gambit->memory.failure; first++) {
		uint64_t value = pv_gambit_field(gambit, object->address, first);
		if (pv_gambit_tag(value) != GAMBIT_TAG_FIXNUM)
			continue;
		struct pv_scalar scalar = {scalars->count < MOST_NAMED_SCALARS
						   ? name_of(gambit, object->address, first)
						   : "field",
					   (uint64_t)pv_gambit_fixnum(value)};
		pv_gambit_allocated(gambit, pv_vec_push(scalars, scalar));
	}
	return pv_gambit_leave(gambit, NULL);
}
