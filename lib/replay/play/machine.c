#include "replay/play/machine.h"

#include <signal.h>
#include <string.h>
#include <xxhash.h>

#include "replay/play/effects.h"

#define SYSCALL_LENGTH 2
#define INT3_LENGTH 1

static struct pv_recorded_thread *find_thread(struct pv_machine *machine, int64_t id)
{
	pv_vec_each(thread, &machine->threads)
		if (thread->id == id)
			return thread;
	return NULL;
}

static struct pv_error *keep_xstate(struct pv_recorded_thread *thread, const uint8_t *area,
				    size_t size)
{
	uint8_t *copy = realloc(thread->xstate, size + 1);
	if (!copy)
		return pv_error_no_memory();
	thread->xstate = memcpy(copy, area, size);
	thread->xstate_size = size;
	return NULL;
}

struct pv_error *pv_machine_thread(struct pv_machine *machine, int64_t id,
				   struct pv_recorded_thread **thread)
{
	uint8_t area[PV_XSTATE_MAX];
	size_t size = 0;
	*thread = find_thread(machine, id);
	if (!*thread || id != machine->thread)
		return NULL;
	(*thread)->regs = machine->task.regs;
	PV_TRY(pv_task_get_xstate(&machine->task, area, &size));
	return keep_xstate(*thread, area, size);
}

static struct pv_error *switch_to(struct pv_machine *machine, int32_t id)
{
	struct pv_recorded_thread *thread;
	if (id == machine->thread)
		return NULL;
	PV_TRY(pv_machine_thread(machine, machine->thread, &thread));
	thread = find_thread(machine, id);
	if (!thread || !thread->xstate)
		return pv_error(PV_ERR_BAD_FILE,
				"The recording is damaged: event %" PRIu64
				" runs thread %d, which has not started. Record again.",
				machine->event, id);
	machine->thread = id;
	machine->task.regs = thread->regs;
	machine->task.regs_stale = true;
	return pv_task_set_xstate(&machine->task, thread->xstate, thread->xstate_size);
}

static struct pv_error *apply_to_thread(struct pv_machine *machine, const struct pv_effect *effect)
{
	struct pv_recorded_thread *thread = find_thread(machine, effect->thread);
	bool current = effect->thread == machine->thread;
	if (!thread) {
		if (!pv_vec_push(&machine->threads,
				 (struct pv_recorded_thread){.id = effect->thread}))
			return pv_error_no_memory();
		thread = &machine->threads.items[machine->threads.count - 1];
	}
	if (effect->kind == PV_EFFECT_REGS) {
		*(current ? &machine->task.regs : &thread->regs) = effect->regs;
		machine->task.regs_stale = true;
	} else if (effect->kind == PV_EFFECT_XSTATE) {
		return current ? pv_task_set_xstate(&machine->task, effect->bytes, effect->size)
			       : keep_xstate(thread, effect->bytes, effect->size);
	} else {
		const struct pv_recorded_thread *end =
			machine->threads.items + --machine->threads.count;
		free(thread->xstate);
		memmove(thread, thread + 1, (end - thread) * sizeof(*thread));
	}
	return NULL;
}

static struct pv_error *enter_event(struct pv_machine *machine, uint64_t number)
{
	const struct pv_event *event;
	PV_TRY(pv_recording_event(machine->recording, number, &event));
	PV_TRY(pv_lookout_dismiss(&machine->lookout, &machine->task));
	machine->event = number;
	for (size_t i = 0; i < event->effect_count; i++) {
		const struct pv_effect *effect = &event->effects[i];
		PV_TRY(pv_effect_is_on_memory(effect) ? pv_effect_apply(machine, effect)
						      : apply_to_thread(machine, effect));
	}
	machine->kind = event->kind;
	machine->signal = event->signal;
	machine->duration_ns = event->time_ns - machine->time_ns;
	machine->time_ns = event->time_ns;
	machine->lookout.head = machine->near_miss = 0;
	if (event->kind == PV_EVENT_PREEMPTED)
		PV_TRY(pv_lookout_post(&machine->lookout, &machine->task, event));
	machine->last_instruction = 0;
	if (event->kind == PV_EVENT_SYSCALL)
		machine->last_instruction = event->regs.r[PV_RIP] - SYSCALL_LENGTH;
	else if (event->kind == PV_EVENT_FAULT && event->signal == SIGTRAP)
		machine->last_instruction = event->regs.r[PV_RIP] - INT3_LENGTH;
	PV_TRY(pv_task_trap_instructions(&machine->task,
					 event->kind == PV_EVENT_FAULT && event->signal == SIGSEGV,
					 pv_recording_info(machine->recording)->cpuid_trapped));
	return switch_to(machine, event->thread);
}

struct pv_error *pv_machine_advance(struct pv_machine *machine)
{
	return enter_event(machine, machine->event + 1);
}

struct pv_error *pv_machine_boot(struct pv_machine *machine, struct pv_recording *recording)
{
	const struct pv_recording_info *info = pv_recording_info(recording);
	*machine = (struct pv_machine){.recording = recording};
	PV_TRY(pv_task_spawn(&machine->task));
	return enter_event(machine, info->first_event);
}

struct pv_error *pv_machine_fork(struct pv_machine *machine, struct pv_machine *copy)
{
	*copy = *machine;
	copy->charge = 0;
	memset(&copy->threads, 0, sizeof(copy->threads));
	memset(&copy->images, 0, sizeof(copy->images));
	PV_TRY(pv_task_fork(&machine->task, &copy->task));
	pv_vec_each(image, &machine->images)
		if (!pv_vec_push(&copy->images, *image))
			return pv_error_no_memory();
	pv_vec_each(thread, &machine->threads) {
		if (!pv_vec_push(&copy->threads, (struct pv_recorded_thread){.id = thread->id,
									     .regs = thread->regs}))
			return pv_error_no_memory();
		if (thread->xstate)
			PV_TRY(keep_xstate(&copy->threads.items[copy->threads.count - 1],
					   thread->xstate, thread->xstate_size));
	}
	return NULL;
}

pid_t pv_machine_deinit(struct pv_machine *machine)
{
	pv_vec_each(thread, &machine->threads)
		free(thread->xstate);
	pv_vec_deinit(&machine->threads);
	pv_vec_deinit(&machine->images);
	return pv_task_kill(&machine->task);
}

struct pv_error *pv_machine_diverged(const struct pv_machine *machine, const char *what)
{
	return pv_error(PV_ERR_DIVERGED,
			"The replay diverged from the recording at event %" PRIu64 " (pc 0x%" PRIx64
			"): %s differs. Nothing from there on can be trusted. Record again, on "
			"this machine; memory shared with another process is one cause.",
			machine->event, machine->task.regs.r[PV_RIP], what);
}

static bool hash_range(struct pv_task *task, struct pv_range range, XXH3_state_t *state)
{
	uint8_t buffer[32768];
	for (uint64_t done = 0; done < range.size; done += sizeof(buffer)) {
		size_t size = PV_MIN(range.size - done, sizeof(buffer));
		if (!pv_task_read(task, range.address + done, buffer, size))
			return false;
		XXH3_64bits_update(state, buffer, size);
	}
	return true;
}

/* Memory that cannot be read gives a hash that is not the event's. */
static struct pv_error *hash_memory(struct pv_machine *machine, const struct pv_event *event,
				    uint64_t *hash)
{
	XXH3_state_t *state = XXH3_createState();
	if (!state)
		return pv_error_no_memory();
	XXH3_64bits_reset(state);
	bool readable = true;
	for (size_t i = 0; readable && i < event->checked_count; i++)
		readable = hash_range(&machine->task, event->checked[i], state);
	*hash = readable ? XXH3_64bits_digest(state) : ~event->hash;
	XXH3_freeState(state);
	return NULL;
}

static bool fits_clues(struct pv_machine *machine, const struct pv_event *event)
{
	if (memcmp(&machine->task.regs, &event->regs, (PV_RIP + 1) * sizeof(uint64_t)) != 0)
		return false;
	for (size_t i = 0; i < event->clue_count; i++) {
		uint64_t word;
		if (!pv_task_read(&machine->task, event->clues[i].address, &word, sizeof(word)) ||
		    word != event->clues[i].value)
			return false;
	}
	return true;
}

struct pv_error *pv_machine_is_preempted(struct pv_machine *machine, bool *preempted)
{
	const struct pv_event *event;
	uint64_t hash = 0;
	*preempted = false;
	PV_TRY(pv_recording_event(machine->recording, machine->event, &event));
	if (!fits_clues(machine, event))
		return NULL;
	PV_TRY(hash_memory(machine, event, &hash));
	*preempted = hash == event->hash;
	/* The same state twice is a loop that will never reach another. */
	if (!*preempted && hash == machine->near_miss)
		return pv_machine_diverged(machine, "the content of memory");
	machine->near_miss = hash;
	return NULL;
}

bool pv_machine_is_at_preemption(struct pv_machine *machine)
{
	const struct pv_event *event;
	uint64_t hash = 0;
	return machine->lookout.head && machine->lookout.head == machine->task.regs.r[PV_RIP] &&
	       pv_succeeded(pv_recording_event(machine->recording, machine->event, &event)) &&
	       fits_clues(machine, event) && pv_succeeded(hash_memory(machine, event, &hash)) &&
	       hash == event->hash;
}

struct pv_error *pv_machine_verify(struct pv_machine *machine, enum pv_task_stop stop)
{
	const struct pv_event *event;
	PV_TRY(pv_recording_event(machine->recording, machine->event, &event));
	bool at_syscall = stop == PV_TASK_SYSCALL;
	if (at_syscall != (event->kind == PV_EVENT_SYSCALL) || event->kind == PV_EVENT_PREEMPTED)
		return pv_machine_diverged(machine, "the reason for stopping");
	/* Not eflags, nor its copy in r11: CPUs differ in the flags that they leave undefined. */
	for (enum pv_reg reg = 0; reg <= PV_RIP; reg++)
		if (machine->task.regs.r[reg] != event->regs.r[reg] &&
		    !(at_syscall && reg == PV_R11) &&
		    (!event->was_spinning || reg == PV_RIP || reg == PV_RSP))
			return pv_machine_diverged(machine, pv_reg_name(reg));
	uint64_t hash = event->hash;
	if (event->checked_count)
		PV_TRY(hash_memory(machine, event, &hash));
	return hash == event->hash ? NULL : pv_machine_diverged(machine, "the content of memory");
}
