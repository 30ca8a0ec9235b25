#include "runtime/gambit/roots.h"

#include <string.h>

#include "runtime/gambit/globals.h"
#include "runtime/gambit/interpreter.h"
#include "runtime/gambit/objects.h"
#include "runtime/gambit/running.h"
#include "runtime/gambit/spaces.h"

static void visit_slot(struct pv_gambit_roots *roots, pv_addr slot, enum pv_gambit_sort sort,
		       enum pv_rank rank)
{
	pv_addr target = pv_gambit_target(roots->gambit, pv_gambit_word(roots->gambit, slot));
	if (target)
		roots->visit(roots, (struct pv_start){target, rank, sort, slot});
}

/* A list that may have been damaged into a ring. Starts as {0}. */
struct tour {
	uint64_t steps;
	pv_addr landmark;
};

static bool goes_on(struct pv_gambit_roots *roots, struct tour *tour, pv_addr node)
{
	if (node && (node == tour->landmark || !pv_memory_at(&roots->gambit->memory, node))) {
		roots->is_lost = true;
		return false;
	}
	tour->steps++;
	if (!(tour->steps & (tour->steps - 1)))
		tour->landmark = node;
	return node;
}

/* The runtime's own variables have names that start with ##. */
static void each_global(struct pv_gambit_roots *roots)
{
	struct pv_gambit *gambit = roots->gambit;
	struct tour tour = {0};
	for (pv_addr variable = pv_gambit_state(gambit, GAMBIT_GLOBALS);
	     goes_on(roots, &tour, variable);
	     variable = pv_gambit_word(gambit, variable + GAMBIT_GLOBAL_NEXT)) {
		if (!pv_gambit_target(gambit, pv_gambit_word(gambit, variable)))
			continue;
		const char *name = pv_gambit_global_name(gambit, variable);
		visit_slot(roots, variable, PV_GAMBIT_GLOBAL,
			   name && !strncmp(name, "##", 2) ? PV_RANK_INTERNAL : PV_RANK_PROGRAM);
	}
}

void pv_gambit_each_fixed_root(struct pv_gambit_roots *roots)
{
	struct pv_gambit *gambit = roots->gambit;
	pv_addr ring = gambit->state + GAMBIT_COUNTED_BLOCKS;
	struct tour tour = {0};
	each_global(roots);
	for (pv_addr block = pv_gambit_word(gambit, ring + GAMBIT_BLOCK_NEXT);
	     block != ring && goes_on(roots, &tour, block);
	     block = pv_gambit_word(gambit, block + GAMBIT_BLOCK_NEXT))
		visit_slot(roots, block + GAMBIT_BLOCK_DATA, PV_GAMBIT_COUNTED_BLOCK,
			   PV_RANK_PROGRAM);
	for (unsigned i = 0; i < GAMBIT_PROCESSOR_FIELDS; i++)
		visit_slot(roots, pv_gambit_slot(gambit->state + GAMBIT_PROCESSOR, i),
			   PV_GAMBIT_PROCESSOR, PV_RANK_INTERNAL);
	for (unsigned i = 0; i < GAMBIT_VM_FIELDS; i++)
		visit_slot(roots, pv_gambit_slot(gambit->state + GAMBIT_VM, i), PV_GAMBIT_VM,
			   PV_RANK_INTERNAL);
}

/* A will is kept until it has run, and it keeps its testator for its action to see. */
static void each_will(struct pv_gambit_roots *roots, unsigned list)
{
	struct pv_gambit *gambit = roots->gambit;
	struct tour tour = {0};
	for (pv_addr will = pv_gambit_untag(pv_gambit_state(gambit, list));
	     goes_on(roots, &tour, will);
	     will = pv_gambit_untag(pv_gambit_field(gambit, will, 0))) {
		roots->visit(roots, (struct pv_start){will, PV_RANK_DYING, PV_GAMBIT_WILL, will});
		visit_slot(roots, pv_gambit_slot(will, GAMBIT_WILL_TESTATOR), PV_GAMBIT_TESTATOR,
			   PV_RANK_DYING);
	}
}

struct gathering {
	struct pv_gambit_roots roots;
	pv_start_vec *starts;
};

static void gather(struct pv_gambit_roots *roots, struct pv_start start)
{
	pv_gambit_allocated(roots->gambit, pv_vec_push(((struct gathering *)roots)->starts, start));
}

struct pv_error *pv_gambit_starts(struct pv_runtime *runtime, pv_start_vec *starts,
				  const char **caveat)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct gathering gathering = {{.gambit = gambit, .visit = gather}, starts};
	struct pv_gambit_roots *roots = &gathering.roots;
	struct pv_error *error = pv_gambit_require_heap(gambit);
	*caveat = NULL;
	if (error)
		return pv_gambit_leave(gambit, error);
	pv_gambit_each_fixed_root(roots);
	pv_vec_each(still, pv_gambit_stills(gambit))
		if (pv_gambit_word(gambit, *still + GAMBIT_STILL_REFERENCES))
			gather(roots, (struct pv_start){*still, PV_RANK_PROGRAM,
							PV_GAMBIT_COUNTED_STILL, *still});
	pv_gambit_each_running_root(roots);
	pv_gambit_each_thread(roots);
	each_will(roots, GAMBIT_WAITING_WILLS);
	each_will(roots, GAMBIT_DUE_WILLS);
	if (roots->is_lost)
		*caveat =
			"The running code's stack or a list of roots could not be read to its end, "
			"so what it holds may be taken for garbage. Try another moment, such as "
			"the end of a collection.";
	return pv_gambit_leave(gambit, NULL);
}

static const struct {
	const char *kind, *name;
	bool is_one; /* all of its starts are parts of one root */
} sorts[] = {
	[PV_GAMBIT_GLOBAL] = {"global", "a variable with no symbol", false},
	[PV_GAMBIT_STACK] = {"stack", NULL, true},
	[PV_GAMBIT_THREAD] = {"stack", NULL, false},
	[PV_GAMBIT_REGISTER] = {"register", "of the running code, which may not need it", true},
	[PV_GAMBIT_COUNTED_STILL] = {"c-root", "a still object's reference count", false},
	[PV_GAMBIT_COUNTED_BLOCK] = {"c-root", "a block from ___alloc_rc", false},
	[PV_GAMBIT_WILL] = {"finalizer", "a will that has not run", false},
	[PV_GAMBIT_TESTATOR] = {"finalizer", "a will's testator", false},
	[PV_GAMBIT_PROCESSOR] = {"runtime", "the processor", true},
	[PV_GAMBIT_VM] = {"runtime", "the virtual machine", true},
};

const char *pv_gambit_root_kind(struct pv_runtime *runtime, const struct pv_start *start,
				uint64_t *identity)
{
	*identity = sorts[start->sort].is_one ? start->sort : start->detail;
	return sorts[start->sort].kind;
}

bool pv_gambit_is_stack_value(struct pv_runtime *runtime, const struct pv_start *start)
{
	return start->sort == PV_GAMBIT_STACK;
}

static struct pv_place place_of_slot(struct pv_gambit *gambit, pv_addr slot)
{
	const struct pv_gambit_running *running = pv_gambit_running(gambit);
	struct pv_gambit_frame frame =
		running ? running->top : (struct pv_gambit_frame){.footing = PV_GAMBIT_LOST};
	for (uint64_t left = pv_gambit_most_frames(gambit);
	     left && frame.footing == PV_GAMBIT_ON_STACK; left--) {
		if (slot >= frame.address && slot < frame.base)
			return pv_gambit_frame_place(gambit, &frame);
		pv_gambit_next_frame(gambit, &frame);
	}
	return (struct pv_place){0};
}

void pv_gambit_name_root(struct pv_runtime *runtime, const struct pv_start *start,
			 const struct pv_edge *onward, struct pv_root *root)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	const char *name = NULL;
	*root = (struct pv_root){.kind = sorts[start->sort].kind};
	if (start->sort == PV_GAMBIT_GLOBAL)
		name = pv_gambit_global_name(gambit, start->detail);
	else if (start->sort == PV_GAMBIT_THREAD)
		name = pv_gambit_thread_name(gambit, start->detail);
	else if (start->sort == PV_GAMBIT_STACK)
		name = pv_gambit_thread_name(gambit, 0);
	if (start->sort == PV_GAMBIT_STACK && start->detail)
		root->place = place_of_slot(gambit, start->detail);
	root->name = name ? name : sorts[start->sort].name;
}
