#include "runtime/ghc/fields.h"

#include "runtime/ghc/frames.h"
#include "runtime/ghc/mutators.h"
#include "runtime/ghc/place.h"
#include "runtime/ghc/types.h"

#define MAX_NAMED 4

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

static const char *thread_field(const struct pv_ghc_layout *layout, uint64_t offset)
{
	if (offset == layout->tso.stack)
		return "stack";
	if (offset == layout->tso.link)
		return "next in queue";
	if (offset == layout->tso.trec)
		return "transaction";
	if (offset == layout->tso.blocked_exceptions)
		return "pending exceptions";
	return offset == layout->tso.block_info ? "blocked on" : "blocking queues";
}

static const char *numbered(struct pv_ghc *ghc, const char *noun, uint64_t offset, uint64_t first,
			    uint64_t base)
{
	return pv_ghc_string(ghc, "%s %" PRIu64, noun, (offset - first) / GHC_WORD + base);
}

static const char *word_name(struct pv_ghc *ghc, const struct pv_ghc_info *info, uint64_t offset)
{
	uint64_t index = (offset - GHC_PAYLOAD) / GHC_WORD;
	if (index < MAX_NAMED && payload_names[info->type][index])
		return payload_names[info->type][index];
	if (pv_ghc_is_array(info->type))
		return numbered(ghc, "element", offset, GHC_ARRAY_PAYLOAD, 0);
	if (pv_ghc_is_small_array(info->type))
		return numbered(ghc, "element", offset, GHC_SMALL_ARRAY_PAYLOAD, 0);
	if (pv_ghc_is_function(info->type) || pv_ghc_is_thunk(info->type))
		return numbered(ghc, "free variable", offset, info->payload, 1);
	if (info->type == GHC_PAP || info->type == GHC_AP)
		return numbered(ghc, "argument", offset,
				info->type == GHC_AP ? GHC_AP_FUN : GHC_PAP_FUN, 0);
	if (info->type == GHC_TSO)
		return thread_field(ghc->layout, offset);
	if (info->type == GHC_TREC_CHUNK)
		return pv_ghc_string(ghc, "entry %" PRIu64,
				     (offset - GHC_TREC_ENTRIES) / ghc->layout->trec_entry_size +
					     1);
	return numbered(ghc, "field", offset, GHC_PAYLOAD, 1);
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
	if (info->type == GHC_AP_STACK && edge->slot >= address + GHC_AP_STACK_PAYLOAD)
		return frame_field(ghc, address + GHC_AP_STACK_PAYLOAD, address + object->size,
				   edge, place);
	if (edge->implied || info->type == GHC_FUN_STATIC)
		return object->storage == PV_STORAGE_COMPACT ? "region" : "code";
	if (info->type == GHC_BLACKHOLE)
		return object->indirectee ? "value" : "owner";
	return word_name(ghc, info, edge->slot - address);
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
		add_scalar(ghc, scalars, "length", object->address + GHC_ARRAY_LENGTH);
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
