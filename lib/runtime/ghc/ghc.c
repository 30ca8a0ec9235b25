#include "runtime/ghc/ghc.h"

#include "runtime/ghc/bare.h"

#define MAX_GENERATIONS 1024
#define MAX_CAPABILITIES 4096

void pv_ghc_forget(struct pv_ghc *ghc)
{
	pv_memory_clear(&ghc->memory);
	pv_vec_each(mutator, &ghc->mutators) {
		pv_vec_deinit(&mutator->statics);
		pv_vec_deinit(&mutator->spill_slots);
	}
	pv_vec_deinit(&ghc->mutators);
	pv_map_deinit(&ghc->unused_nursery, NULL);
	ghc->knows_mutators = ghc->knows_nursery = ghc->lost_a_thread = ghc->is_half_moved = false;
	pv_vec_deinit(&ghc->bare.capabilities);
	ghc->bare.generations = ghc->bare.generation_count = 0;
	ghc->heap_start = ghc->heap_end = 0;
}

void pv_ghc_refresh(struct pv_ghc *ghc)
{
	pv_ghc_forget(ghc);
	ghc->epoch = ghc->runtime.target->epoch;
	if (ghc->is_bare) {
		pv_ghc_explore(ghc);
		return;
	}
	ghc->heap_start = pv_ghc_word(ghc, ghc->at.address_space);
	pv_addr reserved_end = pv_ghc_word(ghc, ghc->at.address_space + GHC_WORD);
	pv_addr used_end = pv_ghc_word(ghc, ghc->at.high_watermark);
	ghc->heap_end = PV_MAX(ghc->heap_start, PV_MIN(reserved_end, used_end));
}

const char *pv_ghc_string(struct pv_ghc *ghc, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *string = pv_pool_vprintf(&ghc->strings, format, args);
	va_end(args);
	return pv_ghc_allocated(ghc, string != NULL) ? string : "?";
}

uint64_t pv_ghc_list_limit(const struct pv_ghc *ghc)
{
	return (ghc->heap_end - ghc->heap_start) / GHC_WORD;
}

pv_addr pv_ghc_symbol(struct pv_ghc *ghc, const char *name)
{
	struct pv_symbol symbol;
	return pv_symbols_find(ghc->runtime.symbols, name, &symbol) ? symbol.address : 0;
}

size_t pv_ghc_os_threads(struct pv_ghc *ghc, const struct pv_thread **threads)
{
	struct pv_target *target = ghc->runtime.target;
	size_t count = 0;
	struct pv_error *error = target->ops->threads(target, threads, &count);
	if (error)
		pv_memory_fail(&ghc->memory, error);
	return error ? 0 : count;
}

uint32_t pv_ghc_generation_count(struct pv_ghc *ghc)
{
	if (ghc->is_bare)
		return ghc->bare.generation_count;
	uint32_t count = pv_ghc_field(ghc, ghc->at.flags + ghc->layout->flags.generations, 4);
	return count <= MAX_GENERATIONS ? count : 0;
}

pv_addr pv_ghc_generation(struct pv_ghc *ghc, uint32_t number)
{
	pv_addr first =
		ghc->is_bare ? ghc->bare.generations : pv_ghc_word(ghc, ghc->at.generations);
	return first + number * ghc->layout->generation.size;
}

pv_addr pv_ghc_oldest_generation(struct pv_ghc *ghc)
{
	return pv_ghc_generation(ghc, pv_ghc_generation_count(ghc) - 1);
}

bool pv_ghc_is_nonmoving(struct pv_ghc *ghc)
{
	return pv_ghc_field(ghc, ghc->at.flags + ghc->layout->flags.nonmoving, 1);
}

uint32_t pv_ghc_capability_count(struct pv_ghc *ghc)
{
	if (ghc->is_bare)
		return ghc->bare.capabilities.count;
	uint32_t count = pv_ghc_field(ghc, ghc->at.capability_count, 4);
	return count <= (ghc->layout->flavour.threaded ? MAX_CAPABILITIES : 1) ? count : 0;
}

pv_addr pv_ghc_capability(struct pv_ghc *ghc, uint32_t number)
{
	if (ghc->is_bare)
		return ghc->bare.capabilities.items[number];
	if (!ghc->layout->flavour.threaded)
		return ghc->at.main_capability;
	pv_addr array = ghc->layout->capability.in_array ? ghc->at.capabilities
							 : pv_ghc_word(ghc, ghc->at.capabilities);
	return pv_ghc_word(ghc, array + number * GHC_WORD);
}
