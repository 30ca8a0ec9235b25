#include "runtime/ghc/ghc.h"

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
	ghc->knows_mutators = ghc->knows_nursery = ghc->lost_a_thread = false;
	ghc->heap_start = ghc->heap_end = 0;
}

void pv_ghc_refresh(struct pv_ghc *ghc)
{
	pv_ghc_forget(ghc);
	ghc->epoch = ghc->runtime.target->epoch;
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
	uint32_t count = pv_ghc_field(ghc, ghc->at.flags + ghc->layout->flags.generations, 4);
	return count <= MAX_GENERATIONS ? count : 0;
}

pv_addr pv_ghc_generation(struct pv_ghc *ghc, uint32_t number)
{
	return pv_ghc_word(ghc, ghc->at.generations) + number * ghc->layout->generation.size;
}

uint32_t pv_ghc_capability_count(struct pv_ghc *ghc)
{
	uint32_t count = pv_ghc_field(ghc, ghc->at.capability_count, 4);
	return count <= MAX_CAPABILITIES ? count : 0;
}

pv_addr pv_ghc_capability(struct pv_ghc *ghc, uint32_t number)
{
	return pv_ghc_word(ghc, pv_ghc_word(ghc, ghc->at.capabilities) + number * GHC_WORD);
}
