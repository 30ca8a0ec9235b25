/*
 * Some runtimes run for ever without a system call, but often pass through their collector. There
 * we can end an event cheaply: to deliver a signal, to let another thread run, or only to keep
 * events short for the replayer. The thread is stopped by a hardware breakpoint, and that is logged
 * as a preemption. It needs no hash of all memory, because one of two things names the pass:
 *
 * - The runtime's counters, which are the clues. We note them when we set the breakpoint, so the
 *   first pass at which they differ is the first ever with those values.
 * - Its being the first in the event, if the breakpoint was set before the thread ran. That is
 *   dearer, and is for a loop that waits for another thread and counts nothing.
 */
#include "replay/record/recorder.h"

#include <string.h>
#include <sys/ptrace.h>

#define EVENT_NS (10 * PV_MILLISECOND)
#define LONGEST_PROLOGUE 16 /* instructions */
/* A loop that passes this often and counts nothing is left alone for a while, if nobody waits. */
#define MOST_PASSES 16

/* The instruction that is sure to be reached after the one at `address`, or 0. */
static pv_addr following(const struct pv_recorder *recorder, pv_addr address)
{
	struct pv_instruction instruction;
	return address && pv_peek_instruction(recorder, address, &instruction) &&
			       !instruction.is_branch
		       ? address + instruction.length
		       : 0;
}

/*
 * A replay watches for the place with a jump, which needs a long instruction, and one that has no
 * breakpoint, as entries often do. Failing that it uses a trap, and any place is correct.
 */
static pv_addr choose_place(const struct pv_recorder *recorder, pv_addr function)
{
	struct pv_instruction instruction;
	pv_addr place = function;
	for (int i = 0; i < LONGEST_PROLOGUE && (place = following(recorder, place)); i++)
		if (pv_peek_instruction(recorder, place, &instruction) && instruction.is_movable)
			return place;
	return function;
}

void pv_safe_point_seek(struct pv_recorder *recorder, const struct pv_image *program)
{
	struct pv_address_space *space = &recorder->space;
	struct pv_safe_point *safe = &space->safe;
	struct pv_symbols *symbols;
	if (!recorder->options->find_safe_point ||
	    !pv_go_on_unless(recorder, pv_symbols_create(program, 1, &symbols)))
		return;
	if (recorder->options->find_safe_point(symbols, safe)) {
		space->counted_place = choose_place(recorder, safe->function);
		pv_spins_patch_within(recorder, (struct pv_range){safe->relax, safe->relax_size});
	}
	pv_symbols_destroy(symbols);
}

/* False until the runtime has started. */
static bool read_counters(const struct pv_recorder *recorder, struct pv_clue *clues)
{
	const struct pv_safe_point *safe = &recorder->space.safe;
	pv_addr base = 0;
	if (safe->base && (!pv_peek(recorder, safe->base, &base, sizeof(base)) || !base))
		return false;
	for (size_t i = 0; i < safe->counter_count; i++) {
		clues[i].address = base + safe->counters[i];
		if (!pv_peek(recorder, clues[i].address, &clues[i].value, sizeof(clues[i].value)))
			return false;
	}
	return true;
}

static bool has_safe_point(const struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	return recorder->recording && recorder->space.counted_place &&
	       !pv_is_guest(recorder, thread);
}

static void arm(struct pv_tracee *thread, const pv_addr *places, size_t count, bool from_start)
{
	struct pv_approach *approach = &thread->approach;
	if (ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(approach->mask), &approach->mask) != 0 ||
	    !pv_tracee_break_at(thread, places, count))
		return;
	approach->armed = count;
	approach->from_start = from_start;
	approach->passes = 0;
	/* A trap that is blocked loses its handler. */
	uint64_t mask = approach->mask & ~PV_SIGNAL_BIT(SIGTRAP);
	if (mask != approach->mask)
		ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask), &mask);
}

void pv_safe_point_cancel(struct pv_tracee *thread)
{
	struct pv_approach *approach = &thread->approach;
	if (!approach->armed)
		return;
	approach->armed = 0;
	pv_tracee_break_at(thread, NULL, 0);
	if (approach->mask & PV_SIGNAL_BIT(SIGTRAP))
		ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(approach->mask), &approach->mask);
}

static bool is_among(pv_addr address, const pv_addr *places, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (address == places[i])
			return true;
	return false;
}

static bool is_retry(const struct pv_recorder *recorder, pv_addr address)
{
	return is_among(address, recorder->space.safe.retries, PV_SAFE_POINT_RETRIES);
}

void pv_safe_point_depart(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	const struct pv_safe_point *safe = &recorder->space.safe;
	int64_t crowd;
	thread->approach.passed = false;
	if (!safe->crowd || recorder->threads.count == 1 || !has_safe_point(recorder, thread) ||
	    !pv_peek(recorder, safe->crowd, &crowd, sizeof(crowd)) || crowd <= 1)
		return;
	if (!is_retry(recorder, thread->regs.rip)) {
		arm(thread, safe->retries, PV_SAFE_POINT_RETRIES, true);
		return;
	}
	/* A replay would take the event's start for the next pass, so first move the thread on. */
	pv_addr next = following(recorder, thread->regs.rip);
	if (next)
		arm(thread, &next, 1, true);
}

void pv_safe_point_await(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	if (has_safe_point(recorder, thread) && !thread->approach.armed &&
	    read_counters(recorder, thread->approach.counters))
		arm(thread, &recorder->space.counted_place, 1, false);
}

/* Makes the counters the next event's clues. False if this pass cannot be told from another. */
static bool name_pass(struct pv_recorder *recorder, const struct pv_approach *approach)
{
	struct pv_checks *checks = &recorder->checks;
	checks->busy_regs = checks->clue_count = 0;
	if (approach->from_start)
		return true;
	checks->clue_count = recorder->space.safe.counter_count;
	return read_counters(recorder, checks->clues) &&
	       memcmp(checks->clues, approach->counters,
		      checks->clue_count * sizeof(*checks->clues)) != 0;
}

bool pv_safe_point_reached(struct pv_recorder *recorder, struct pv_tracee *thread,
			   const struct user_regs_struct *regs)
{
	struct pv_approach *approach = &thread->approach;
	if (!is_among(regs->rip, thread->breakpoints, approach->armed))
		return false;
	approach->passed = true;
	if (recorder->recording && !name_pass(recorder, approach)) {
		if (++approach->passes >= MOST_PASSES && !pv_holds_up_others(recorder))
			pv_safe_point_cancel(thread);
		return false;
	}
	pv_safe_point_cancel(thread);
	thread->regs = *regs;
	recorder->checks.is_safe_point = true;
	pv_log_event(recorder, thread, PV_EVENT_PREEMPTED, 0);
	recorder->checks.is_safe_point = false;
	thread->phase = PV_PHASE_READY;
	if (approach->from_start ? is_retry(recorder, regs->rip) : pv_slice_is_over(recorder))
		recorder->turn = NULL;
	return true;
}

uint64_t pv_safe_point_watch(struct pv_recorder *recorder)
{
	struct pv_tracee *thread = recorder->turn;
	if (!thread || !has_safe_point(recorder, thread) || thread->phase != PV_PHASE_RUNNING ||
	    thread->dead || thread->call.restarting || thread->approach.armed ||
	    recorder->relay.program_stopped)
		return UINT64_MAX;
	uint64_t now = pv_clock_ns();
	uint64_t due = PV_MAX(pv_quiet_since(recorder), thread->approach.tried_ns) + EVENT_NS;
	if (now < due)
		return due - now;
	thread->approach.tried_ns = now;
	if (!pv_tracee_interrupt(recorder, thread))
		return 0;
	pv_safe_point_await(recorder, thread);
	pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
	return EVENT_NS;
}
