/*
 * A window ends at each minor collection, and in OCaml 4 also wherever old blocks may be freed or
 * moved.
 */
#include "runtime/ocaml/bigarray.h"
#include "runtime/ocaml/history.h"
#include "runtime/ocaml/state.h"
#include "runtime/ocaml/types.h"
#include "runtime/ocaml/units.h"
#include "runtime/ocaml/young.h"
#include "symbols/sorted.h"

enum probe {
	AT_OUTSET,
	AT_MINOR_START,
	AT_MINOR_END,
	AT_MARKING,
	AT_COMPACTION,
	AT_RETURNS /* and those after it, and then one for a bigarray */
};

struct pv_turnover {
	struct pv_ocaml *ocaml;
	enum probe at;
	uint64_t closed, settled; /* the collections that have had those turns */
	bool closes_late;
	struct pv_ocaml_young young;
	pv_ocaml_slide_vec slides;
};

static struct pv_error *list_probes(struct pv_runtime *runtime,
				    struct pv_turn_probe probes[PV_MOST_TURN_PROBES], size_t *count)
{
	struct pv_ocaml *ocaml = (struct pv_ocaml *)runtime;
	const struct pv_ocaml_landmarks *code = &ocaml->code;
	/* OCaml 5 has just had a minor collection at each of these. */
	unsigned of_old = ocaml->layout->is_multicore
				  ? PV_TURN_SETTLE
				  : PV_TURN_CLOSE | PV_TURN_SETTLE | PV_TURN_OPEN;
	PV_TRY(pv_ocaml_require_landmarks(ocaml));
	probes[AT_OUTSET] = (struct pv_turn_probe){pv_probe_code(code->outset), PV_TURN_OPEN};
	probes[AT_MINOR_START] =
		(struct pv_turn_probe){pv_probe_code(code->starts[PV_OCAML_MINOR]), PV_TURN_CLOSE};
	probes[AT_MINOR_END] = (struct pv_turn_probe){pv_probe_code(code->ends[PV_OCAML_MINOR]),
						      PV_TURN_SETTLE | PV_TURN_OPEN};
	probes[AT_MARKING] = (struct pv_turn_probe){
		ocaml->layout->is_multicore ? pv_probe_code(code->ends[PV_OCAML_MAJOR])
					    : pv_ocaml_phase_probe(ocaml),
		of_old};
	probes[AT_COMPACTION] =
		(struct pv_turn_probe){pv_probe_code(code->starts[PV_OCAML_COMPACTION]), of_old};
	for (size_t i = 0; i < code->return_count; i++)
		probes[AT_RETURNS + i] = (struct pv_turn_probe){pv_probe_code(code->returns[i]), 0};
	enum pv_reg size;
	*count = AT_RETURNS + code->return_count;
	probes[*count].turns = 0;
	*count += pv_ocaml_external_source(runtime, &probes[*count].probe, &size);
	return NULL;
}

static struct pv_error *create(struct pv_runtime *runtime, struct pv_turnover **turnover)
{
	*turnover = calloc(1, sizeof(**turnover));
	if (!*turnover)
		return pv_error_no_memory();
	(*turnover)->ocaml = (*turnover)->young.ocaml = (struct pv_ocaml *)runtime;
	return NULL;
}

static void destroy(struct pv_turnover *turnover)
{
	pv_ocaml_young_deinit(&turnover->young);
	pv_vec_deinit(&turnover->slides);
	free(turnover);
}

/* Every domain comes to each stop, and only the first to come counts. */
static bool is_first(uint64_t *last, uint64_t gc)
{
	bool first = gc != *last;
	*last = gc;
	return first;
}

static struct pv_error *at_minor_start(struct pv_turnover *turnover, struct pv_turn *turn)
{
	bool is_news = is_first(&turnover->closed, turn->gc + 1);
	turn->heap_is_whole = is_news && !turn->wants_survivors;
	turn->turns *= turn->heap_is_whole;
	if (is_news)
		turnover->closes_late = turn->wants_survivors;
	return is_news && turnover->closes_late ? pv_ocaml_copy_young(&turnover->young) : NULL;
}

static struct pv_error *at_minor_end(struct pv_turnover *turnover, struct pv_turn *turn)
{
	turn->turns *= is_first(&turnover->settled, turn->gc);
	if (!turn->turns || !turnover->closes_late)
		return NULL;
	turn->turns |= PV_TURN_CLOSE;
	turn->is_late = turn->heap_is_whole = true;
	return pv_ocaml_list_survivors(&turnover->young, &turn->dead_bytes);
}

static void at_marking(struct pv_turnover *turnover, struct pv_turn *turn)
{
	struct pv_ocaml *ocaml = turnover->ocaml;
	uint32_t phase = pv_ocaml_int(ocaml, ocaml->at.phase);
	if (ocaml->layout->is_multicore) {
		turn->ends_marking = turn->begins_marking = is_first(&turnover->settled, turn->gc);
		turn->turns *= turn->ends_marking;
	} else if (phase == OCAML4_SWEEPING) {
		turn->ends_marking = true;
		turn->gc++;
	} else {
		turn->begins_marking = phase == OCAML4_MARKING;
		turn->turns = turn->begins_marking ? PV_TURN_CLOSE | PV_TURN_OPEN : 0;
	}
}

static int by_origin(const void *left, const void *right)
{
	const struct pv_ocaml_slide *a = left, *b = right;
	return PV_COMPARE(a->from, b->from);
}

static struct pv_error *take_turn(struct pv_turnover *turnover, size_t probe,
				  const struct pv_thread *thread, struct pv_turn *turn)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	uint64_t counts[PV_OCAML_COLLECTIONS];
	struct pv_error *error = NULL;
	turnover->at = PV_MIN(probe, AT_RETURNS);
	if (probe == AT_RETURNS + ocaml->code.return_count)
		pv_ocaml_note_bigarray(&turnover->young, thread->id, thread->regs.r[PV_RDX]);
	else if (probe >= AT_RETURNS + ocaml->code.return_count - ocaml->code.bigarray_returns)
		pv_ocaml_note_made_bigarray(&turnover->young, thread->id, thread->regs.r[PV_RAX]);
	else if (probe >= AT_RETURNS)
		pv_ocaml_note_old_block(&turnover->young, thread->regs.r[PV_RAX]);
	if (probe >= AT_RETURNS)
		return pv_ocaml_leave(ocaml, NULL);
	turn->gc = pv_ocaml_count(ocaml, counts);
	turn->youngest = turn->oldest = probe >= AT_MARKING;
	if (probe == AT_MINOR_START) {
		error = at_minor_start(turnover, turn);
	} else if (probe == AT_MINOR_END) {
		error = at_minor_end(turnover, turn);
	} else if (probe == AT_MARKING) {
		at_marking(turnover, turn);
	} else if (probe == AT_COMPACTION) {
		turn->gc++;
		turnover->slides.count = 0;
		ocaml->major->plan(ocaml, thread->regs.r[PV_RDI], &turnover->slides);
		pv_vec_sort(&turnover->slides, by_origin);
	}
	return pv_ocaml_leave(ocaml, error);
}

static struct pv_error *open_window(struct pv_turnover *turnover)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	pv_addr state = pv_ocaml_word(ocaml, ocaml->at.state);
	pv_addr next = pv_ocaml_word(ocaml, state + ocaml->layout->state.young_ptr);
	bool is_in_use = turnover->at >= AT_MARKING &&
			 next != pv_ocaml_word(ocaml, state + ocaml->layout->state.young_end);
	pv_ocaml_forget_young(&turnover->young, is_in_use ? next : 0);
	return pv_ocaml_leave(ocaml, NULL);
}

static struct pv_error *young(struct pv_turnover *turnover, const pv_extent_vec **extents)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	struct pv_error *error = NULL;
	*extents = &turnover->young.extents;
	if (!turnover->young.has_after)
		error = pv_ocaml_copy_young(&turnover->young);
	if (!turnover->young.has_after && !error)
		error = pv_ocaml_list_young(&turnover->young);
	return pv_ocaml_leave(ocaml, error);
}

static struct pv_error *list_newborns(struct pv_turnover *turnover, const struct pv_extent *extent,
				      pv_newborn_vec *newborns)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	return pv_ocaml_leave(ocaml, pv_ocaml_list_newborns(&turnover->young, extent, newborns));
}

static struct pv_error *fate(struct pv_turnover *turnover, struct pv_whereabouts *object)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	pv_addr block = object->address;
	object->generation = 1;
	if (turnover->at == AT_MINOR_END) {
		object->address = pv_ocaml_young_fate(&turnover->young, block);
	} else if (turnover->at == AT_MARKING) {
		uint64_t header = pv_ocaml_header(ocaml, block);
		bool is_dead = ocaml->layout->is_multicore
				       ? ocaml->major->is_doomed(ocaml, block, header)
				       : (header & OCAML_COLOUR) == OCAML_WHITE;
		object->address = is_dead ? 0 : block;
	} else {
		size_t count = pv_vec_count_up_to(&turnover->slides, block);
		const struct pv_ocaml_slide *slide =
			count ? &turnover->slides.items[count - 1] : NULL;
		if (slide && block - slide->from < slide->size)
			object->address = slide->to + (block - slide->from);
	}
	return pv_ocaml_leave(ocaml, NULL);
}

static bool may_become(struct pv_runtime *runtime, uint64_t first, uint64_t later)
{
	const struct pv_ocaml *ocaml = (const struct pv_ocaml *)runtime;
	unsigned tag = ocaml->types.items[first].tag;
	return first == later ||
	       (tag >= OCAML_FORCING && tag <= OCAML_LAZY &&
		pv_ocaml_tag_can_become(ocaml, tag, ocaml->types.items[later].tag));
}

/* Nothing else writes to an unused minor heap. The major heap's free lists do write to theirs. */
static bool is_birth(struct pv_runtime *runtime, const struct pv_thread *thread,
		     const struct pv_store *store, uint64_t *type)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	pv_addr pc = thread->regs.r[PV_RIP];
	if (pv_ocaml_is_maker(ocaml, pc))
		return pv_ocaml_words(store->after);
	if (pv_ocaml_unit_at(ocaml, pc))
		return pv_ocaml_in((struct pv_ocaml_range){thread->regs.r[PV_R15],
							   thread->regs.r[PV_R15] + PV_PAGE_SIZE},
				   store->address);
	return pv_ocaml_young_owner(ocaml, store->address);
}

/* What is unmarshalled into a minor heap is made upward, within one block. */
static enum pv_birth_order birth_order(struct pv_runtime *runtime, const struct pv_thread *thread,
				       pv_addr address, pv_addr later)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	pv_addr pc = thread->regs.r[PV_RIP];
	const struct pv_ocaml_domain *owner =
		pv_ocaml_unit_at(ocaml, pc) ? NULL : pv_ocaml_young_owner(ocaml, address);
	return owner && later > pv_ocaml_word(ocaml, owner->state + ocaml->layout->state.young_ptr)
		       ? PV_BORN_TOGETHER
		       : PV_BORN_AFTER;
}

const struct pv_turnover_ops pv_ocaml_turnover = {
	.unborn = "The rest may be data that bigarrays share. `provenance retainers bigarray_data` "
		  "shows what holds it.",
	.probes = list_probes,
	.create = create,
	.destroy = destroy,
	.turn = take_turn,
	.open = open_window,
	.young = young,
	.newborns = list_newborns,
	.fate = fate,
	.may_become = may_become,
	.is_birth = is_birth,
	.birth_order = birth_order,
};
