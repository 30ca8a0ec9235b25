#include "runtime/ghc/fields.h"

#include <string.h>

#include "runtime/ghc/calls.h"
#include "runtime/ghc/frames.h"
#include "runtime/ghc/mangling.h"
#include "runtime/ghc/mutators.h"
#include "runtime/ghc/place.h"
#include "runtime/ghc/threads.h"
#include "runtime/ghc/types.h"

#define MAX_NAMED 4
#define MAX_FRAMES_TRIED 64
#define MAX_FRAME_SIZE ((uint64_t)1 << 15)

/* The first words of the runtime system's own closures. */
static const char *const payload_names[GHC_N_CLOSURE_TYPES][MAX_NAMED] = {
	[GHC_THUNK_SELECTOR] = {NULL, "selectee"},
	[GHC_BCO] = {"instructions", "literals", "pointers"},
	[GHC_AP] = {NULL, NULL, "function"},
	[GHC_PAP] = {NULL, "function"},
	[GHC_AP_STACK] = {NULL, NULL, "function"},
	[GHC_IND] = {"value"},
	[GHC_IND_STATIC] = {"value"},
	[GHC_BLOCKING_QUEUE] = {"next", "thunk", "owner", "waiters"},
	[GHC_MVAR_CLEAN] = {"first waiter", "last waiter", "value"},
	[GHC_MVAR_DIRTY] = {"first waiter", "last waiter", "value"},
	[GHC_TVAR] = {"value", "waiters", "updates"},
	[GHC_MUT_VAR_CLEAN] = {"value"},
	[GHC_MUT_VAR_DIRTY] = {"value"},
	[GHC_WEAK] = {"C finalizers", "key", "value", "finalizer"},
	[GHC_TREC_CHUNK] = {"previous chunk"},
};

static const char *frame_sort(enum pv_ghc_closure_type type)
{
	switch (type) {
	case GHC_UPDATE_FRAME:
		return "update frame";
	case GHC_CATCH_FRAME:
		return "catch frame";
	case GHC_UNDERFLOW_FRAME:
		return "underflow frame";
	case GHC_ATOMICALLY_FRAME:
	case GHC_CATCH_RETRY_FRAME:
	case GHC_CATCH_STM_FRAME:
		return "STM frame";
	default:
		return "frame";
	}
}

/* A RET_FUN frame holds the arguments of a function that was stopped on entry. */
static void frame_place(struct pv_ghc *ghc, const struct pv_ghc_frame *frame,
			struct pv_place *place)
{
	const struct pv_ghc_info *function =
		frame->function ? pv_ghc_closure_info(ghc, pv_ghc_pointer(ghc, frame->function))
				: NULL;
	if (function)
		pv_ghc_place(ghc, function->address, place);
	else
		pv_ghc_return_place(ghc, frame->info->address, place);
}

static const char *frame_field(struct pv_ghc *ghc, pv_addr top, pv_addr end,
			       const struct pv_edge *edge, struct pv_place *place)
{
	struct pv_ghc_frame frame;
	for (unsigned number = 1; pv_ghc_frame(ghc, top, end, &frame); number++) {
		if (edge->slot < frame.end) {
			frame_place(ghc, &frame, place);
			return pv_ghc_string(ghc, "%s%s %u", edge->implied ? "code of " : "",
					     frame_sort(frame.info->type), number);
		}
		top = frame.end;
	}
	return NULL;
}

const char *pv_ghc_stack_field(struct pv_ghc *ghc, pv_addr stack, const struct pv_edge *edge,
			       struct pv_place *place)
{
	const struct pv_ghc_mutator *mutator = pv_ghc_stack_mutator(ghc, stack);
	if (!mutator || edge->slot >= mutator->whole)
		return frame_field(ghc, pv_ghc_stack_top(ghc, stack), pv_ghc_stack_end(ghc, stack),
				   edge, place);
	if (mutator->doubtful_frame && edge->slot >= mutator->doubtful_frame)
		pv_ghc_return_place(ghc, pv_ghc_word(ghc, mutator->doubtful_frame), place);
	else if (mutator->found)
		pv_ghc_place(ghc, mutator->regs.r[PV_RIP], place);
	return "top frame";
}

void pv_ghc_stack_place(struct pv_ghc *ghc, pv_addr stack, struct pv_place *place)
{
	pv_addr top = pv_ghc_stack_top(ghc, stack), end = pv_ghc_stack_end(ghc, stack);
	struct pv_ghc_frame frame;
	*place = (struct pv_place){0};
	for (int i = 0; i < MAX_FRAMES_TRIED && !place->line && pv_ghc_frame(ghc, top, end, &frame);
	     i++, top = frame.end) {
		struct pv_place here;
		frame_place(ghc, &frame, &here);
		if (!here.in_runtime && (here.line || (here.function && !place->function)))
			*place = here;
	}
}

static const char *thread_field(struct pv_ghc *ghc, pv_addr tso, uint64_t offset)
{
	const struct pv_ghc_layout *layout = ghc->layout;
	if (offset == layout->tso.stack)
		return "stack";
	if (offset == layout->tso.link)
		return "next in queue";
	if (offset == layout->tso.trec)
		return "transaction";
	if (offset == layout->tso.label)
		return "label";
	if (offset == layout->tso.blocked_exceptions)
		return "pending exceptions";
	if (offset != layout->tso.block_info)
		return "blocking queues";
	bool is_queued = pv_ghc_field(ghc, tso + layout->tso.why_blocked, 2) == GHC_NOT_BLOCKED;
	return is_queued ? "previous in queue" : "blocked on";
}

static const char *numbered(struct pv_ghc *ghc, const char *noun, uint64_t offset, uint64_t first,
			    uint64_t base)
{
	return pv_ghc_string(ghc, "%s %" PRIu64, noun, (offset - first) / GHC_WORD + base);
}

static const char *word_name(struct pv_ghc *ghc, const struct pv_ghc_info *info, uint64_t offset)
{
	uint64_t index = (offset - GHC_AT(ghc, PAYLOAD)) / GHC_WORD;
	if (index < MAX_NAMED && payload_names[info->type][index])
		return payload_names[info->type][index];
	if (pv_ghc_is_array(info->type))
		return numbered(ghc, "element", offset, GHC_AT(ghc, ARRAY_PAYLOAD), 0);
	if (pv_ghc_is_small_array(info->type))
		return numbered(ghc, "element", offset, GHC_AT(ghc, SMALL_ARRAY_PAYLOAD), 0);
	if (pv_ghc_is_function(info->type) || pv_ghc_is_thunk(info->type))
		return numbered(ghc, "free variable", offset, info->payload, 1);
	if (info->type == GHC_PAP || info->type == GHC_AP)
		return numbered(ghc, "argument", offset,
				info->type == GHC_AP ? GHC_AT(ghc, AP_FUN) : GHC_AT(ghc, PAP_FUN),
				0);
	if (info->type == GHC_TREC_CHUNK)
		return pv_ghc_string(
			ghc, "entry %" PRIu64,
			(offset - GHC_AT(ghc, TREC_ENTRIES)) / ghc->layout->trec_entry_size + 1);
	return numbered(ghc, "field", offset, GHC_AT(ghc, PAYLOAD), 1);
}

const char *pv_ghc_name_field(struct pv_runtime *runtime, const struct pv_object *object,
			      const struct pv_edge *edge, struct pv_place *place)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	const struct pv_ghc_info *info = ghc->types.items[object->type];
	pv_addr address = object->address;
	*place = (struct pv_place){0};
	if (pv_ghc_is_function(info->type) || pv_ghc_is_thunk(info->type))
		pv_ghc_place(ghc, info->address, place);
	else if (info->type == GHC_IND_STATIC)
		pv_ghc_caf_name(ghc, address, place);
	if (!edge)
		return NULL;
	if (info->type == GHC_STACK)
		return pv_ghc_stack_field(ghc, address, edge, place);
	if (info->type == GHC_AP_STACK && edge->slot >= address + GHC_AT(ghc, AP_STACK_PAYLOAD))
		return frame_field(ghc, address + GHC_AT(ghc, AP_STACK_PAYLOAD),
				   address + object->size, edge, place);
	if (info->type == GHC_CONTINUATION)
		return frame_field(ghc, address + GHC_AT(ghc, CONTINUATION_PAYLOAD),
				   address + object->size, edge, place);
	if (edge->implied || info->type == GHC_FUN_STATIC)
		return object->storage == PV_STORAGE_COMPACT ? "region" : "code";
	if (info->type == GHC_TSO)
		return thread_field(ghc, address, edge->slot - address);
	if (info->type == GHC_BLACKHOLE)
		return object->indirectee ? "value" : "owner";
	return word_name(ghc, info, edge->slot - address);
}

/*
 * The frame's code and the slot's place in it. This looks back from the slot, since counting
 * frames from the top for every slot would take quadratic time.
 */
static uint64_t frame_role(struct pv_ghc *ghc, const struct pv_object *stack, pv_addr slot)
{
	struct pv_ghc_frame frame;
	for (pv_addr at = slot; at > stack->address && slot - at < MAX_FRAME_SIZE; at -= GHC_WORD) {
		uint64_t word = pv_ghc_word(ghc, at);
		if (pv_ghc_in_heap(ghc, word) || !pv_ghc_guess_info(ghc, word) ||
		    !pv_ghc_frame(ghc, at, stack->address + stack->size, &frame) ||
		    frame.end <= slot)
			continue;
		if (frame.info->type == GHC_UNDERFLOW_FRAME)
			return 0;
		return frame.info->address * MAX_FRAME_SIZE + (slot - at);
	}
	return 1;
}

/* These have so many kinds of node that a small one may not show them all to be recursive. */
static bool is_inner_node(const char *type)
{
	if (pv_ghc_has_prefix(type, "Data.HashMap."))
		return strcmp(pv_ghc_unqualified(type), "Leaf") != 0 &&
		       strcmp(pv_ghc_unqualified(type), "L") != 0;
	return pv_ghc_has_prefix(type, "Data.Sequence.Internal.") ||
	       strcmp(type, "Data.IntMap.Internal.Bin") == 0;
}

uint64_t pv_ghc_field_role(struct pv_runtime *runtime, const struct pv_object *object,
			   const struct pv_edge *edge)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	struct pv_ghc_info *info = ghc->types.items[object->type];
	if (pv_ghc_is_constructor(info->type) && is_inner_node(pv_ghc_info_name(ghc, info)))
		return 0;
	if (pv_ghc_is_array(info->type) || pv_ghc_is_small_array(info->type) || object->indirectee)
		return 0;
	if (info->type == GHC_STACK || info->type == GHC_AP_STACK || info->type == GHC_CONTINUATION)
		return frame_role(ghc, object, edge->slot);
	return info->type == GHC_TREC_CHUNK ? 0 : edge->slot - object->address + 1;
}

const char *pv_ghc_name_object(struct pv_runtime *runtime, const struct pv_object *object)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	bool is_thread = ghc->types.items[object->type]->type == GHC_TSO;
	return is_thread ? pv_ghc_thread_name(ghc, object->address) : NULL;
}

static void add_scalar(struct pv_ghc *ghc, pv_scalar_vec *scalars, const char *name, pv_addr at)
{
	pv_ghc_allocated(ghc, pv_vec_push(scalars, (struct pv_scalar){name, pv_ghc_word(ghc, at)}));
}

struct pv_error *pv_ghc_scalars(struct pv_runtime *runtime, const struct pv_object *object,
				pv_scalar_vec *scalars)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	const struct pv_ghc_info *info = ghc->types.items[object->type];
	if (info->type == GHC_ARR_WORDS || pv_ghc_is_array(info->type) ||
	    pv_ghc_is_small_array(info->type))
		add_scalar(ghc, scalars, "length", object->address + GHC_AT(ghc, ARRAY_LENGTH));
	else if (info->type == GHC_TSO)
		add_scalar(ghc, scalars, "id", object->address + ghc->layout->tso.id);
	/* A weak pointer's table calls its key, value and finalizer non-pointers. */
	bool has_none = info->type == GHC_WEAK || pv_ghc_is_nullary(ghc, info, object->address);
	for (uint64_t i = 0; !has_none && i < info->scalars; i++) {
		uint64_t offset = info->payload + (info->pointers + i) * GHC_WORD;
		add_scalar(ghc, scalars, word_name(ghc, info, offset), object->address + offset);
	}
	return pv_ghc_leave(ghc, NULL);
}
