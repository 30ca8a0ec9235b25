/*
 * A loop that waits for another thread with `pause` and no system call, as GHC's parallel collector
 * has, would keep its turn for ever. When we find a thread in one, we make that `pause` trap from
 * then on, so that it is an event at which the thread yields.
 *
 * The patch is logged with the event still in progress, so the replay stops at the loop's first
 * `pause` rather than its millionth. Memory is the same at both, since the loop stores nothing.
 */
#include "replay/record/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

#define LONGEST_LOOP 16 /* instructions */
#define PAUSE_LENGTH 2

/* The first byte of `pause`, and `hlt`, which faults. */
static const uint8_t original = 0xf3, patched = 0xf4;

/* Gives the address of the `pause` in a loop that the thread can never leave by itself, or 0. */
static pv_addr find_pause(struct pv_look *look)
{
	struct pv_regs at_pause = {0};
	struct pv_instruction instruction;
	for (int i = 0; i < 2 * LONGEST_LOOP; i++) {
		if (!pv_look_decode(look, &instruction) || instruction.changes_more_than_registers)
			break;
		if (instruction.is_pause && at_pause.r[PV_RIP])
			return memcmp(&look->regs, &at_pause, sizeof(at_pause)) == 0
				       ? at_pause.r[PV_RIP]
				       : 0;
		if (instruction.is_pause)
			at_pause = look->regs;
		if (!pv_look_step(look, &instruction))
			break;
	}
	return 0;
}

static bool patch(struct pv_recorder *recorder, pv_addr pause)
{
	if (!pv_vec_push(&recorder->space.pauses, pause) || !pv_poke(recorder, pause, &patched, 1))
		return false;
	pv_log_memory(recorder, pause, 1);
	return true;
}

bool pv_spin_break(struct pv_look *look)
{
	pv_addr pause = find_pause(look);
	if (!pause || !patch(look->recorder, pause))
		return false;
	look->thread->was_spinning = true;
	return true;
}

void pv_spins_patch_within(struct pv_recorder *recorder, struct pv_range function)
{
	struct pv_instruction instruction;
	for (uint64_t at = 0; at < PV_MIN(function.size, PV_PAGE_SIZE) &&
			      pv_peek_instruction(recorder, function.address + at, &instruction);
	     at += instruction.length)
		if (instruction.is_pause)
			patch(recorder, function.address + at);
}

/* The code may have been unmapped since. */
static bool still_patched(int memory, pv_addr address)
{
	uint8_t byte;
	return pv_read_at(memory, &byte, 1, address) && byte == patched;
}

bool pv_spin_yield(struct pv_recorder *recorder, struct user_regs_struct *regs)
{
	pv_vec_each(pause, &recorder->space.pauses) {
		if (*pause == regs->rip && still_patched(recorder->space.memory, *pause)) {
			regs->rip += PAUSE_LENGTH;
			recorder->turn = NULL;
			return true;
		}
	}
	return false;
}

void pv_spins_unpatch(const struct pv_recorder *recorder, const struct pv_tracee *child)
{
	int memory = open(pv_proc_path(child->tid, "mem").text, O_RDWR | O_CLOEXEC);
	if (memory < 0)
		return;
	pv_vec_each(pause, &recorder->space.pauses)
		if (still_patched(memory, *pause) &&
		    pwrite(memory, &original, 1, (off_t)*pause) != 1)
			break;
	close(memory);
}
