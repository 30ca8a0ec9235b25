/*
 * A collection hands out sections in order: the first for the stack, and the next ones for what it
 * copies. The program's own allocation goes on from where that ended.
 */
#include "runtime/usage.h"

#include "runtime/gambit/figures.h"
#include "runtime/gambit/sequence.h"
#include "runtime/gambit/spaces.h"
#include "symbols/sorted.h"

/* A collection leaves room for two links at the end of a section. */
#define COPYING_ROOM (GAMBIT_HALF - GAMBIT_AT(2))

struct survey {
	struct pv_gambit *gambit;
	struct pv_usage *usage;
	uint64_t size, copied, links;
};

static void add(struct survey *survey, struct pv_region region)
{
	survey->size += region.size;
	if (region.size)
		pv_gambit_allocated(survey->gambit, pv_vec_push(&survey->usage->regions, region));
}

/*
 * Nothing says where the copies end, but the links do. Each chunk is full, except for the one that
 * was ended because `follower`, the first copy in the next section, did not fit.
 */
static void add_copies(struct survey *survey, pv_addr start, pv_addr end, uint64_t follower)
{
	struct pv_gambit_sequence sequence = {.gambit = survey->gambit,
					      .left = {start + GAMBIT_WORD, end}};
	pv_addr chunk = sequence.left.start;
	uint64_t links = GAMBIT_WORD;
	while (sequence.left.start < end) {
		pv_addr at = sequence.left.start;
		uint64_t word = pv_gambit_word(survey->gambit, at);
		if (pv_gambit_tag(word) != GAMBIT_FORWARDED) {
			/* An empty vector is real here, unless something has been shrunk since. */
			sequence.may_have_shrunk &= word != 0;
			if (!pv_gambit_next_object(&sequence))
				break;
			continue;
		}
		links += GAMBIT_WORD;
		sequence.left.start += GAMBIT_WORD;
		bool ends_frames =
			pv_gambit_subtype(sequence.header) == GAMBIT_FRAME &&
			at + follower > start + COPYING_ROOM &&
			pv_gambit_tag(pv_gambit_word(survey->gambit, at + GAMBIT_WORD)) !=
				GAMBIT_FORWARDED;
		if (follower && (at - chunk < GAMBIT_CHUNK || ends_frames))
			break;
		chunk = sequence.left.start;
	}
	uint64_t copied = sequence.left.start - start;
	survey->copied += copied;
	survey->links += links;
	add(survey, (struct pv_region){.start = start,
				       .size = end - start,
				       .used = copied - PV_MIN(links, copied),
				       .kind = PV_REGION_OBJECTS,
				       .counted = true});
}

static uint64_t first_copy_after(struct pv_gambit *gambit, pv_addr section)
{
	pv_addr next = pv_gambit_word(gambit, section - GAMBIT_WORD) + GAMBIT_SECTION_BASE;
	return GAMBIT_AT(
		1 + pv_gambit_words(pv_gambit_word(gambit, next + gambit->now.half + GAMBIT_WORD)));
}

static void add_section(struct survey *survey, pv_addr section, pv_addr last_copy)
{
	struct pv_gambit *gambit = survey->gambit;
	pv_addr last = pv_gambit_section_at(gambit, last_copy), start = section + gambit->now.half;
	pv_addr end = start + GAMBIT_HALF;
	uint32_t number = pv_gambit_section_number(gambit, section);
	if (number >= (uint32_t)pv_gambit_state(gambit, GAMBIT_SECTIONS_IN_USE))
		return;
	add(survey, (struct pv_region){.start = section + GAMBIT_HALF - gambit->now.half,
				       .size = GAMBIT_HALF,
				       .kind = PV_REGION_COLLECTOR});
	if (section == last) {
		add_copies(survey, start, last_copy, 0);
		start = last_copy;
	} else if (last && number && number < pv_gambit_section_number(gambit, last)) {
		add_copies(survey, start, end, first_copy_after(gambit, section));
		start = end;
	}
	add(survey,
	    (struct pv_region){.start = start, .size = end - start, .kind = PV_REGION_NURSERY});
}

/* The list has the newest first, and ends with those that the last collection kept. */
static void add_stills(struct survey *survey)
{
	struct pv_gambit *gambit = survey->gambit;
	uint64_t left = 0, kept = GAMBIT_AT(pv_gambit_state(gambit, GAMBIT_STILL_WORDS));
	const pv_addr_vec *stills = pv_gambit_stills(gambit);
	pv_addr still = 0;
	pv_vec_each(each, stills)
		left += pv_gambit_still_size(gambit, *each);
	for (size_t i = 0; i < stills->count; i++) {
		still = pv_gambit_next_still(gambit, still);
		uint64_t size = pv_gambit_still_size(gambit, still);
		add(survey, (struct pv_region){.start = still,
					       .size = size,
					       .used = size,
					       .kind = PV_REGION_LARGE,
					       .counted = left <= kept});
		left -= size;
	}
}

static int by_start(const void *left, const void *right)
{
	return PV_COMPARE(((const struct pv_region *)left)->start,
			  ((const struct pv_region *)right)->start);
}

/* The heap's size is a budget, which still objects draw on as sections do. */
static struct pv_error *survey_heap(struct pv_gambit *gambit, struct pv_usage *usage)
{
	struct survey survey = {.gambit = gambit, .usage = usage};
	PV_TRY(pv_gambit_require_heap(gambit));
	bool has_collected = pv_gambit_figure(gambit, GAMBIT_COLLECTIONS);
	pv_vec_each(section, pv_gambit_sections(gambit))
		add_section(&survey, *section,
			    has_collected ? pv_gambit_state(gambit, GAMBIT_SCAN_POINTER) : 0);
	add_stills(&survey);
	uint64_t budget = PV_MIN(pv_gambit_state(gambit, GAMBIT_HEAP_WORDS), UINT32_MAX * 64ULL);
	usage->heap_bytes = PV_MAX(GAMBIT_AT(budget), survey.size);
	add(&survey,
	    (struct pv_region){.size = usage->heap_bytes - survey.size, .kind = PV_REGION_FREE});
	pv_vec_sort(&usage->regions, by_start);
	usage->allocated_bytes = pv_gambit_figure(gambit, GAMBIT_LAST_ALLOCATED);
	usage->counted.reserve = pv_gambit_figure(gambit, GAMBIT_LAST_MOVABLE) / 2;
	usage->counted.links = survey.links;
	usage->counted.requested = pv_gambit_requested_bytes(gambit);
	/* The rest of what was copied was the stack, which has at most one section then. */
	if (usage->counted.reserve - survey.copied <= GAMBIT_HALF)
		usage->counted.stack = usage->counted.reserve - survey.copied;
	return NULL;
}

struct pv_error *pv_gambit_usage(struct pv_runtime *runtime, struct pv_usage *usage)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	return pv_gambit_leave(gambit, survey_heap(gambit, usage));
}
