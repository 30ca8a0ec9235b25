#include "runtime/ocaml/roots.h"

#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/globals.h"
#include "runtime/ocaml/spaces.h"
#include "runtime/ocaml/state.h"
#include "runtime/ocaml/units.h"

/* A cell of a skip list has its key, which here is the root's address, and then these. */
#define CELL_NEXT OCAML_AT(2)
/* A table of finalisers, and one of its entries: the function, the value, and an offset. */
#define TABLE_COUNT OCAML_AT(2)
#define FINALISER_SIZE OCAML_AT(3)
#define QUEUE_COUNT OCAML_AT(1)
#define QUEUE_ITEMS OCAML_AT(2)
/* A domain's finalisers. */
#define FINALISERS_LAST OCAML_AT(5)
#define FINALISERS_QUEUE OCAML_AT(10)
#define FINALISERS_NEXT OCAML_AT(13)
/* A table of Gc.Memprof's. */
#define TRACKED_COUNT OCAML_AT(3)
#define TRACKED_SETTINGS OCAML_AT(7)
#define TRACKED_ENTRY_SIZE OCAML_AT(6)

static enum pv_rank rank_of(enum pv_ocaml_sort sort)
{
	if (sort == PV_OCAML_FINALISED)
		return PV_RANK_DYING;
	return sort >= PV_OCAML_FINALISER ? PV_RANK_INTERNAL : PV_RANK_PROGRAM;
}

void pv_ocaml_root_at(struct pv_ocaml_roots *roots, pv_addr slot, enum pv_ocaml_sort sort)
{
	roots->visit(roots, slot, pv_ocaml_word(roots->slots.ocaml, slot),
		     (struct pv_start){
			     .rank = rank_of(sort), .sort = sort | roots->owner, .detail = slot});
}

/* How many of `count` things that lie from `first` on can be there. */
static uint64_t readable(struct pv_ocaml *ocaml, pv_addr first, uint64_t count, uint64_t size)
{
	return count && count <= PV_OCAML_LONGEST_LIST &&
			       pv_memory_at(&ocaml->memory, first + count * size - 1)
		       ? count
		       : 0;
}

static void each_global(struct pv_ocaml_roots *roots, const struct pv_ocaml_unit *unit)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	pv_addr block;
	for (pv_addr at = unit->roots; (block = pv_ocaml_word(ocaml, at)); at += OCAML_WORD) {
		uint64_t words = pv_ocaml_words(pv_ocaml_header(ocaml, block));
		for (uint64_t i = 0; i < words && pv_ocaml_in(unit->data, block + OCAML_AT(i)); i++)
			pv_ocaml_root_at(roots, block + OCAML_AT(i), PV_OCAML_GLOBAL);
	}
}

/* The next of a list that may have been damaged into a ring. `steps` starts as 0. */
static pv_addr next_of(struct pv_ocaml_roots *roots, pv_addr link, uint64_t *steps)
{
	roots->is_lost |= ++*steps > PV_OCAML_LONGEST_LIST / 16;
	return *steps > PV_OCAML_LONGEST_LIST / 16 ? 0 : pv_ocaml_word(roots->slots.ocaml, link);
}

static void each_c_root(struct pv_ocaml_roots *roots, pv_addr list)
{
	uint64_t steps = 0;
	for (pv_addr cell = next_of(roots, list, &steps); cell;
	     cell = next_of(roots, cell + CELL_NEXT, &steps))
		pv_ocaml_root_at(roots, pv_ocaml_word(roots->slots.ocaml, cell), PV_OCAML_C_ROOT);
}

/* Gc.finalise keeps a dead value for its function to see, and Gc.finalise_last does not. */
static void each_finaliser(struct pv_ocaml_roots *roots, pv_addr table, bool keeps_values)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	pv_addr entry = pv_ocaml_word(ocaml, table);
	uint64_t count =
		readable(ocaml, entry, pv_ocaml_word(ocaml, table + TABLE_COUNT), FINALISER_SIZE);
	for (; count; count--, entry += FINALISER_SIZE) {
		pv_ocaml_root_at(roots, entry, PV_OCAML_FINALISER);
		if (keeps_values)
			pv_ocaml_root_at(roots, entry + OCAML_WORD, PV_OCAML_FINALISED);
	}
}

static void each_queued(struct pv_ocaml_roots *roots, pv_addr list)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	uint64_t steps = 0;
	for (pv_addr queue = next_of(roots, list, &steps); queue;
	     queue = next_of(roots, queue, &steps)) {
		pv_addr entry = queue + QUEUE_ITEMS;
		uint64_t count = readable(ocaml, entry, pv_ocaml_int(ocaml, queue + QUEUE_COUNT),
					  FINALISER_SIZE);
		for (; count; count--, entry += FINALISER_SIZE) {
			pv_ocaml_root_at(roots, entry, PV_OCAML_FINALISING);
			pv_ocaml_root_at(roots, entry + OCAML_WORD, PV_OCAML_FINALISING);
		}
	}
}

static void each_of_finalisers(struct pv_ocaml_roots *roots, pv_addr finalisers)
{
	each_finaliser(roots, finalisers, true);
	each_finaliser(roots, finalisers + FINALISERS_LAST, false);
	each_queued(roots, finalisers + FINALISERS_QUEUE);
}

static void each_tracked(struct pv_ocaml_roots *roots, pv_addr table)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	pv_addr entry = pv_ocaml_word(ocaml, table);
	uint64_t count = readable(ocaml, entry, pv_ocaml_word(ocaml, table + TRACKED_COUNT),
				  TRACKED_ENTRY_SIZE);
	for (; count; count--, entry += TRACKED_ENTRY_SIZE)
		pv_ocaml_root_at(roots, entry + ocaml->layout->tracked_data, PV_OCAML_TRACKED);
}

static void each_of_domain(struct pv_ocaml_roots *roots, pv_addr state)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	pv_addr profiler = pv_ocaml_word(ocaml, state + OCAML5_MEMPROF);
	each_of_finalisers(roots, pv_ocaml_word(ocaml, state + OCAML5_FINALISERS));
	if (!profiler)
		return;
	each_tracked(roots, profiler + OCAML_WORD);
	pv_ocaml_root_at(roots, profiler + OCAML_WORD + TRACKED_SETTINGS, PV_OCAML_TRACKED);
}

void pv_ocaml_each_root(struct pv_ocaml_roots *roots)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	const struct pv_ocaml_addresses *at = &ocaml->at;
	uint64_t steps = 0;
	pv_ocaml_find_spaces(ocaml);
	pv_vec_each(unit, &ocaml->units)
		each_global(roots, unit);
	for (size_t i = 0; i < PV_COUNT(at->c_roots); i++)
		each_c_root(roots, at->c_roots[i]);
	pv_vec_each(domain, &ocaml->now.domains) {
		pv_ocaml_each_thread_root(roots, domain);
		roots->owner = 0;
		if (ocaml->layout->is_multicore)
			each_of_domain(roots, domain->state);
	}
	each_finaliser(roots, at->finalisers[0], true);
	each_finaliser(roots, at->finalisers[1], false);
	each_queued(roots, at->finalising);
	each_tracked(roots, at->tracked);
	for (pv_addr orphan = next_of(roots, at->orphans + OCAML_WORD, &steps); orphan;
	     orphan = next_of(roots, orphan + FINALISERS_NEXT, &steps))
		each_of_finalisers(roots, orphan);
}

struct gathering {
	struct pv_ocaml_roots roots;
	pv_start_vec *starts;
};

static void gather(struct pv_ocaml_roots *roots, pv_addr slot, uint64_t value,
		   struct pv_start start)
{
	struct pv_ocaml *ocaml = roots->slots.ocaml;
	if (pv_ocaml_space(ocaml, value) < PV_OCAML_YOUNG)
		return;
	start.target = start.rank == PV_RANK_CONSERVATIVE ? pv_ocaml_likely_block(ocaml, value)
							  : pv_ocaml_whole_block(ocaml, value);
	if (start.target)
		pv_ocaml_allocated(ocaml, pv_vec_push(((struct gathering *)roots)->starts, start));
}

struct pv_error *pv_ocaml_starts(struct pv_runtime *runtime, pv_start_vec *starts,
				 const char **caveat)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	struct gathering gathering = {{.slots.ocaml = ocaml, .visit = gather}, starts};
	struct pv_error *error = pv_ocaml_require_heap(ocaml);
	*caveat = NULL;
	if (error)
		return pv_ocaml_leave(ocaml, error);
	/* This notices a block that is half made. */
	pv_vec_each(domain, &ocaml->now.domains)
		pv_ocaml_youngest(ocaml, domain);
	pv_ocaml_each_root(&gathering.roots);
	pv_ocaml_find_submodules(ocaml, starts);
	if (gathering.roots.is_lost || ocaml->now.was_unclear)
		*caveat =
			"A stack or a list of roots could not be read to its end, so what it holds "
			"may be taken for garbage. Try another moment, such as the end of a "
			"collection.";
	return pv_ocaml_leave(ocaml, NULL);
}
