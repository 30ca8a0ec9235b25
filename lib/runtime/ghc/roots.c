#include "runtime/ghc/roots.h"

#include "runtime/ghc/closure.h"
#include "runtime/ghc/fields.h"
#include "runtime/ghc/locate.h"
#include "runtime/ghc/mutators.h"
#include "runtime/ghc/place.h"
#include "runtime/ghc/segments.h"
#include "runtime/ghc/state.h"
#include "runtime/ghc/threads.h"

struct gathering {
	struct pv_ghc *ghc;
	pv_start_vec *starts;
	bool broken; /* some list or table could not be followed to its end */
};

static void add(struct gathering *gathering, struct pv_start start)
{
	if (gathering->ghc->is_half_moved)
		start.target = pv_ghc_forwarded(gathering->ghc, start.target);
	pv_ghc_allocated(gathering->ghc, pv_vec_push(gathering->starts, start));
}

/* With dynamic loading, or -fkeep-cafs, CAFs are on lists and live whoever refers to them. */
static void add_kept_cafs(struct gathering *gathering, pv_addr list)
{
	struct pv_ghc *ghc = gathering->ghc;
	pv_addr caf = pv_ghc_pointer(ghc, list);
	for (struct pv_ghc_trail trail = {0}; caf;
	     caf = pv_ghc_pointer(ghc, caf + GHC_AT(ghc, CAF_LINK))) {
		if (pv_ghc_loops(&trail, caf) || !pv_ghc_closure_is(ghc, caf, GHC_IND_STATIC)) {
			gathering->broken = true;
			return;
		}
		add(gathering, (struct pv_start){.target = caf, .rank = PV_RANK_PROGRAM});
	}
}

/*
 * Every unfinished thread is live: one that nothing refers to is revived by the collector, to be
 * sent an exception. That covers the run queues, the sleepers and the foreign calls too.
 */
static void add_threads(struct gathering *gathering)
{
	pv_addr_vec threads = {0}, stacks = {0};
	gathering->broken |= !pv_ghc_threads(gathering->ghc, &threads);
	pv_vec_each(tso, &threads) {
		stacks.count = 0;
		pv_ghc_thread_stacks(gathering->ghc, *tso, &stacks);
		pv_vec_each(stack, &stacks)
			add(gathering,
			    (struct pv_start){*stack, PV_RANK_PROGRAM, PV_GHC_ROOT_STACK, *tso});
	}
	pv_vec_each(tso, &threads)
		add(gathering, (struct pv_start){*tso, PV_RANK_PROGRAM, PV_GHC_ROOT_THREAD, 0});
	pv_vec_deinit(&threads);
	pv_vec_deinit(&stacks);
}

static void add_stable_pointers(struct gathering *gathering)
{
	struct pv_ghc *ghc = gathering->ghc;
	pv_addr table = pv_ghc_word(ghc, ghc->at.stable_pointers);
	uint64_t count = pv_ghc_field(ghc, ghc->at.stable_pointer_count, 4);
	for (uint64_t slot = 0; slot < count; slot++) {
		const uint64_t *entry = pv_memory_at(&ghc->memory, table + slot * GHC_WORD);
		if (!entry) {
			gathering->broken = true;
			return;
		}
		/* A free entry points to the next. */
		if (*entry && *entry - table >= count * GHC_WORD)
			add(gathering, (struct pv_start){*entry & ~GHC_TAG_MASK, PV_RANK_PROGRAM,
							 PV_GHC_ROOT_STABLE_POINTER, slot});
	}
}

/* When a key dies, its finalizer survives in order to run, and C finalizers keep the value too. */
static void add_weak_pointers(struct gathering *gathering, pv_addr list)
{
	struct pv_ghc *ghc = gathering->ghc;
	struct pv_ghc_trail trail = {0};
	for (pv_addr weak = pv_ghc_word(ghc, list); weak;
	     weak = pv_ghc_word(ghc, weak + GHC_AT(ghc, WEAK_LINK))) {
		weak = pv_ghc_forwarded(ghc, weak);
		bool finalized = pv_ghc_is_dead_weak(ghc, pv_ghc_closure_info(ghc, weak));
		if (pv_ghc_loops(&trail, weak) ||
		    !(finalized || pv_ghc_closure_is(ghc, weak, GHC_WEAK))) {
			gathering->broken = true;
			return;
		}
		add(gathering, (struct pv_start){.target = weak, .rank = PV_RANK_INTERNAL});
		if (finalized)
			continue;
		struct pv_start dying = {pv_ghc_pointer(ghc, weak + GHC_AT(ghc, WEAK_FINALIZER)),
					 PV_RANK_DYING, PV_GHC_ROOT_FINALIZER, weak};
		add(gathering, dying);
		dying.target = pv_ghc_pointer(ghc, weak + GHC_AT(ghc, WEAK_VALUE));
		if (pv_ghc_in_heap(ghc, pv_ghc_pointer(ghc, weak + GHC_AT(ghc, WEAK_C_FINALIZERS))))
			add(gathering, dying);
	}
}

static void add_old_weak_pointers(struct gathering *gathering)
{
	struct pv_ghc *ghc = gathering->ghc;
	pv_addr_vec lists = {0};
	for (uint32_t i = 0; i < pv_ghc_generation_count(ghc); i++) {
		pv_addr generation = pv_ghc_generation(ghc, i);
		add_weak_pointers(gathering, generation + ghc->layout->generation.weak_pointers);
		if (ghc->is_half_moved)
			add_weak_pointers(gathering,
					  generation + ghc->layout->generation.old_weak_pointers);
	}
	pv_ghc_nonmoving_lists(ghc, GHC_WEAK, &lists);
	pv_vec_each(list, &lists)
		add_weak_pointers(gathering, *list);
	pv_vec_deinit(&lists);
}

static void add_capability(struct gathering *gathering, uint32_t number)
{
	struct pv_ghc *ghc = gathering->ghc;
	const struct pv_ghc_layout *layout = ghc->layout;
	pv_addr capability = pv_ghc_capability(ghc, number);
	/* A thread that was killed stays on the queue until its turn comes. */
	add(gathering,
	    (struct pv_start){pv_ghc_word(ghc, capability + layout->capability.run_queue),
			      PV_RANK_INTERNAL, PV_GHC_ROOT_RUN_QUEUE, number});
	if (layout->capability.inbox)
		add(gathering,
		    (struct pv_start){pv_ghc_word(ghc, capability + layout->capability.inbox),
				      PV_RANK_INTERNAL, PV_GHC_ROOT_INBOX, number});
	add_weak_pointers(gathering, capability + layout->capability.weak_pointers);
}

static void add_if_object(struct gathering *gathering, struct pv_start start)
{
	start.target &= ~GHC_TAG_MASK;
	if (pv_ghc_is_object(gathering->ghc, start.target))
		add(gathering, start);
}

static void add_guess(struct gathering *gathering, uint64_t word, enum pv_ghc_root_sort sort,
		      uint64_t detail)
{
	add_if_object(gathering, (struct pv_start){word, PV_RANK_CONSERVATIVE, sort, detail});
}

static void add_newest(struct gathering *gathering, const struct pv_ghc_mutator *mutator,
		       uint64_t detail)
{
	struct pv_ghc *ghc = gathering->ghc;
	for (pv_addr at = mutator->fresh; at < mutator->unwritten; at += GHC_WORD) {
		const struct pv_ghc_info *info = pv_ghc_guess_info(ghc, pv_ghc_word(ghc, at));
		add_guess(gathering, at, PV_GHC_ROOT_ALLOCATION, detail);
		add_guess(gathering, pv_ghc_word(ghc, at), PV_GHC_ROOT_ALLOCATION, detail);
		/* Nothing clears the word in which a thunk will keep its value. */
		if (info && (pv_ghc_is_thunk(info->type) || info->type == GHC_THUNK_SELECTOR))
			at += info->payload - GHC_WORD;
	}
}

static void add_mutator(struct gathering *gathering, const struct pv_ghc_mutator *mutator)
{
	struct pv_ghc *ghc = gathering->ghc;
	uint64_t detail = (uint64_t)(mutator - ghc->mutators.items) * PV_REG_COUNT;
	pv_vec_each(closure, &mutator->statics)
		add_if_object(gathering, (struct pv_start){*closure, PV_RANK_PROGRAM,
							   PV_GHC_ROOT_CODE, detail});
	for (int reg = 0; reg < PV_REG_COUNT; reg++) {
		enum pv_rank rank =
			mutator->exact_regs >> reg & 1 ? PV_RANK_PROGRAM : PV_RANK_CONSERVATIVE;
		if (mutator->live_regs >> reg & 1)
			add_if_object(gathering,
				      (struct pv_start){mutator->regs.r[reg], rank,
							PV_GHC_ROOT_REGISTER, detail + reg});
	}
	pv_vec_each(slot, &mutator->spill_slots)
		add_guess(gathering, pv_ghc_word(ghc, *slot), PV_GHC_ROOT_SPILL, detail);
	add_newest(gathering, mutator, detail);
}

/* Paths of equal length go to the earlier start, so the order is that of usefulness. */
static const char *gather(struct gathering *gathering)
{
	struct pv_ghc *ghc = gathering->ghc;
	const char *caveat = NULL;
	add_kept_cafs(gathering, ghc->at.kept_cafs);
	add_kept_cafs(gathering, ghc->at.revertible_cafs);
	add_threads(gathering);
	add_stable_pointers(gathering);
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++)
		add_capability(gathering, i);
	add_old_weak_pointers(gathering);
	pv_ghc_find_mutators(ghc);
	pv_vec_each(mutator, &ghc->mutators) {
		if (mutator->found)
			add_mutator(gathering, mutator);
		else if (ghc->lost_a_thread)
			caveat = pv_ghc_string(ghc,
					       "No registers were found for %s, so objects that "
					       "only it holds may be missed. Try a moment later.",
					       pv_ghc_thread_name(ghc, mutator->tso));
	}
	if (ghc->is_half_moved)
		return "The program is in the middle of a garbage collection. Objects are shown "
		       "where "
		       "it has put them so far, and the few that it is working on may be missed or "
		       "counted twice.";
	if (gathering->broken)
		return "One of the runtime system's lists of roots is damaged or unreadable, so "
		       "some live objects may be missed.";
	return caveat;
}

struct pv_error *pv_ghc_starts(struct pv_runtime *runtime, pv_start_vec *starts,
			       const char **caveat)
{
	struct gathering gathering = {.ghc = pv_ghc_enter(runtime), .starts = starts};
	struct pv_error *error = pv_ghc_require_roots(gathering.ghc);
	*caveat = error ? NULL : gather(&gathering);
	return pv_ghc_leave(gathering.ghc, error);
}

const char *pv_ghc_root_kind(struct pv_runtime *runtime, const struct pv_start *start,
			     uint64_t *identity)
{
	*identity = start->detail;
	switch (start->sort) {
	case PV_GHC_ROOT_OBJECT:
		*identity = start->target;
		return pv_ghc_closure_is(pv_ghc_enter(runtime), start->target, GHC_IND_STATIC)
			       ? "global"
			       : "weak";
	case PV_GHC_ROOT_THREAD:
		*identity = start->target;
		return "stack";
	case PV_GHC_ROOT_STACK:
		return "stack";
	case PV_GHC_ROOT_STABLE_POINTER:
		return "stable-pointer";
	case PV_GHC_ROOT_FINALIZER:
		return "finalizer";
	default:
		*identity = start->detail << 8 | start->sort;
		return start->sort < PV_GHC_ROOT_REGISTER ? "runtime" : "register";
	}
}

static void name_object(struct pv_ghc *ghc, pv_addr object, const struct pv_edge *onward,
			struct pv_root *root)
{
	if (pv_ghc_closure_is(ghc, object, GHC_IND_STATIC)) {
		root->kind = "global";
		root->name = pv_ghc_caf_name(ghc, object, &root->place);
		return;
	}
	bool keyed = onward && onward->kind == PV_EDGE_KEYED;
	bool to_finalizer = onward && onward->slot != object + GHC_AT(ghc, WEAK_VALUE);
	root->kind = to_finalizer ? "finalizer" : "weak";
	pv_addr key = pv_ghc_pointer(ghc, object + GHC_AT(ghc, WEAK_KEY));
	if (keyed)
		root->name = pv_ghc_string(ghc, "%sfor the live key 0x%" PRIx64,
					   to_finalizer ? "" : "value ", key);
	else if (pv_ghc_closure_is(ghc, object, GHC_WEAK))
		root->name = pv_ghc_string(ghc, "%sfor the key 0x%" PRIx64,
					   to_finalizer ? "in C " : "pointer ", key);
	else
		root->name = "pointer, finalized";
}

static void name_running(struct pv_ghc *ghc, const struct pv_start *start, struct pv_root *root)
{
	root->kind = "register";
	if (start->detail / PV_REG_COUNT >= ghc->mutators.count)
		return;
	const struct pv_ghc_mutator *mutator = &ghc->mutators.items[start->detail / PV_REG_COUNT];
	const char *what = pv_reg_name(start->detail % PV_REG_COUNT);
	if (start->sort == PV_GHC_ROOT_SPILL)
		what = "spill slot";
	else if (start->sort == PV_GHC_ROOT_ALLOCATION)
		what = "Hp";
	else if (start->sort == PV_GHC_ROOT_CODE)
		what = "rip";
	root->name = pv_ghc_string(ghc, "%s of %s", what, pv_ghc_thread_name(ghc, mutator->tso));
	pv_ghc_place(ghc, mutator->regs.r[PV_RIP], &root->place);
}

void pv_ghc_name_root(struct pv_runtime *runtime, const struct pv_start *start,
		      const struct pv_edge *onward, struct pv_root *root)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	*root = (struct pv_root){.kind = "runtime"};
	switch (start->sort) {
	case PV_GHC_ROOT_OBJECT:
		name_object(ghc, start->target, onward, root);
		break;
	case PV_GHC_ROOT_STACK:
		root->kind = "stack";
		root->name = pv_ghc_thread_name(ghc, start->detail);
		if (onward)
			pv_ghc_stack_field(ghc, start->target, onward, &root->place);
		else
			pv_ghc_stack_place(ghc, start->target, &root->place);
		break;
	case PV_GHC_ROOT_THREAD:
		root->name = pv_ghc_thread_name(ghc, start->target);
		break;
	case PV_GHC_ROOT_STABLE_POINTER:
		root->kind = "stable-pointer";
		/* As the program's own StablePtr has it, which after 9.0 counts from 1. */
		root->name = pv_ghc_string(ghc, "slot %" PRIu64,
					   start->detail + (ghc->layout->series != PV_GHC_9_0));
		break;
	case PV_GHC_ROOT_RUN_QUEUE:
	case PV_GHC_ROOT_INBOX:
		root->name = pv_ghc_string(ghc, "%s of capability %" PRIu64,
					   start->sort == PV_GHC_ROOT_INBOX ? "inbox" : "run queue",
					   start->detail);
		break;
	case PV_GHC_ROOT_FINALIZER:
		root->kind = "finalizer";
		root->name =
			pv_ghc_string(ghc, "for the dead key 0x%" PRIx64 ", yet to run",
				      pv_ghc_pointer(ghc, start->detail + GHC_AT(ghc, WEAK_KEY)));
		break;
	default:
		name_running(ghc, start, root);
	}
}
