#include "runtime/ghc/threads.h"

#include "runtime/ghc/frames.h"
#include "runtime/ghc/segments.h"

#define MAX_LABEL 200

/* The runtime system's hash table, which is not in the installed headers. Offsets in bytes. */
enum {
	TABLE_SPLIT = 0,
	TABLE_SMALL_MASK = 8,
	TABLE_LARGE_MASK = 12,
	TABLE_SEGMENTS = 24,
	TABLE_SEGMENT_LENGTH = 1024,
	TABLE_MAX_CHAIN = 4096,
	ENTRY_VALUE = 8,
	ENTRY_NEXT = 16
};

static bool has_finished(struct pv_ghc *ghc, pv_addr tso)
{
	uint32_t what_next = pv_ghc_field(ghc, tso + ghc->layout->tso.what_next, 2);
	return what_next == GHC_THREAD_KILLED || what_next == GHC_THREAD_COMPLETE;
}

/* The list ends with a static closure. */
static bool add_list(struct pv_ghc *ghc, pv_addr head, pv_addr_vec *threads)
{
	struct pv_ghc_trail trail = {0};
	pv_addr tso = pv_ghc_word(ghc, head);
	while (pv_ghc_in_heap(ghc, tso)) {
		tso = pv_ghc_forwarded(ghc, tso);
		if (pv_ghc_loops(&trail, tso) || !pv_ghc_closure_is(ghc, tso, GHC_TSO))
			return false;
		if (!has_finished(ghc, tso))
			pv_ghc_allocated(ghc, pv_vec_push(threads, tso));
		tso = pv_ghc_word(ghc, tso + ghc->layout->tso.global_link);
	}
	return tso != 0;
}

bool pv_ghc_threads(struct pv_ghc *ghc, pv_addr_vec *threads)
{
	bool whole = true;
	for (uint32_t i = 0; i < pv_ghc_generation_count(ghc); i++) {
		pv_addr generation = pv_ghc_generation(ghc, i);
		whole &= add_list(ghc, generation + ghc->layout->generation.threads, threads);
		whole &= add_list(ghc, generation + ghc->layout->generation.old_threads, threads);
	}
	pv_addr_vec lists = {0};
	pv_ghc_nonmoving_lists(ghc, GHC_TSO, &lists);
	pv_vec_each(list, &lists)
		whole &= add_list(ghc, *list, threads);
	pv_vec_deinit(&lists);
	return whole;
}

void pv_ghc_thread_stacks(struct pv_ghc *ghc, pv_addr tso, pv_addr_vec *stacks)
{
	pv_addr stack = pv_ghc_forwarded(ghc, pv_ghc_word(ghc, tso + ghc->layout->tso.stack));
	if (!pv_ghc_closure_is(ghc, stack, GHC_STACK))
		return;
	struct pv_ghc_trail trail = {0};
	while (stack && !pv_ghc_loops(&trail, stack) &&
	       pv_ghc_allocated(ghc, pv_vec_push(stacks, stack)))
		stack = pv_ghc_next_stack(ghc, stack);
}

pv_addr pv_ghc_stack_owner(struct pv_ghc *ghc, pv_addr stack)
{
	pv_addr_vec threads = {0}, stacks = {0};
	pv_addr owner = 0;
	pv_ghc_threads(ghc, &threads);
	for (size_t i = 0; i < threads.count && !owner; i++) {
		stacks.count = 0;
		pv_ghc_thread_stacks(ghc, threads.items[i], &stacks);
		pv_vec_each(candidate, &stacks)
			if (*candidate == stack)
				owner = threads.items[i];
	}
	pv_vec_deinit(&threads);
	pv_vec_deinit(&stacks);
	return owner;
}

static const char *state(struct pv_ghc *ghc, pv_addr tso)
{
	static const char *const states[] = {
		[GHC_BLOCKED_ON_MVAR] = "blocked on an MVar",
		[GHC_BLOCKED_ON_MVAR_READ] = "blocked on an MVar",
		[GHC_BLOCKED_ON_BLACK_HOLE] = "waiting for a thunk",
		[GHC_BLOCKED_ON_READ] = "waiting to read",
		[GHC_BLOCKED_ON_WRITE] = "waiting to write",
		[GHC_BLOCKED_ON_DELAY] = "sleeping",
		[GHC_BLOCKED_ON_STM] = "blocked in STM",
		[GHC_BLOCKED_ON_CCALL] = "in a foreign call",
		[GHC_BLOCKED_ON_CCALL_INTERRUPTIBLE] = "in a foreign call",
		[GHC_BLOCKED_ON_THROW_TO] = "blocked in throwTo",
	};
	const struct pv_ghc_layout *layout = ghc->layout;
	if (has_finished(ghc, tso))
		return "finished";
	uint32_t why = pv_ghc_field(ghc, tso + layout->tso.why_blocked, 2);
	if (why != GHC_NOT_BLOCKED)
		return why < PV_COUNT(states) && states[why] ? states[why] : "blocked";
	for (uint32_t i = 0; i < pv_ghc_capability_count(ghc); i++) {
		pv_addr registers = pv_ghc_capability(ghc, i) + layout->capability.registers;
		if (pv_ghc_word(ghc, registers + layout->registers.current_tso) == tso)
			return "running";
	}
	return "runnable";
}

/* The address of the text that labelThread was given, or 0. In 9.0 only -debug keeps these. */
static pv_addr find_label(struct pv_ghc *ghc, uint64_t id)
{
	struct pv_symbol labels;
	if (!pv_symbols_find(ghc->runtime.symbols, "threadLabels", &labels))
		return 0;
	pv_addr table = pv_ghc_word(ghc, labels.address);
	uint64_t bucket = id >> 8 & pv_ghc_field(ghc, table + TABLE_SMALL_MASK, 4);
	if (bucket < pv_ghc_field(ghc, table + TABLE_SPLIT, 4))
		bucket = id >> 8 & pv_ghc_field(ghc, table + TABLE_LARGE_MASK, 4);
	pv_addr segment =
		pv_ghc_word(ghc, table + TABLE_SEGMENTS + bucket / TABLE_SEGMENT_LENGTH * GHC_WORD);
	pv_addr entry = pv_ghc_word(ghc, segment + bucket % TABLE_SEGMENT_LENGTH * GHC_WORD);
	for (int i = 0; entry && i < TABLE_MAX_CHAIN; i++) {
		if (pv_ghc_word(ghc, entry) == id)
			return pv_ghc_word(ghc, entry + ENTRY_VALUE);
		entry = pv_ghc_word(ghc, entry + ENTRY_NEXT);
	}
	return 0;
}

const char *pv_ghc_thread_name(struct pv_ghc *ghc, pv_addr tso)
{
	if (!pv_ghc_closure_is(ghc, tso, GHC_TSO))
		return "a thread";
	tso = pv_ghc_forwarded(ghc, tso);
	uint64_t id = pv_ghc_word(ghc, tso + ghc->layout->tso.id);
	char label[MAX_LABEL + 1] = {0};
	if (ghc->layout->tso.label) {
		pv_addr array = pv_ghc_word(ghc, tso + ghc->layout->tso.label);
		uint64_t length = pv_ghc_word(ghc, array + GHC_AT(ghc, ARRAY_LENGTH));
		pv_memory_read(&ghc->memory, array + GHC_AT(ghc, BYTES_PAYLOAD), label,
			       PV_MIN(length, MAX_LABEL));
	} else {
		pv_memory_read(&ghc->memory, find_label(ghc, id), label, MAX_LABEL);
	}
	if (*label)
		return pv_ghc_string(ghc, "thread %" PRIu64 " \"%s\", %s", id, label,
				     state(ghc, tso));
	return pv_ghc_string(ghc, "thread %" PRIu64 ", %s", id, state(ghc, tso));
}
