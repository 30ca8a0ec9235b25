/*
 * A window ends at each minor collection, and in OCaml 4 also wherever old blocks may be freed or
 * moved. Each minor heap is a lane. So are the blocks that go straight into the major heap, which
 * are noted one by one as the allocator returns them.
 */
#include "runtime/ocaml/bigarray.h"
#include "runtime/ocaml/history.h"
#include "runtime/ocaml/state.h"
#include "runtime/ocaml/types.h"
#include "runtime/ocaml/units.h"
#include "symbols/sorted.h"

#define OLD_LANE 0
/* A minor heap is cut into extents of about this size, so that few need be looked into. */
#define EXTENT_BYTES 1024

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
	pv_addr young_end;	  /* of this window, if it began in a minor heap that was in use */
	pv_extent_vec old, extents;
	PV_VEC(uint64_t) words; /* of a minor heap */
	pv_ocaml_slide_vec slides;
	struct pv_map requests; /* by thread: the bytes of its latest bigarray, plus one */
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
	(*turnover)->ocaml = (struct pv_ocaml *)runtime;
	return NULL;
}

static void destroy(struct pv_turnover *turnover)
{
	pv_vec_deinit(&turnover->old);
	pv_vec_deinit(&turnover->extents);
	pv_vec_deinit(&turnover->words);
	pv_vec_deinit(&turnover->slides);
	pv_map_deinit(&turnover->requests, NULL);
	free(turnover);
}

/* OCaml 5's allocator gives the header's address, and OCaml 4's the value. */
static void note_old_block(struct pv_turnover *turnover, pv_addr result)
{
	struct pv_ocaml *ocaml = turnover->ocaml;
	pv_addr start = ocaml->layout->is_multicore ? result : result - OCAML_WORD;
	struct pv_extent extent = {start, start + pv_ocaml_bytes(pv_ocaml_word(ocaml, start)),
				   OLD_LANE, 0};
	if (result)
		pv_ocaml_allocated(ocaml, pv_vec_push(&turnover->old, extent));
}

/* Every domain comes to each stop, and only the first to come counts. */
static bool is_first(uint64_t *last, uint64_t gc)
{
	bool first = gc != *last;
	*last = gc;
	return first;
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
	turnover->at = PV_MIN(probe, AT_RETURNS);
	if (probe == AT_RETURNS + ocaml->code.return_count)
		pv_ocaml_allocated(ocaml, pv_map_put(&turnover->requests, (uint64_t)thread->id,
						     (void *)(thread->regs.r[PV_RDX] + 1)));
	else if (probe >= AT_RETURNS)
		note_old_block(turnover, thread->regs.r[PV_RAX]);
	if (probe >= AT_RETURNS)
		return pv_ocaml_leave(ocaml, NULL);
	turn->gc = pv_ocaml_count(ocaml, counts);
	turn->youngest = turn->oldest = probe >= AT_MARKING;
	if (probe == AT_MINOR_START) {
		turn->heap_is_whole = is_first(&turnover->closed, turn->gc + 1);
		turn->turns *= turn->heap_is_whole;
	} else if (probe == AT_MINOR_END) {
		turn->turns *= is_first(&turnover->settled, turn->gc);
	} else if (probe == AT_MARKING) {
		at_marking(turnover, turn);
	} else if (probe == AT_COMPACTION) {
		turn->gc++;
		turnover->slides.count = 0;
		ocaml->major->plan(ocaml, thread->regs.r[PV_RDI], &turnover->slides);
		pv_vec_sort(&turnover->slides, by_origin);
	}
	return pv_ocaml_leave(ocaml, NULL);
}

static struct pv_error *open_window(struct pv_turnover *turnover)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	pv_addr state = pv_ocaml_word(ocaml, ocaml->at.state);
	pv_addr next = pv_ocaml_word(ocaml, state + ocaml->layout->state.young_ptr);
	bool is_in_use = turnover->at >= AT_MARKING &&
			 next != pv_ocaml_word(ocaml, state + ocaml->layout->state.young_end);
	turnover->young_end = is_in_use ? next : 0;
	turnover->old.count = 0;
	return pv_ocaml_leave(ocaml, NULL);
}

/* The bytes of a bigarray's data, unless that is shared. */
static uint64_t external_bytes(struct pv_turnover *turnover, pv_addr block, uint64_t header)
{
	struct pv_ocaml *ocaml = turnover->ocaml;
	struct pv_ocaml_bigarray array;
	int64_t maker = pv_ocaml_bigarray_maker(ocaml, block, header);
	if (maker)
		return PV_MAX((uintptr_t)pv_map_get(&turnover->requests, (uint64_t)maker), 1) - 1;
	return pv_ocaml_bigarray(ocaml, block, header, &array) && array.is_owner && !array.proxy
		       ? array.bytes
		       : 0;
}

static struct pv_error *bad_headers(pv_addr at)
{
	return pv_error(PV_ERR_BAD_HEAP,
			"The new blocks from 0x%" PRIx64
			" on do not add up, so they cannot be followed. "
			"Try another moment, such as the end of a collection.",
			at);
}

static void reverse(struct pv_extent *first, struct pv_extent *end)
{
	while (first < --end) {
		struct pv_extent extent = *first;
		*first++ = *end;
		*end = extent;
	}
}

/* Headers can be followed only upward, and blocks are made downward. */
static struct pv_error *cut_up(struct pv_turnover *turnover, struct pv_extent used)
{
	struct pv_ocaml *ocaml = turnover->ocaml;
	pv_extent_vec *extents = &turnover->extents;
	size_t count = (used.end - used.start) / OCAML_WORD, first = extents->count, at = 0;
	if (!pv_vec_reserve(&turnover->words, count + 1) ||
	    !pv_vec_reserve(extents, first + OCAML_AT(count) / EXTENT_BYTES + 1))
		return pv_error_no_memory();
	const uint64_t *words = turnover->words.items;
	PV_TRY(pv_target_read(ocaml->runtime.target, used.start, turnover->words.items,
			      OCAML_AT(count)));
	while (at < count) {
		struct pv_extent extent = {used.start + OCAML_AT(at), 0, used.lane, 0};
		for (size_t end = PV_MIN(at + EXTENT_BYTES / OCAML_WORD, count); at < end;
		     at += 1 + pv_ocaml_words(words[at]))
			if (pv_ocaml_tag(words[at]) == OCAML_CUSTOM && at + 1 < count &&
			    words[at + 1] == ocaml->at.bigarray_ops)
				extent.external += external_bytes(
					turnover, used.start + OCAML_AT(at + 1), words[at]);
		extent.end = used.start + OCAML_AT(at);
		extents->items[extents->count++] = extent;
	}
	reverse(extents->items + first, extents->items + extents->count);
	return at == count ? NULL : bad_headers(used.start);
}

static struct pv_error *list_young(struct pv_turnover *turnover)
{
	struct pv_ocaml *ocaml = turnover->ocaml;
	pv_addr pc = pv_ocaml_pc(ocaml);
	turnover->extents.count = 0;
	pv_ocaml_find_domains(ocaml);
	pv_vec_each(domain, &ocaml->now.domains) {
		/* In a collection, no thread has the allocation pointer in a register. */
		struct pv_extent used = {
			pc == ocaml->code.starts[PV_OCAML_MINOR]
				? pv_ocaml_word(ocaml,
						domain->state + ocaml->layout->state.young_ptr)
				: pv_ocaml_youngest(ocaml, domain),
			turnover->young_end ? turnover->young_end : domain->young.end,
			domain->id + 1, 0};
		if (used.start < used.end)
			PV_TRY(cut_up(turnover, used));
	}
	pv_vec_each(extent, &turnover->old) {
		extent->external = external_bytes(turnover, extent->start + OCAML_WORD,
						  pv_ocaml_word(ocaml, extent->start));
		if (!pv_vec_push(&turnover->extents, *extent))
			return pv_error_no_memory();
	}
	return NULL;
}

static struct pv_error *young(struct pv_turnover *turnover, const pv_extent_vec **extents)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	*extents = &turnover->extents;
	return pv_ocaml_leave(ocaml, list_young(turnover));
}

static struct pv_error *list_newborns(struct pv_turnover *turnover, const struct pv_extent *extent,
				      pv_newborn_vec *newborns)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	size_t first = newborns->count;
	for (pv_addr at = extent->start; at < extent->end;) {
		uint64_t header = pv_ocaml_word(ocaml, at);
		pv_addr block = at + OCAML_WORD;
		struct pv_newborn newborn = {
			.address = block,
			.size = pv_ocaml_bytes(header) +
				(extent->external ? external_bytes(turnover, block, header) : 0),
			.type = pv_ocaml_type_of(ocaml, block, header),
			.generation = extent->lane == OLD_LANE};
		if (!header || !pv_ocaml_allocated(ocaml, pv_vec_push(newborns, newborn)))
			return pv_ocaml_leave(ocaml, bad_headers(at));
		at += pv_ocaml_bytes(header);
	}
	for (size_t last = newborns->count; extent->lane != OLD_LANE && first + 1 < last;) {
		struct pv_newborn newborn = newborns->items[first];
		newborns->items[first++] = newborns->items[--last];
		newborns->items[last] = newborn;
	}
	return pv_ocaml_leave(ocaml, NULL);
}

static struct pv_error *fate(struct pv_turnover *turnover, struct pv_whereabouts *object)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(&turnover->ocaml->runtime);
	pv_addr block = object->address;
	object->generation = 1;
	if (turnover->at == AT_MINOR_END) {
		object->address = pv_ocaml_promoted(ocaml, block);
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
