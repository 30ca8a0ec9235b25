#include "runtime/ocaml/state.h"

#include "runtime/ocaml/spaces.h"
#include "runtime/ocaml/unwind.h"

#define EXIT_UNCAUGHT 2
#define LARGEST_MINOR_HEAP ((uint64_t)8 << 30)

pv_addr pv_ocaml_pc(struct pv_ocaml *ocaml)
{
	struct pv_thread thread = {0};
	struct pv_error *error = pv_target_thread(ocaml->runtime.target, &thread);
	if (error)
		pv_memory_fail(&ocaml->memory, error);
	return thread.regs.r[PV_RIP];
}

static bool is_any_at(struct pv_ocaml *ocaml, pv_addr pc)
{
	pv_ocaml_find_tops(ocaml);
	pv_vec_each(top, &ocaml->now.tops)
		if (top->thread.regs.r[PV_RIP] == pc)
			return true;
	return false;
}

/* Whether an OCaml 5 domain has yet to finish promoting. With `has_begun`, one has to have begun.
 */
static bool is_promoting(struct pv_ocaml *ocaml, bool has_begun)
{
	if (is_any_at(ocaml, ocaml->code.ends[PV_OCAML_MINOR]) ||
	    (ocaml->at.minor_barrier && !pv_ocaml_int(ocaml, ocaml->at.minor_barrier)))
		return false;
	pv_vec_each(top, &ocaml->now.tops)
		if (top->is_promoting && (!has_begun || top->thread.regs.r[PV_RIP] !=
								ocaml->code.starts[PV_OCAML_MINOR]))
			return true;
	return false;
}

/* OCaml 5 counts a minor collection before it starts. */
static bool has_counted_early(struct pv_ocaml *ocaml)
{
	pv_addr pc = pv_ocaml_pc(ocaml);
	for (size_t kind = 0; kind < PV_OCAML_COLLECTIONS; kind++)
		if (pc == ocaml->code.ends[kind])
			return false;
	if (pc == ocaml->code.starts[PV_OCAML_MINOR])
		return true;
	if (ocaml->at.minor_started && pv_ocaml_word(ocaml, ocaml->at.minor_started) !=
					       pv_ocaml_word(ocaml, ocaml->at.minor_count))
		return true;
	return is_promoting(ocaml, false);
}

uint64_t pv_ocaml_count(struct pv_ocaml *ocaml, uint64_t counts[PV_OCAML_COLLECTIONS])
{
	const struct pv_ocaml_addresses *at = &ocaml->at;
	pv_addr counters[PV_OCAML_COLLECTIONS] = {at->minor_count, at->major_count,
						  at->compaction_count};
	uint64_t sum = 0;
	if (!ocaml->layout->is_multicore) {
		pv_addr state = pv_ocaml_word(ocaml, at->state);
		counters[PV_OCAML_MINOR] = state + OCAML4_MINOR_COLLECTIONS;
		counters[PV_OCAML_MAJOR] = state + OCAML4_MAJOR_COLLECTIONS;
		counters[PV_OCAML_COMPACTION] = state + OCAML4_COMPACTIONS;
	}
	for (size_t kind = 0; kind < PV_OCAML_COLLECTIONS; kind++) {
		counts[kind] = pv_ocaml_word(ocaml, counters[kind]);
		if (kind == PV_OCAML_MINOR && counts[kind] && ocaml->layout->is_multicore)
			counts[kind] -= has_counted_early(ocaml);
		sum += counts[kind];
	}
	return sum;
}

struct pv_error *pv_ocaml_collections(struct pv_runtime *runtime, uint64_t *count)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	uint64_t counts[PV_OCAML_COLLECTIONS];
	*count = pv_ocaml_count(ocaml, counts);
	return pv_ocaml_leave(ocaml, NULL);
}

/* Marking and sweeping move nothing, so the heap stays whole throughout a major cycle. */
static enum pv_ocaml_collection moving_collection(struct pv_ocaml *ocaml)
{
	const struct pv_ocaml_landmarks *code = &ocaml->code;
	if (ocaml->layout->is_multicore
		    ? is_promoting(ocaml, true)
		    : pv_ocaml_word(ocaml,
				    ocaml->now.domains.items->state + OCAML4_IN_MINOR_COLLECTION) &&
			      !is_any_at(ocaml, code->starts[PV_OCAML_MINOR]))
		return PV_OCAML_MINOR;
	if (is_any_at(ocaml, code->starts[PV_OCAML_COMPACTION]) ||
	    is_any_at(ocaml, code->ends[PV_OCAML_COMPACTION]))
		return PV_OCAML_COLLECTIONS;
	pv_vec_each(top, &ocaml->now.tops)
		if (top->is_compacting)
			return PV_OCAML_COMPACTION;
	return PV_OCAML_COLLECTIONS;
}

static bool is_sound(struct pv_ocaml *ocaml, const struct pv_ocaml_domain *domain)
{
	pv_addr next = pv_ocaml_word(ocaml, domain->state + ocaml->layout->state.young_ptr);
	/* An allocation that does not fit takes the pointer a little too far, for a moment. */
	if (domain->young.end - domain->young.start > LARGEST_MINOR_HEAP ||
	    next > domain->young.end || next + PV_PAGE_SIZE < domain->young.start)
		return false;
	if (ocaml->layout->is_multicore)
		return pv_ocaml_int(ocaml, domain->state + OCAML5_ID) == domain->id;
	return pv_ocaml_word(ocaml, domain->state + OCAML4_HEAP_WORDS) <=
	       pv_ocaml_word(ocaml, domain->state + OCAML4_TOP_HEAP_WORDS) + PV_LARGEST_HEAP;
}

static struct pv_error *unsound(struct pv_ocaml *ocaml)
{
	if (ocaml->runtime.assumed_layout)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"The tables of this %s program do not fit the layout of %s. Build it with "
			"a supported version.",
			ocaml->runtime.name, ocaml->runtime.assumed_layout);
	return pv_error(
		PV_ERR_BAD_HEAP,
		"The runtime system's tables are damaged, or are not those of %s. Check that the "
		"executable is the one that was run, and that a core is complete.",
		ocaml->runtime.name);
}

static struct pv_error *find_phase(struct pv_ocaml *ocaml, enum pv_phase *phase)
{
	struct pv_ocaml_occupancy occupancy;
	*phase = PV_PHASE_STARTING;
	if (!pv_memory_at(&ocaml->memory, ocaml->at.c_roots[0]))
		return pv_error(PV_ERR_NO_TARGET, "The program's memory cannot be read. Start the "
						  "program, or open a core or a recording.");
	pv_ocaml_find_spaces(ocaml);
	if (!ocaml->now.domains.count || (!ocaml->layout->is_multicore && !ocaml->now.chunks.count))
		return NULL;
	pv_vec_each(domain, &ocaml->now.domains)
		if (!is_sound(ocaml, domain))
			return unsound(ocaml);
	ocaml->major->measure(ocaml, &occupancy);
	if (occupancy.heap > PV_LARGEST_HEAP / OCAML_WORD)
		return pv_error_too_large(OCAML_AT(occupancy.heap));
	*phase = moving_collection(ocaml) == PV_OCAML_COLLECTIONS ? PV_PHASE_MUTATOR
								  : PV_PHASE_COLLECTING;
	return NULL;
}

struct pv_error *pv_ocaml_phase(struct pv_runtime *runtime, enum pv_phase *phase)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	return pv_ocaml_leave(ocaml, find_phase(ocaml, phase));
}

struct pv_error *pv_ocaml_require_heap(struct pv_ocaml *ocaml)
{
	uint64_t counts[PV_OCAML_COLLECTIONS];
	enum pv_phase phase;
	PV_TRY(find_phase(ocaml, &phase));
	if (phase == PV_PHASE_STARTING)
		return pv_error(PV_ERR_HEAP_UNAVAILABLE,
				"There is no heap yet: the runtime system has not started. Let the "
				"program run further, to a breakpoint or a later moment.");
	if (phase != PV_PHASE_COLLECTING)
		return NULL;
	return pv_error(
		PV_ERR_HEAP_UNAVAILABLE,
		"The program is in the middle of a garbage collection, with objects half moved. "
		"Go to its end: `tbreak *0x%" PRIx64 "` and `continue` in GDB, or --at gc:%" PRIu64
		" on a recording. For a core, take another.",
		ocaml->code.ends[moving_collection(ocaml)], pv_ocaml_count(ocaml, counts) + 1);
}

struct pv_error *pv_ocaml_require_landmarks(struct pv_ocaml *ocaml)
{
	const struct pv_ocaml_landmarks *code = &ocaml->code;
	bool found = code->outset && code->return_count > code->bigarray_returns &&
		     code->return_count < PV_OCAML_MOST_RETURNS && code->unmarshaller.start &&
		     code->compactor.start;
	for (size_t kind = 0; kind < PV_OCAML_COLLECTIONS; kind++)
		found = found && code->ends[kind] && (kind == PV_OCAML_MAJOR || code->starts[kind]);
	if (found)
		return NULL;
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"The code of this build of %s is not as expected, so its collections cannot be "
		"followed. Ask about the heap at break:SYMBOL, or link the stock static runtime.",
		ocaml->runtime.name);
}

static void add_probe(struct pv_probe_list *probes, pv_addr address, enum pv_milestone milestone)
{
	if (address)
		pv_probe_list_add(probes, pv_probe_code(address), milestone);
}

struct pv_error *pv_ocaml_milestone(struct pv_runtime *runtime, enum pv_milestone milestone,
				    struct pv_probe_list *probes)
{
	struct pv_ocaml *ocaml = (struct pv_ocaml *)runtime;
	if (milestone == PV_MILESTONE_SHUTDOWN) {
		add_probe(probes, pv_ocaml_symbol(ocaml, "caml_do_exit"), milestone);
		add_probe(probes, pv_ocaml_symbol(ocaml, "caml_fatal_uncaught_exception"),
			  milestone);
		return NULL;
	}
	PV_TRY(pv_ocaml_require_landmarks(ocaml));
	/* The allocator calls nothing until the minor heap is full, but input and output do. */
	if (milestone == PV_MILESTONE_REFILL) {
		add_probe(probes, pv_ocaml_symbol(ocaml, "caml_enter_blocking_section_no_pending"),
			  milestone);
		return NULL;
	}
	for (size_t kind = 0; kind < PV_OCAML_COLLECTIONS; kind++)
		add_probe(probes,
			  milestone == PV_MILESTONE_COLLECTION_END ? ocaml->code.ends[kind]
								   : ocaml->code.starts[kind],
			  milestone);
	return NULL;
}

size_t pv_ocaml_limits(struct pv_runtime *runtime, int exit_status,
		       struct pv_limit limits[PV_MAX_LIMITS])
{
	pv_addr raiser = pv_ocaml_symbol((struct pv_ocaml *)runtime, "caml_raise_out_of_memory");
	limits[0] = (struct pv_limit){"heap overflow", pv_probe_code(raiser), EXIT_UNCAUGHT, false};
	return raiser != 0;
}
