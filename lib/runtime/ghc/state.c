#include "runtime/ghc/state.h"

#include <string.h>

#include "runtime/ghc/bare.h"
#include "runtime/ghc/frames.h"
#include "runtime/ghc/threads.h"
#include "runtime/ghc/unwind.h"

#define CALL_OPCODE 0xe8
#define CALL_LENGTH 5
#define EXIT_HEAP_OVERFLOW 251
#define EXIT_STACK_OVERFLOW 2

/* Just after GarbageCollect's call of stat_endGC, which counts the collection. 0 if not found. */
static pv_addr collection_end(struct pv_ghc *ghc)
{
	struct pv_symbol callee;
	if (ghc->collection_end || !pv_symbols_find(ghc->runtime.symbols, "stat_endGC", &callee))
		return ghc->collection_end;
	for (uint64_t i = 0; i + CALL_LENGTH <= ghc->collector.size; i++) {
		pv_addr next = ghc->collector.address + i + CALL_LENGTH;
		uint8_t call[CALL_LENGTH];
		int32_t distance;
		if (pv_memory_read(&ghc->memory, next - CALL_LENGTH, call, CALL_LENGTH) <
		    CALL_LENGTH)
			break;
		memcpy(&distance, call + 1, sizeof(distance));
		if (call[0] == CALL_OPCODE && next + distance == callee.address)
			return ghc->collection_end = next;
	}
	return 0;
}

static uint64_t counted_collections(struct pv_ghc *ghc)
{
	return pv_ghc_field(ghc, ghc->at.stats + ghc->layout->stats.collections, 4);
}

/* These marks cover most of a collection, even if no stack can be unwound. */
static bool marked_as_collecting(struct pv_ghc *ghc)
{
	uint32_t started = 0;
	for (uint32_t i = 0; i < pv_ghc_generation_count(ghc); i++) {
		pv_addr generation = pv_ghc_generation(ghc, i);
		if (pv_ghc_word(ghc, generation + ghc->layout->generation.old_blocks))
			return true;
		started += pv_ghc_field(ghc, generation + ghc->layout->generation.collections, 4);
	}
	return (!ghc->is_bare && started != counted_collections(ghc)) ||
	       (ghc->layout->flavour.threaded && pv_ghc_word(ghc, ghc->at.collecting_threads));
}

static bool inside_collector(struct pv_ghc *ghc, const struct pv_thread *thread)
{
	pv_addr pc = thread->regs.r[PV_RIP];
	if (pc == ghc->collector.address || pc == collection_end(ghc))
		return false;
	struct pv_ghc_unwinder unwinder = {.regs = thread->regs};
	do {
		if (pv_ghc_unwinder_pc(&unwinder) - ghc->collector.address < ghc->collector.size)
			return true;
	} while (pv_ghc_unwind(ghc, &unwinder));
	return false;
}

bool pv_ghc_is_collecting(struct pv_ghc *ghc)
{
	if (marked_as_collecting(ghc))
		return true;
	const struct pv_thread *threads;
	size_t count = pv_ghc_os_threads(ghc, &threads);
	for (size_t i = 0; i < count; i++)
		if (inside_collector(ghc, &threads[i]))
			return true;
	return false;
}

static bool tables_are_sound(struct pv_ghc *ghc)
{
	const struct pv_ghc_layout *layout = ghc->layout;
	uint32_t generations = pv_ghc_generation_count(ghc);
	bool sound = generations > 0 && pv_ghc_capability_count(ghc) > 0;
	for (uint32_t i = 0; sound && i < generations; i++)
		sound = pv_ghc_field(ghc, pv_ghc_generation(ghc, i), 4) == i &&
			pv_ghc_word(ghc, pv_ghc_generation(ghc, i) + layout->generation.next) ==
				pv_ghc_generation(ghc, PV_MIN(i + 1, generations - 1));
	for (uint32_t i = 0; sound && i < pv_ghc_capability_count(ghc); i++)
		sound = pv_ghc_field(ghc, pv_ghc_capability(ghc, i) + layout->capability.number,
				     4) == i;
	return sound;
}

static struct pv_error *unsound(struct pv_ghc *ghc)
{
	if (ghc->runtime.assumed_layout)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"The tables of this %s program do not fit the layout of %s. Try another "
			"with --assume-layout, or build it with a supported version.",
			ghc->runtime.name, ghc->runtime.assumed_layout);
	return pv_error(
		PV_ERR_BAD_HEAP,
		"The runtime system's tables are damaged, or are not those of %s. Check that the "
		"executable is the one that was run, and that a core is complete.",
		ghc->runtime.name);
}

static struct pv_error *find_phase(struct pv_ghc *ghc, enum pv_phase *phase)
{
	if (ghc->is_bare && !ghc->bare.generations)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"This %s program has been stripped, and has no heap at the usual address "
			"just now. " PV_GHC_UNSTRIP,
			ghc->runtime.name);
	if (!ghc->is_bare && !pv_memory_at(&ghc->memory, ghc->at.generations))
		return pv_error(PV_ERR_NO_TARGET, "The program's memory cannot be read. Start the "
						  "program, or open a core or a recording.");
	/* This table is made just after the heap, and is the first thing of ours to be freed. */
	if (!ghc->is_bare && !pv_ghc_word(ghc, ghc->at.stable_pointers)) {
		bool ended = pv_ghc_field(ghc, ghc->at.shut_down, 1);
		*phase = ended ? PV_PHASE_FINISHED : PV_PHASE_STARTING;
		return NULL;
	}
	if (!ghc->is_bare && !tables_are_sound(ghc))
		return unsound(ghc);
	if (ghc->heap_end - ghc->heap_start > PV_LARGEST_HEAP)
		return pv_error_too_large(ghc->heap_end - ghc->heap_start);
	*phase = pv_ghc_is_collecting(ghc) ? PV_PHASE_COLLECTING : PV_PHASE_MUTATOR;
	return NULL;
}

struct pv_error *pv_ghc_phase(struct pv_runtime *runtime, enum pv_phase *phase)
{
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	return pv_ghc_leave(ghc, find_phase(ghc, phase));
}

/* Each field of a thread that is read must hold what it should, in every thread. */
static bool threads_are_sound(struct pv_ghc *ghc)
{
	const struct pv_ghc_layout *layout = ghc->layout;
	pv_addr_vec threads = {0};
	bool sound = pv_ghc_threads(ghc, &threads);
	pv_vec_each(tso, &threads) {
		const uint64_t pointers[] = {layout->tso.link, layout->tso.trec,
					     layout->tso.blocked_exceptions,
					     layout->tso.blocking_queues};
		pv_addr capability = pv_ghc_word(ghc, *tso + layout->tso.capability);
		pv_addr label = layout->tso.label ? pv_ghc_word(ghc, *tso + layout->tso.label) : 0;
		sound &=
			pv_ghc_closure_is(ghc, pv_ghc_word(ghc, *tso + layout->tso.stack),
					  GHC_STACK) &&
			pv_ghc_closure_info(
				ghc, pv_ghc_word(ghc, capability + layout->capability.run_queue)) &&
			(!label || pv_ghc_closure_is(ghc, label, GHC_ARR_WORDS));
		for (size_t i = 0; i < PV_COUNT(pointers); i++)
			sound &= pv_ghc_closure_info(
					 ghc, pv_ghc_pointer(ghc, *tso + pointers[i])) != NULL;
	}
	pv_vec_deinit(&threads);
	return sound;
}

static struct pv_error *refuse_collection(struct pv_ghc *ghc, const char *how)
{
	if (ghc->is_bare)
		return pv_error(PV_ERR_HEAP_UNAVAILABLE,
				"The program is in the middle of a garbage collection, %s. Try a "
				"moment later.",
				how);
	return pv_error(PV_ERR_HEAP_UNAVAILABLE,
			"The program is in the middle of a garbage collection, %s. Go to its end: "
			"`tbreak *0x%" PRIx64 "` and `continue` in GDB, or --at gc:%" PRIu64
			" on a recording.",
			how, collection_end(ghc), counted_collections(ghc) + 1);
}

struct pv_error *pv_ghc_require_roots(struct pv_ghc *ghc)
{
	enum pv_phase phase = PV_PHASE_STARTING;
	PV_TRY(find_phase(ghc, &phase));
	if (phase == PV_PHASE_STARTING)
		return pv_error(PV_ERR_HEAP_UNAVAILABLE,
				"There is no heap yet: the runtime system has not started. Let the "
				"program run further, to a breakpoint or a later moment.");
	if (phase == PV_PHASE_FINISHED)
		return pv_error(PV_ERR_HEAP_UNAVAILABLE,
				"The heap is gone: the runtime system has shut down. Stop earlier: "
				"`break hs_exit_` in GDB, or --at exit on a recording.");
	pv_addr oldest = pv_ghc_oldest_generation(ghc);
	ghc->is_half_moved = phase == PV_PHASE_COLLECTING;
	if (ghc->is_half_moved && pv_ghc_field(ghc, oldest + ghc->layout->generation.mark + 4, 4) &&
	    pv_ghc_word(ghc, oldest + ghc->layout->generation.old_blocks))
		return refuse_collection(
			ghc, "and the compacting collector may have overwritten any header");
	return ghc->runtime.assumed_layout && !threads_are_sound(ghc) ? unsound(ghc) : NULL;
}

struct pv_error *pv_ghc_require_heap(struct pv_ghc *ghc)
{
	PV_TRY(pv_ghc_require_roots(ghc));
	return ghc->is_half_moved ? refuse_collection(ghc, "with objects half moved") : NULL;
}

/* The C compiler may split a function after its first test, and inline that test in the callers. */
static pv_addr shutdown_entry(struct pv_ghc *ghc)
{
	static const char *const names[] = {"hs_exit_.part.0", "hs_exit_", "stat_startExit"};
	pv_addr entry = 0;
	for (size_t i = 0; i < PV_COUNT(names) && !entry; i++)
		entry = pv_ghc_symbol(ghc, names[i]);
	return entry;
}

static pv_addr milestone_address(struct pv_ghc *ghc, enum pv_milestone milestone)
{
	switch (milestone) {
	case PV_MILESTONE_COLLECTION_START:
		return ghc->collector.address;
	case PV_MILESTONE_COLLECTION_END:
		return collection_end(ghc);
	case PV_MILESTONE_REFILL:
		return pv_ghc_symbol(ghc, "stg_gc_noregs");
	default:
		return shutdown_entry(ghc);
	}
}

struct pv_error *pv_ghc_milestone(struct pv_runtime *runtime, enum pv_milestone milestone,
				  struct pv_probe_list *probes)
{
	PV_TRY(pv_ghc_require_symbols((struct pv_ghc *)runtime));
	struct pv_ghc *ghc = pv_ghc_enter(runtime);
	pv_addr address = milestone_address(ghc, milestone);
	pv_probe_list_add(probes, pv_probe_code(address), milestone);
	if (address)
		return pv_ghc_leave(ghc, NULL);
	return pv_ghc_leave(ghc,
			    pv_error(PV_ERR_UNSUPPORTED,
				     "The code of this build of %s is not as expected, so that "
				     "moment cannot be found. Use break:SYMBOL instead.",
				     runtime->name));
}

struct pv_error *pv_ghc_collections(struct pv_runtime *runtime, uint64_t *count)
{
	/* Asked at every collection of a replay, so it leaves the cache alone. */
	struct pv_ghc *ghc = (struct pv_ghc *)runtime;
	uint32_t counted;
	PV_TRY(pv_ghc_require_symbols(ghc));
	PV_TRY(pv_target_read(runtime->target, ghc->at.stats + ghc->layout->stats.collections,
			      &counted, sizeof(counted)));
	*count = counted;
	return NULL;
}

/*
 * The scheduler throws both overflows with throwToSelf. A primitive that is asked for more than the
 * whole limit at once raises the exception as the program would, by the code that raises them all.
 */
size_t pv_ghc_limits(struct pv_runtime *runtime, int exit_status,
		     struct pv_limit limits[PV_MAX_LIMITS])
{
	static const struct {
		const char *name, *thrower, *exception;
		enum pv_reg argument;
		int exit_status;
	} ways[] = {
		{"heap overflow", "throwToSelf", "heapOverflow", PV_RDX, EXIT_HEAP_OVERFLOW},
		{"stack overflow", "throwToSelf", "stackOverflow", PV_RDX, EXIT_STACK_OVERFLOW},
		{"heap overflow", "stg_raisezh", "heapOverflow", PV_RBX, EXIT_HEAP_OVERFLOW},
	};
	struct pv_ghc *ghc = (struct pv_ghc *)runtime;
	const char *home =
		ghc->layout->series == PV_GHC_9_10 ? "ghczminternal_GHCziInternal" : "base_GHC";
	size_t count = 0;
	for (size_t i = 0; i < PV_COUNT(ways); i++) {
		pv_addr code = pv_ghc_symbol(ghc, ways[i].thrower);
		pv_addr exception =
			pv_ghc_symbol(ghc, pv_ghc_string(ghc, "%sziIOziException_%s_closure", home,
							 ways[i].exception));
		bool often_hit = ways[i].argument == PV_RBX;
		if (!code || !exception || (often_hit && exit_status != ways[i].exit_status))
			continue;
		struct pv_condition thrown = {true, ways[i].argument, exception,
					      exception + GHC_TAG_MASK};
		limits[count++] = (struct pv_limit){
			.name = ways[i].name,
			.probe = {.kind = PV_PROBE_CODE, .address = code, .condition = thrown},
			.exit_status = ways[i].exit_status,
			.is_memory = ways[i].exit_status == EXIT_HEAP_OVERFLOW};
	}
	return count;
}
