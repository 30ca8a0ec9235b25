#include "runtime/gambit/spaces.h"

#include "symbols/sorted.h"

#define MOST_SECTIONS (PV_LARGEST_HEAP / GAMBIT_HALF)
#define CLEANED_UP 2

struct pv_gambit_range pv_gambit_active_half(struct pv_gambit *gambit, unsigned offset)
{
	pv_addr start = pv_gambit_state(gambit, offset) + GAMBIT_SECTION_BASE +
			GAMBIT_AT(pv_gambit_state(gambit, GAMBIT_HALF_IN_USE));
	return (struct pv_gambit_range){start, start + GAMBIT_HALF};
}

static bool points_into(struct pv_gambit *gambit, unsigned pointer, unsigned section)
{
	return pv_gambit_state(gambit, pointer) - pv_gambit_active_half(gambit, section).start <=
	       GAMBIT_HALF;
}

/* A collection first swaps the halves, and last gives the program its two pointers back. */
enum pv_phase pv_gambit_phase_now(struct pv_gambit *gambit)
{
	if ((uint32_t)pv_gambit_state(gambit, GAMBIT_SETUP_STATE) == CLEANED_UP)
		return PV_PHASE_FINISHED;
	if (!pv_gambit_state(gambit, GAMBIT_HP))
		return PV_PHASE_STARTING;
	return points_into(gambit, GAMBIT_FP, GAMBIT_STACK_SECTION) &&
			       points_into(gambit, GAMBIT_HP, GAMBIT_HEAP_SECTION)
		       ? PV_PHASE_MUTATOR
		       : PV_PHASE_COLLECTING;
}

struct pv_error *pv_gambit_phase(struct pv_runtime *runtime, enum pv_phase *phase)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	*phase = pv_gambit_phase_now(gambit);
	return pv_gambit_leave(gambit, NULL);
}

struct pv_error *pv_gambit_require_heap(struct pv_gambit *gambit)
{
	static const char *const reasons[] = {
		[PV_PHASE_STARTING] = "Gambit's runtime has not started, so there is no heap yet. "
				      "Let the program run further.",
		[PV_PHASE_COLLECTING] =
			"The collector is moving objects, so the heap is not whole. Go on to the "
			"end of ___garbage_collect_pstate, or use another moment.",
		[PV_PHASE_FINISHED] = "Gambit's runtime has shut down, and the heap is gone. Use "
				      "`--at exit` or an earlier moment.",
	};
	if (!pv_memory_at(&gambit->memory, gambit->state))
		return pv_error_fault(gambit->state);
	enum pv_phase phase = pv_gambit_phase_now(gambit);
	if (phase != PV_PHASE_MUTATOR)
		return pv_error(PV_ERR_HEAP_UNAVAILABLE, "%s", reasons[phase]);
	if (pv_gambit_is_in_use(gambit, pv_gambit_state(gambit, GAMBIT_HEAP_START)))
		return NULL;
	return pv_error(PV_ERR_BAD_HEAP, "Gambit's table of heap sections is damaged or missing. "
					 "Try an earlier moment, or another core.");
}

static int by_address(const void *left, const void *right)
{
	return PV_COMPARE(*(const pv_addr *)left, *(const pv_addr *)right);
}

const pv_addr_vec *pv_gambit_sections(struct pv_gambit *gambit)
{
	struct pv_gambit_now *now = &gambit->now;
	if (now->knows_sections)
		return &now->sections;
	pv_addr table = pv_gambit_state(gambit, GAMBIT_SECTIONS), section;
	uint64_t count = pv_memory_field(&gambit->memory, table + GAMBIT_SECTIONS_COUNT, 4);
	for (uint64_t i = 0; i < PV_MIN(count, MOST_SECTIONS); i++) {
		section = pv_gambit_word(gambit, table + GAMBIT_SECTIONS_ARRAY + GAMBIT_AT(i));
		if (!section || section % GAMBIT_WORD ||
		    !pv_gambit_allocated(
			    gambit, pv_vec_push(&now->sections, section + GAMBIT_SECTION_BASE)))
			break;
	}
	pv_vec_sort(&now->sections, by_address);
	now->half = pv_gambit_state(gambit, GAMBIT_HALF_IN_USE) ? GAMBIT_HALF : 0;
	now->knows_sections = true;
	return &now->sections;
}

pv_addr pv_gambit_section_at(struct pv_gambit *gambit, pv_addr address)
{
	const pv_addr_vec *sections = pv_gambit_sections(gambit);
	size_t count = pv_vec_count_up_to(sections, address);
	return count && address - sections->items[count - 1] < 2 * GAMBIT_HALF
		       ? sections->items[count - 1]
		       : 0;
}

uint32_t pv_gambit_section_number(struct pv_gambit *gambit, pv_addr section)
{
	return pv_memory_field(&gambit->memory, section - GAMBIT_SECTION_BASE, 4);
}

bool pv_gambit_find_half(struct pv_gambit *gambit, pv_addr address)
{
	pv_addr section = pv_gambit_section_at(gambit, address);
	if (!section || address - (section + gambit->now.half) >= GAMBIT_HALF)
		return false;
	gambit->now.recent = section + gambit->now.half;
	return true;
}

pv_addr pv_gambit_next_still(struct pv_gambit *gambit, pv_addr still)
{
	pv_addr next = still ? pv_gambit_word(gambit, still - GAMBIT_STILL_PREFIX)
			     : pv_gambit_state(gambit, GAMBIT_STILL_LIST);
	return next && next % GAMBIT_WORD == 0 ? next + GAMBIT_STILL_PREFIX : 0;
}

uint64_t pv_gambit_still_size(struct pv_gambit *gambit, pv_addr still)
{
	uint64_t words = pv_gambit_word(gambit, still + GAMBIT_STILL_LENGTH);
	return GAMBIT_AT(PV_MIN(words, PV_LARGEST_HEAP / GAMBIT_WORD));
}

const pv_addr_vec *pv_gambit_stills(struct pv_gambit *gambit)
{
	struct pv_gambit_now *now = &gambit->now;
	pv_addr_vec *stills = &now->stills;
	if (now->knows_stills)
		return stills;
	/* A ring comes round to the one that was seen half as many steps ago. */
	for (pv_addr still = 0; (still = pv_gambit_next_still(gambit, still));)
		if ((stills->count && still == stills->items[stills->count / 2]) ||
		    !pv_gambit_allocated(gambit, pv_vec_push(stills, still)))
			break;
	pv_vec_sort(stills, by_address);
	now->knows_stills = true;
	return stills;
}

pv_addr pv_gambit_still_at(struct pv_gambit *gambit, pv_addr address)
{
	const pv_addr_vec *stills = pv_gambit_stills(gambit);
	size_t count = pv_vec_count_up_to(stills, address);
	pv_addr still = count ? stills->items[count - 1] : 0;
	return still && address - still + GAMBIT_STILL_PREFIX < pv_gambit_still_size(gambit, still)
		       ? still
		       : 0;
}
