/*
 * A loop that makes no system call has no event at which to give way to a signal or another
 * thread. With no counter to say how far it has got, the place where it is stopped is named by the
 * program's state: its registers, and a hash of all its memory. Two moments with the same state
 * have the same future, so a replay may stop at the first.
 *
 * A replay cannot afford that hash at every turn of the loop. So the event also has *clues*: words
 * that were changing at the time, which tell one turn from the next.
 */
#include "replay/record/recorder.h"

#include <string.h>
#include <xxhash.h>

#define BUSY_PAGES 128
#define WATCH_NS (PV_MILLISECOND / 2)
#define MOST_STEPS 256

struct page_hash {
	pv_addr address;
	uint64_t hash;
};

struct page_copy {
	pv_addr address;
	uint64_t words[PV_PAGE_SIZE / sizeof(uint64_t)];
};

struct study {
	struct pv_look look;
	PV_VEC(struct page_hash) hashes; /* in address order */
	size_t compared;
	PV_VEC(struct page_copy) busy;
	PV_VEC(struct pv_clue) changed;
	bool failed;
};

static void hash_page(void *context, pv_addr address, const uint8_t *bytes)
{
	struct study *study = context;
	struct page_hash page = {address, XXH3_64bits(bytes, PV_PAGE_SIZE)};
	study->failed |= !pv_vec_push(&study->hashes, page);
}

static void copy_if_busy(void *context, pv_addr address, const uint8_t *bytes)
{
	struct study *study = context;
	const struct page_hash *hashes = study->hashes.items;
	while (study->compared < study->hashes.count && hashes[study->compared].address < address)
		study->compared++;
	if (study->compared == study->hashes.count || hashes[study->compared].address != address ||
	    hashes[study->compared].hash == XXH3_64bits(bytes, PV_PAGE_SIZE))
		return;
	/* The stack comes last, and has the best clues. */
	study->busy.count = PV_MIN(study->busy.count, (size_t)BUSY_PAGES - 1);
	struct page_copy copy = {.address = address};
	memcpy(copy.words, bytes, PV_PAGE_SIZE);
	study->failed |= !pv_vec_push(&study->busy, copy);
}

static void find_changed_words(struct study *study)
{
	pv_vec_each(page, &study->busy) {
		struct page_copy now;
		if (!pv_checks_read(study->look.recorder, page->address, now.words, PV_PAGE_SIZE))
			continue;
		for (size_t i = 0; i < PV_COUNT(now.words); i++) {
			struct pv_clue clue = {page->address + i * sizeof(uint64_t), now.words[i]};
			if (now.words[i] != page->words[i])
				study->failed |= !pv_vec_push(&study->changed, clue);
		}
	}
}

static void choose_clues(const struct study *study, const struct pv_regs *earlier,
			 struct pv_checks *checks)
{
	checks->busy_regs = 0;
	for (enum pv_reg reg = 0; reg < PV_RIP; reg++)
		checks->busy_regs |= (earlier->r[reg] != study->look.regs.r[reg]) << reg;
	checks->clue_count = PV_MIN(study->changed.count, (size_t)PV_MOST_CLUES);
	for (size_t i = 0; i < checks->clue_count; i++)
		checks->clues[i] =
			study->changed.items[i * study->changed.count / checks->clue_count];
}

/*
 * A replay tests for the state in code of its own, which it reaches by a jump that it puts over an
 * instruction. Where none is long enough it uses a trap, which will do if the loop stands still.
 */
static bool find_place(struct study *study)
{
	struct pv_look *look = &study->look;
	const struct pv_regs first = look->regs;
	struct pv_instruction instruction;
	for (unsigned i = 0; i < MOST_STEPS && pv_look_decode(look, &instruction); i++) {
		if (instruction.is_movable)
			return true;
		if (i && !study->busy.count && !memcmp(&first, &look->regs, sizeof(first)))
			return true;
		if (!pv_look_step(look, &instruction))
			break;
	}
	return false;
}

static bool study_loop(struct study *study)
{
	struct pv_look *look = &study->look;
	pv_checks_each_page(look->recorder, look->thread, hash_page, study);
	if (!pv_look_run_for(look, WATCH_NS))
		return false;
	pv_checks_each_page(look->recorder, look->thread, copy_if_busy, study);
	const struct pv_regs earlier = look->regs;
	if (!pv_look_run_for(look, WATCH_NS) || !find_place(study))
		return false;
	find_changed_words(study);
	choose_clues(study, &earlier, &look->recorder->checks);
	return !study->failed;
}

bool pv_preempt(struct pv_look *look)
{
	struct pv_recorder *recorder = look->recorder;
	struct pv_tracee *thread = look->thread;
	struct study study = {.look = *look};
	bool found = study_loop(&study) && pv_tracee_get_regs(thread, &thread->regs);
	pv_vec_deinit(&study.hashes);
	pv_vec_deinit(&study.busy);
	pv_vec_deinit(&study.changed);
	if (!found)
		return false;
	pv_log_event(recorder, thread, PV_EVENT_PREEMPTED, 0);
	/* The flags and the vector registers are no part of the state that a replay compares. */
	pv_log_regs(recorder, thread);
	pv_log_xstate(recorder, thread);
	thread->phase = PV_PHASE_READY;
	recorder->turn = NULL;
	return true;
}
