/*
 * Some runtimes run for ever without a system call, but often pass through their collector. There
 * we can end an event cheaply: to deliver a signal, to let another thread run, or only to keep
 * events short for the replayer.
 *
 * Until we want that, the thread runs untouched. Then we note the runtime's counters and set a
 * hardware breakpoint. The first pass at which they differ is the first ever with those values, so
 * they name it. It is logged as a preemption whose clues are the counters, and that needs no hash
 * of all memory.
 */
#include "replay/record/recorder.h"

#include <string.h>
#include <sys/ptrace.h>

#include "base/file.h"

#define EVENT_NS (10 * PV_MILLISECOND)
#define LONGEST_PROLOGUE 16 /* instructions */
/* A loop that passes this often and counts nothing is left alone for a while. */
#define MOST_PASSES 16

/*
 * A replay watches for the place with a jump, which needs a long instruction. It also stays off the
 * entry, where breakpoints are usually put. Any place is correct, and the entry is always passed.
 */
static pv_addr choose_place(const struct pv_recorder *recorder, pv_addr function)
{
	struct pv_instruction instruction;
	pv_addr place = function;
	for (int i = 0; i < LONGEST_PROLOGUE; i++, place += instruction.length) {
		if (!pv_peek_instruction(recorder, place, &instruction))
			break;
		if (i && instruction.is_movable)
			return place;
		if (instruction.is_branch)
			break;
	}
	return function;
}

void pv_safe_point_seek(struct pv_recorder *recorder, const struct pv_image *program)
{
	struct pv_safe_place *safe = &recorder->space.safe;
	struct pv_symbols *symbols;
	if (!recorder->options->find_safe_place ||
	    !pv_go_on_unless(recorder, pv_symbols_create(program, 1, &symbols)))
		return;
	if (recorder->options->find_safe_place(symbols, safe)) {
		safe->code = choose_place(recorder, safe->code);
		pv_spins_patch_within(recorder, (struct pv_range){safe->relax, safe->relax_size});
	}
	pv_symbols_destroy(symbols);
}

/* False until the runtime has started. */
static bool read_counters(const struct pv_recorder *recorder, struct pv_clue *clues)
{
	const struct pv_safe_place *safe = &recorder->space.safe;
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
	return recorder->recording && recorder->space.safe.code && !pv_is_guest(recorder, thread);
}

void pv_safe_point_await(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	struct pv_approach *approach = &thread->approach;
	if (!has_safe_point(recorder, thread) || approach->armed ||
	    !read_counters(recorder, approach->counters) ||
	    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(approach->mask), &approach->mask) != 0 ||
	    !pv_tracee_break_at(thread, recorder->space.safe.code))
		return;
	approach->armed = true;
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
	approach->armed = false;
	pv_tracee_break_at(thread, 0);
	if (approach->mask & PV_SIGNAL_BIT(SIGTRAP))
		ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(approach->mask), &approach->mask);
}

static bool has_counted(struct pv_recorder *recorder, const struct pv_tracee *thread)
{
	struct pv_checks *checks = &recorder->checks;
	checks->busy_regs = 0;
	checks->clue_count = recorder->space.safe.counter_count;
	return read_counters(recorder, checks->clues) &&
	       memcmp(checks->clues, thread->approach.counters,
		      checks->clue_count * sizeof(*checks->clues)) != 0;
}

bool pv_safe_point_reached(struct pv_recorder *recorder, struct pv_tracee *thread,
			   const struct user_regs_struct *regs)
{
	struct pv_approach *approach = &thread->approach;
	if (!approach->armed || regs->rip != recorder->space.safe.code)
		return false;
	approach->passed = true;
	if (!recorder->recording || !has_counted(recorder, thread)) {
		if (!recorder->recording || ++approach->passes == MOST_PASSES)
			pv_safe_point_cancel(thread);
		return false;
	}
	pv_safe_point_cancel(thread);
	thread->regs = *regs;
	recorder->checks.clues_suffice = true;
	pv_log_event(recorder, thread, PV_EVENT_PREEMPTED, 0);
	recorder->checks.clues_suffice = false;
	thread->phase = PV_PHASE_READY;
	if (pv_slice_is_over(recorder))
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
