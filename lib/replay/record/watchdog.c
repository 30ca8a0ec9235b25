/*
 * A thread keeps its turn until its next event. One that has none, such as a loop that waits for
 * a flag, holds up the signals and the threads that could end it.
 */
#include "replay/record/recorder.h"

#define SECOND (1000 * PV_MILLISECOND)
#define LONG_RUN_NS (50 * PV_MILLISECOND)
/*
 * Preempting reads all of memory three times, so a thread first gets this long for each page. That
 * is more than a collection takes, and leaves the program most of the time.
 */
#define PATIENCE_PER_PAGE_NS 20000
#define PATIENCE_AFTER_FAILURE 8
/* Longer than most garbage collections, which have no events either. */
#define SPIN_NS (5 * SECOND)
/* One request can reach us twice, as from timeout(1). */
#define REPEAT_NS (100 * PV_MILLISECOND)

bool pv_holds_up_others(const struct pv_recorder *recorder)
{
	pv_vec_each(thread, &recorder->threads)
		if (pv_tracee_can_go(*thread))
			return true;
	return pv_signals_waiting(recorder->turn);
}

static void break_in(struct pv_recorder *recorder, struct pv_tracee *thread, uint64_t quiet_ns)
{
	struct pv_look look;
	uint64_t start = pv_clock_ns();
	bool is_due = start >= recorder->next_preemption_ns &&
		      quiet_ns >= pv_proc_own_pages(thread->tid) * PATIENCE_PER_PAGE_NS;
	/* A look would lose count of the passes, so a distant safe point would never be reached. */
	if (thread->approach.armed && !is_due)
		return;
	if (!pv_look_begin(&look, recorder, thread))
		return;
	if (!pv_spin_break(&look) && is_due && !pv_preempt(&look))
		recorder->next_preemption_ns =
			start + (pv_clock_ns() - start) * PATIENCE_AFTER_FAILURE;
	pv_look_end(&look);
}

void pv_watch_turn(struct pv_recorder *recorder)
{
	struct pv_tracee *thread = recorder->turn;
	uint64_t quiet_ns = pv_clock_ns() - pv_quiet_since(recorder);
	if (!recorder->recording || !thread || thread->stop || thread->dead ||
	    quiet_ns < LONG_RUN_NS)
		return;
	if (thread->phase == PV_PHASE_IN_CALL && thread->call.rule->flags & PV_CALL_UNSUPPORTED)
		pv_call_unsupported(recorder, &thread->call);
	if (thread->phase != PV_PHASE_RUNNING || recorder->relay.program_stopped)
		return;
	pv_signals_hurry_fatal(thread);
	if (!pv_holds_up_others(recorder))
		return;
	break_in(recorder, thread, quiet_ns);
	if (quiet_ns < SPIN_NS || recorder->warned_of_spin || !recorder->turn)
		return;
	recorder->warned_of_spin = true;
	pv_notice(recorder,
		  "Thread %d has made no system call for %llu seconds, and a signal or another "
		  "thread is waiting until it does. If it is spinning, press Ctrl-C twice.",
		  thread->tid, SPIN_NS / SECOND);
}

void pv_watch_interrupt(struct pv_recorder *recorder)
{
	uint64_t now = pv_clock_ns(), previous = recorder->interrupt_ns;
	const struct pv_tracee *thread = recorder->turn;
	if (now - previous < REPEAT_NS)
		return;
	recorder->interrupt_ns = now;
	if (thread && thread->phase == PV_PHASE_RUNNING && pv_quiet_since(recorder) < previous)
		pv_cannot_record(recorder,
				 "was interrupted twice while thread %d made no system call",
				 thread->tid);
}
