#include "replay/play/detours.h"

#include <string.h>

#include "replay/instruction.h"

#define SHORT_JUMP_LENGTH 2
#define LONGEST_LOOK_BACK 20
/* No instruction grows by more when it is moved, and there is a jump back as well. */
#define MOST_GROWTH 16

/*
 * Whether `length` bytes from `start` can be replaced, with nothing arriving in their midst. They
 * may run on into padding. `end` is that of the instructions that would have to move.
 */
static bool fits(const struct pv_code_map *map, pv_addr start, unsigned length, pv_addr *end)
{
	struct pv_step step = {0};
	for (*end = start; *end < start + length && pv_step_falls_through(&step);
	     *end += step.length) {
		unsigned marks = pv_code_marks(map, *end);
		if (!(marks & PV_CODE_START) || marks & (PV_CODE_FIXED | PV_CODE_TAKEN) ||
		    (*end != start && marks & PV_CODE_TARGET) || !pv_code_step(map, *end, &step))
			return false;
	}
	for (pv_addr at = *end; at < start + length; at++)
		if (pv_code_marks(map, at) != PV_CODE_FREE)
			return false;
	return true;
}

static void set_marks(struct pv_code_map *map, pv_addr start, pv_addr end, unsigned marks)
{
	memset(map->marks + (start - map->text.address), (int)marks, end - start);
}

/* What the jump leaves of the instructions is room for others. */
static bool add(struct pv_detours *detours, struct pv_hooks *hooks, struct pv_detour detour)
{
	set_marks(detours->map, detour.start, detour.end, PV_CODE_FREE);
	set_marks(detours->map, detour.start, detour.start + SHORT_JUMP_LENGTH, PV_CODE_TAKEN);
	set_marks(detours->map, detour.jump, detour.jump + PV_JUMP_LENGTH, PV_CODE_TAKEN);
	for (size_t i = pv_hooks_from(hooks, detour.start);
	     i < hooks->all.count && hooks->all.items[i].address < detour.end; i++)
		hooks->all.items[i].is_placed = true;
	return pv_vec_push(&detours->all, detour);
}

static bool find_window(const struct pv_code_map *map, pv_addr address, unsigned length,
			struct pv_detour *detour)
{
	for (pv_addr start = address; address - start < LONGEST_LOOK_BACK; start--) {
		*detour = (struct pv_detour){.start = start, .jump = start};
		if (fits(map, start, length, &detour->end) && detour->end > address)
			return true;
	}
	return false;
}

static pv_addr find_free(const struct pv_code_map *map, pv_addr from)
{
	unsigned run = 0;
	for (pv_addr at = from + INT8_MIN; at != from + INT8_MAX + PV_JUMP_LENGTH; at++) {
		run = pv_code_marks(map, at) == PV_CODE_FREE ? run + 1 : 0;
		if (run == PV_JUMP_LENGTH)
			return at + 1 - run;
	}
	return 0;
}

/* Instructions nearby that are long enough for a jump of their own and another. */
static bool find_victim(const struct pv_code_map *map, const struct pv_detour *needy,
			struct pv_detour *victim)
{
	pv_addr from = needy->start + SHORT_JUMP_LENGTH;
	for (pv_addr at = from + INT8_MAX - PV_JUMP_LENGTH; at != from + INT8_MIN; at--) {
		*victim = (struct pv_detour){.start = at, .jump = at};
		if (fits(map, at, 2 * PV_JUMP_LENGTH, &victim->end) &&
		    (at >= needy->end || victim->end <= needy->start))
			return true;
	}
	return false;
}

/* False if memory ran out. */
static bool place_short(struct pv_detours *detours, struct pv_hooks *hooks, pv_addr address)
{
	struct pv_code_map *map = detours->map;
	struct pv_detour detour, victim;
	if (!find_window(map, address, SHORT_JUMP_LENGTH, &detour))
		return true;
	pv_addr from = detour.start + SHORT_JUMP_LENGTH;
	if (from > detour.end)
		set_marks(map, detour.end, from, PV_CODE_TAKEN);
	if (!find_free(map, from) && find_victim(map, &detour, &victim) &&
	    !add(detours, hooks, victim))
		return false;
	detour.jump = find_free(map, from);
	return !detour.jump || add(detours, hooks, detour);
}

struct pv_error *pv_detours_plan(struct pv_detours *detours, struct pv_hooks *hooks, uint64_t *size)
{
	struct pv_detour detour;
	pv_vec_each(hook, &hooks->all)
		if (!hook->is_placed &&
		    find_window(detours->map, hook->address, PV_JUMP_LENGTH, &detour) &&
		    !add(detours, hooks, detour))
			return pv_error_no_memory();
	pv_vec_each(hook, &hooks->all)
		if (!hook->is_placed && !place_short(detours, hooks, hook->address))
			return pv_error_no_memory();
	*size = 3 * PV_PAGE_SIZE + hooks->all.count * PV_TALLY_LONGEST_HOOK;
	pv_vec_each(planned, &detours->all)
		*size += (planned->end - planned->start + 1) * MOST_GROWTH;
	return NULL;
}

static void write_copy(struct pv_detours *detours, const struct pv_hooks *hooks,
		       struct pv_detour *detour)
{
	struct pv_assembler *assembler = &detours->assembler;
	struct pv_step step = {0};
	size_t hook = pv_hooks_from(hooks, detour->start);
	detour->copy = pv_assembler_here(assembler);
	for (pv_addr at = detour->start; at < detour->end && pv_code_step(detours->map, at, &step);
	     at += step.length) {
		for (; hook < hooks->all.count && hooks->all.items[hook].address == at; hook++)
			pv_tally_emit_hook(assembler, hooks, hook);
		pv_emit_moved(assembler, &step);
	}
	if (pv_step_falls_through(&step) && step.flow != PV_FLOW_CALL)
		pv_emit_jump(assembler, detour->end);
}

struct pv_error *pv_detours_load(struct pv_detours *detours, const struct pv_hooks *hooks,
				 struct pv_task *task, pv_addr origin)
{
	detours->assembler.origin = origin;
	pv_tally_emit_base(&detours->assembler);
	pv_vec_each(detour, &detours->all)
		write_copy(detours, hooks, detour);
	if (detours->assembler.out_of_reach)
		return pv_error(PV_ERR_UNSUPPORTED,
				"Cannot count calls in %s: it spans too much memory for its "
				"instructions to be moved. Use --by time.",
				detours->map->image->name);
	return pv_tally_load(task, &detours->assembler);
}

struct patch {
	pv_addr address;
	uint8_t bytes[PV_JUMP_LENGTH];
	size_t size;
};

/* Each detour has two, of which the second may be empty. */
static struct patch patch_of(const struct pv_detours *detours, size_t number)
{
	const struct pv_detour *detour = &detours->all.items[number / 2];
	if (number % 2)
		return (struct patch){detour->start,
				      {0xeb, detour->jump - detour->start - SHORT_JUMP_LENGTH},
				      detour->jump == detour->start ? 0 : SHORT_JUMP_LENGTH};
	struct patch patch = {detour->jump, {0xe9}, PV_JUMP_LENGTH};
	int32_t distance = (int32_t)(detour->copy - detour->jump - PV_JUMP_LENGTH);
	memcpy(patch.bytes + 1, &distance, sizeof(distance));
	return patch;
}

static bool has_patches(const struct pv_detours *detours, struct pv_task *task, bool or_original)
{
	const struct pv_section *text = &detours->map->text;
	for (size_t i = 0; i < 2 * detours->all.count; i++) {
		struct patch patch = patch_of(detours, i);
		const uint8_t *original = text->bytes + (patch.address - text->address);
		uint8_t now[PV_JUMP_LENGTH];
		if (patch.size && (!pv_task_read(task, patch.address, now, patch.size) ||
				   (memcmp(now, patch.bytes, patch.size) != 0 &&
				    (!or_original || memcmp(now, original, patch.size) != 0))))
			return false;
	}
	return true;
}

void pv_detours_open(const struct pv_detours *detours, struct pv_task *task)
{
	if (!has_patches(detours, task, true))
		return;
	for (size_t i = 0; i < 2 * detours->all.count; i++) {
		struct patch patch = patch_of(detours, i);
		if (patch.size)
			pv_task_write(task, patch.address, patch.bytes, patch.size);
	}
}

bool pv_detours_are_open(const struct pv_detours *detours, struct pv_task *task)
{
	return has_patches(detours, task, false);
}

void pv_detours_deinit(struct pv_detours *detours)
{
	pv_vec_deinit(&detours->all);
	pv_text_deinit(&detours->assembler.code);
}
