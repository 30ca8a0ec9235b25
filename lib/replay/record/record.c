/* The recorder's main loop: whose turn it is, and what each stop means. */
#include "replay/record/recorder.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TICK_NS (25 * PV_MILLISECOND)
#define FLUSH_NS (250 * PV_MILLISECOND)

static void on_exec(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	if (pv_is_guest(recorder, thread)) {
		pv_tracee_resume(thread, PTRACE_DETACH, 0);
		thread->dead = true;
		return;
	}
	thread->call.execed = true;
	pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
}

static void on_stop(struct pv_recorder *recorder, struct pv_tracee *thread, int stop)
{
	if (stop >> 16 == PTRACE_EVENT_EXEC)
		on_exec(recorder, thread);
	else if (stop >> 16)
		pv_child_born(recorder, thread);
	else if (WSTOPSIG(stop) != PV_SYSCALL_STOP)
		pv_signal_stop(recorder, thread, WSTOPSIG(stop));
	else if (thread->phase == PV_PHASE_IN_CALL)
		pv_call_leave(recorder, thread);
	else
		pv_call_enter(recorder, thread);
}

static void advance(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	int stop = thread->stop;
	thread->stop = 0;
	if (stop) {
		on_stop(recorder, thread, stop);
		return;
	}
	pv_signals_send_again(thread);
	pv_signals_note_departure(thread);
	thread->phase = PV_PHASE_RUNNING;
	pv_safe_point_depart(recorder, thread);
	pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
}

/* NULL if there is nothing to do but wait. */
static struct pv_tracee *choose(struct pv_recorder *recorder)
{
	if (recorder->recording && recorder->turn)
		return pv_tracee_can_go(recorder->turn) ? recorder->turn : NULL;
	for (size_t i = 0; i < recorder->threads.count; i++) {
		size_t index = (recorder->next_thread + i) % recorder->threads.count;
		if (!pv_tracee_can_go(recorder->threads.items[index]))
			continue;
		recorder->next_thread = index + 1;
		recorder->turn_ns = pv_clock_ns();
		recorder->overtime = 0;
		return recorder->turn = recorder->threads.items[index];
	}
	return NULL;
}

static void bury_dead(struct pv_recorder *recorder)
{
	for (size_t i = recorder->threads.count; i--;) {
		struct pv_tracee *thread = recorder->threads.items[i];
		if (!thread->dead)
			continue;
		pv_thread_left(recorder, thread);
		if (recorder->turn == thread)
			recorder->turn = NULL;
		recorder->threads.items[i] = recorder->threads.items[--recorder->threads.count];
		pv_tracee_destroy(thread);
	}
}

/* A guest that outlives the program would die with us, so we see it off. */
static bool has_work(const struct pv_recorder *recorder)
{
	pv_vec_each(thread, &recorder->threads)
		if ((*thread)->phase != PV_PHASE_NEWBORN)
			return true;
	return !recorder->exited;
}

static void idle(struct pv_recorder *recorder, uint64_t longest_ns)
{
	uint64_t due_ns = pv_safe_point_watch(recorder);
	pv_wait(recorder, PV_MIN(due_ns, longest_ns));
}

static void run(struct pv_recorder *recorder)
{
	uint64_t tick_ns = pv_clock_ns(), flush_ns = tick_ns;
	while (has_work(recorder)) {
		struct pv_tracee *thread = choose(recorder);
		uint64_t patience_ns = pv_offspring_watch(recorder);
		if (thread)
			advance(recorder, thread);
		else
			idle(recorder, PV_MIN(patience_ns, TICK_NS));
		uint64_t now = pv_clock_ns();
		/* A timer's signal would otherwise be in the way at every tick. */
		if (now - tick_ns >= TICK_NS && !(recorder->turn && recorder->turn->stop)) {
			tick_ns = now;
			pv_relay_signals(recorder);
			pv_watch_turn(recorder);
		}
		if (now - flush_ns >= FLUSH_NS) {
			flush_ns = now;
			pv_log_flush(recorder);
		}
		if (recorder->exited)
			pv_log_finish(recorder);
		bury_dead(recorder);
	}
}

/* A ptrace stop costs half as much when it need not wake another CPU. */
static void pin(struct pv_recorder *recorder)
{
	int cpu = sched_getcpu();
	if (cpu < 0 || sched_getaffinity(0, sizeof(cpu_set_t), &recorder->inherited.affinity) != 0)
		return;
	CPU_SET(cpu, &recorder->pin);
	recorder->pinned = sched_setaffinity(0, sizeof(cpu_set_t), &recorder->pin) == 0;
}

/* Keeps our files off the standard descriptors. Those that were closed close again on exec. */
static void fill_stdio(void)
{
	int fd = 0;
	while (fd >= 0 && fd <= STDERR_FILENO)
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (fd >= 0)
		close(fd);
}

static void note_start(struct pv_recorder *recorder)
{
	struct pv_text *notes = pv_writer_notes(recorder->log.writer);
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	recorder->log.start_ns = pv_clock_ns();
	pv_note_start(notes,
		      &(struct pv_start_note){recorder->pid,
					      now.tv_sec * 1000 * PV_MILLISECOND + now.tv_nsec});
	pv_note_command(notes, recorder->options->argv);
	struct pv_cpu cpu;
	pv_cpu_describe(&cpu);
	pv_note_cpu(notes, &cpu);
}

static void deinit(struct pv_recorder *recorder)
{
	pv_vec_each(thread, &recorder->threads)
		pv_tracee_destroy(*thread);
	pv_vec_deinit(&recorder->threads);
	pv_log_drop_effects(recorder);
	pv_vec_deinit(&recorder->log.effects);
	pv_writer_destroy(recorder->log.writer);
	pv_vec_deinit(&recorder->checks.ranges);
	pv_regions_deinit(&recorder->checks.regions);
	pv_offspring_deinit(&recorder->offspring);
	pv_files_deinit(&recorder->files);
	pv_address_space_close(&recorder->space);
	if (recorder->pinned)
		sched_setaffinity(0, sizeof(cpu_set_t), &recorder->inherited.affinity);
	pv_wait_deinit(recorder);
}

struct pv_error *pv_record(const struct pv_record_options *options, struct pv_record_result *result)
{
	struct pv_recorder recorder = {
		.options = options, .recording = true, .space = {.memory = -1, .pagemap = -1}};
	fill_stdio();
	pv_wait_init(&recorder);
	pin(&recorder);
	struct pv_error *error = pv_writer_create(options->directory, &recorder.log.writer);
	if (!error)
		error = pv_launch(&recorder);
	if (!error) {
		note_start(&recorder);
		pv_own_traps_begin(options->catch_segv);
		run(&recorder);
		pv_own_traps_end();
		result->wait_status = recorder.wait_status;
		result->saved = pv_writer_saved_events(recorder.log.writer);
	}
	deinit(&recorder);
	return error;
}
