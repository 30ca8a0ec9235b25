#include "runtime/ghc/turnover.h"

#include <string.h>

#include "runtime/ghc/closure.h"
#include "runtime/ghc/compaction.h"
#include "runtime/ghc/mangling.h"
#include "runtime/ghc/place.h"
#include "runtime/ghc/segments.h"
#include "runtime/ghc/state.h"

enum {
	FIRST,
	CLOSE,
	SETTLE,
	OPEN,
	SWEEP,
	PROBES
};

/*
 * A collection allocates, for finalizers, and returns memory to the system before it ends. The two
 * calls for the table of stable names come once each, before and after it frees anything.
 * The nonmoving collector frees the oldest generation's dead by itself, and starts with the large.
 */
static struct pv_error *find_probes(struct pv_runtime *runtime,
				    struct pv_turn_probe probes[PV_MOST_TURN_PROBES], size_t *count)
{
	static const struct {
		const char *name;
		unsigned turns;
	} places[PROBES] = {[FIRST] = {"initStablePtrTable", PV_TURN_OPEN},
			    [CLOSE] = {"GarbageCollect", PV_TURN_CLOSE},
			    [SETTLE] = {"gcStableNameTable", PV_TURN_SETTLE},
			    [OPEN] = {"updateStableNameTable", PV_TURN_OPEN},
			    [SWEEP] = {"nonmovingSweepLargeObjects", PV_TURN_SETTLE}};
	for (*count = 0; *count < PROBES; ++*count) {
		struct pv_symbol symbol;
		if (!pv_symbols_find(runtime->symbols, places[*count].name, &symbol))
			return pv_error(
				PV_ERR_UNSUPPORTED,
				"This build of %s has no symbol %s, so its collections cannot be "
				"followed. Use a build that is not stripped.",
				runtime->name, places[*count].name);
		probes[*count] = (struct pv_turn_probe){
			{.kind = PV_PROBE_CODE, .address = symbol.address}, places[*count].turns};
	}
	return NULL;
}

static struct pv_error *create(struct pv_runtime *runtime, struct pv_turnover **turnover)
{
	*turnover = malloc(sizeof(**turnover));
	if (!*turnover)
		return pv_error_no_memory();
	**turnover = (struct pv_turnover){.ghc = (struct pv_ghc *)runtime};
	return NULL;
}

static void destroy(struct pv_turnover *turnover)
{
	pv_vec_deinit(&turnover->first_blocks);
	pv_vec_deinit(&turnover->pinned_free);
	pv_vec_deinit(&turnover->young);
	pv_map_deinit(&turnover->slides, NULL);
	pv_map_deinit(&turnover->swept, NULL);
	free(turnover);
}

/* Only the segments that were full when marking began are swept. Their list ends nonmovingHeap. */
static struct pv_error *begin_sweep(struct pv_turnover *turnover, struct pv_turn *turn)
{
	struct pv_ghc *ghc = turnover->ghc;
	struct pv_symbol heap;
	pv_addr epoch = pv_ghc_symbol(ghc, "nonmovingMarkEpoch");
	if (!epoch || !pv_symbols_find(ghc->runtime.symbols, "nonmovingHeap", &heap))
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This build of %s does not show what its nonmoving collector frees. "
			"Record again without +RTS --nonmoving-gc.",
			ghc->runtime.name);
	PV_TRY(ghc->runtime.ops->collections(&ghc->runtime, &turn->gc));
	pv_ghc_enter(&ghc->runtime);
	turn->gc += pv_ghc_is_collecting(ghc);
	turn->youngest = turn->oldest = pv_ghc_generation_count(ghc) - 1;
	turnover->sweep_epoch = pv_ghc_field(ghc, epoch, 1);
	pv_map_deinit(&turnover->swept, NULL);
	for (pv_addr segment = pv_ghc_word(ghc, heap.address + heap.size - GHC_WORD);
	     pv_ghc_in_heap(ghc, segment) && !pv_map_get(&turnover->swept, segment) &&
	     pv_ghc_allocated(ghc, pv_map_put(&turnover->swept, segment, ghc));)
		segment = pv_ghc_word(ghc, segment);
	return pv_ghc_leave(ghc, NULL);
}

static struct pv_error *take_turn(struct pv_turnover *turnover, size_t probe,
				  const struct pv_thread *thread, struct pv_turn *turn)
{
	struct pv_ghc *ghc = turnover->ghc;
	if (probe == FIRST && turnover->has_begun)
		turn->turns = 0;
	turnover->has_begun = true;
	turn->heap_is_whole = probe == CLOSE;
	if (probe == CLOSE)
		turnover->oldest_collected = (uint32_t)thread->regs.r[PV_RDI];
	if (probe == SWEEP)
		return begin_sweep(turnover, turn);
	if (probe != SETTLE)
		return NULL;
	turnover->sweep_epoch = 0;
	pv_map_deinit(&turnover->slides, NULL);
	turnover->knows_slides = false;
	PV_TRY(ghc->runtime.ops->collections(&ghc->runtime, &turn->gc));
	turn->gc++;
	turn->oldest = turnover->oldest_collected;
	turn->is_full = turn->oldest + 1 == pv_ghc_generation_count(pv_ghc_enter(&ghc->runtime)) &&
			!pv_ghc_is_nonmoving(ghc);
	return pv_ghc_leave(ghc, NULL);
}

struct sliding {
	struct pv_ghc_slider slider;
	struct pv_turnover *turnover;
};

static bool note_slide(struct pv_ghc_slider *slider, pv_addr from, pv_addr to, uint64_t size)
{
	struct pv_turnover *turnover = ((struct sliding *)slider)->turnover;
	return pv_ghc_allocated(turnover->ghc, pv_map_put(&turnover->slides, from, (void *)to));
}

static struct pv_error *find_slides(struct pv_turnover *turnover)
{
	struct pv_ghc *ghc = turnover->ghc;
	struct sliding sliding = {{note_slide}, turnover};
	pv_addr oldest = pv_ghc_oldest_generation(ghc);
	turnover->knows_slides = true;
	if (!pv_ghc_field(ghc, oldest + ghc->layout->generation.mark + 4, 4))
		return pv_error(PV_ERR_UNSUPPORTED,
				"The program uses GHC's sweeping collector, whose collections "
				"cannot be followed. Record again without +RTS -w.");
	if (pv_ghc_slide(ghc, &sliding.slider))
		return NULL;
	return pv_error(PV_ERR_CANNOT_TELL,
			"Cannot tell where the compacting collector put its objects. Record again "
			"without +RTS -c, and with -c100 if there is a -M.");
}

static bool is_swept(struct pv_turnover *turnover, pv_addr address, unsigned flags)
{
	struct pv_ghc_cell cell;
	if (!pv_ghc_is_segment(flags))
		return (flags & (GHC_BF_NONMOVING_SWEEPING | GHC_BF_MARKED)) ==
		       GHC_BF_NONMOVING_SWEEPING;
	return pv_ghc_cell(turnover->ghc, address, &cell) &&
	       pv_map_get(&turnover->swept, cell.segment) && cell.mark != turnover->sweep_epoch;
}

/* Blocks that are not being collected count as evacuated, and so does a large object that lives. */
static struct pv_error *find_fate(struct pv_turnover *turnover, struct pv_whereabouts *object)
{
	struct pv_ghc *ghc = pv_ghc_enter(&turnover->ghc->runtime);
	pv_addr address = object->address;
	unsigned flags = pv_ghc_field(ghc, pv_ghc_descriptor(address) + GHC_BD_FLAGS, 2);
	struct pv_error *error = NULL;
	if (turnover->sweep_epoch) {
		object->address = is_swept(turnover, address, flags) ? 0 : address;
	} else if (flags & (GHC_BF_EVACUATED | GHC_BF_NONMOVING)) {
		object->address = address;
	} else if (flags & GHC_BF_LARGE) {
		object->address = 0;
	} else if (flags & GHC_BF_MARKED) {
		error = turnover->knows_slides ? NULL : find_slides(turnover);
		object->address = (pv_addr)pv_map_get(&turnover->slides, address);
	} else {
		pv_addr copy = pv_ghc_forwarded(ghc, address);
		object->address = copy == address ? 0 : copy;
	}
	if (object->address)
		object->generation =
			pv_ghc_field(ghc, pv_ghc_descriptor(object->address) + GHC_BD_GEN_NO, 2);
	return pv_ghc_leave(ghc, error);
}

static bool may_become(struct pv_runtime *runtime, uint64_t first, uint64_t later)
{
	const struct pv_ghc *ghc = (const struct pv_ghc *)runtime;
	return first == later ||
	       (first < ghc->types.count && later < ghc->types.count &&
		runtime->ops->history->can_become(runtime, ghc->types.items[first]->address,
						  ghc->types.items[later]->address));
}

static bool is_lazy_type(struct pv_runtime *runtime, const char *text)
{
	struct pv_symbol symbol;
	if (pv_symbols_find(runtime->symbols, text, &symbol))
		return runtime->ops->history->lazy_code(runtime, symbol.address);
	return pv_ghc_has_prefix(text, "thunk:") || pv_ghc_has_prefix(text, "THUNK") ||
	       !strcmp(text, "AP") || !strcmp(text, "AP_STACK");
}

/*
 * The CPU also reports the masked-off part of a vector store to the object before, which only the C
 * library makes. Only a CAF makes a black hole, and does so from C.
 */
static bool is_birth(struct pv_runtime *runtime, const struct pv_thread *thread,
		     const struct pv_store *store, uint64_t *type)
{
	struct pv_ghc *ghc = (struct pv_ghc *)runtime;
	pv_addr pc = thread->regs.r[PV_RIP];
	const struct pv_ghc_info *info = *type < ghc->types.count ? ghc->types.items[*type] : NULL;
	if (!info || info->address != store->after)
		info = pv_ghc_guess_info(pv_ghc_enter(runtime), store->after);
	if (!info || (store->before == store->after && pv_ghc_in_c_library(ghc, pc)) ||
	    (info->type == GHC_BLACKHOLE && pv_ghc_is_stg_code(ghc, pc)))
		return false;
	*type = info->key;
	return true;
}

/* Compiled code fills in one allocation from its start. The primitives do so in any order. */
static bool may_be_made(struct pv_runtime *runtime, const struct pv_thread *thread, pv_addr address,
			pv_addr later)
{
	struct pv_ghc *ghc = (struct pv_ghc *)runtime;
	pv_addr pc = thread->regs.r[PV_RIP], hp = thread->regs.r[PV_R12];
	struct pv_place place;
	if (later / GHC_BLOCK_SIZE != address / GHC_BLOCK_SIZE)
		return false;
	pv_ghc_place(ghc, pc, &place);
	if (!place.in_runtime)
		return false;
	if (pv_ghc_is_stg_code(ghc, pc) && hp / GHC_BLOCK_SIZE == address / GHC_BLOCK_SIZE)
		return later <= hp;
	return later < pv_ghc_word(pv_ghc_enter(runtime), pv_ghc_descriptor(address) + GHC_BD_FREE);
}

static enum pv_birth_order birth_order(struct pv_runtime *runtime, const struct pv_thread *thread,
				       pv_addr address, pv_addr later)
{
	return may_be_made(runtime, thread, address, later) ? PV_BORN_EITHER_WAY : PV_BORN_AFTER;
}

const struct pv_turnover_ops pv_ghc_turnover = {
	.probes = find_probes,
	.unborn = "The rest were not allocated in the ordinary way, as in a compact region. "
		  "`provenance trace` may still tell for one of them.",
	.create = create,
	.destroy = destroy,
	.turn = take_turn,
	.open = pv_ghc_open_window,
	.young = pv_ghc_young,
	.newborns = pv_ghc_newborns,
	.fate = find_fate,
	.may_become = may_become,
	.is_lazy_type = is_lazy_type,
	.is_birth = is_birth,
	.birth_order = birth_order,
};
