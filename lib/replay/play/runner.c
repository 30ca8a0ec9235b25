#include "replay/play/runner.h"

#include <string.h>

#include "replay/play/masked.h"

#define PUSHF 0x9c
#define RET 0xc3
/* A preempted thread that has run this long without a stop has missed its place. */
#define PATIENCE_NS UINT64_C(20000000000)
#define PATIENCE_FACTOR 200

/* The little that stepping has to know about an instruction. */
struct instruction {
	uint8_t opcode;
	size_t repeated_length; /* of a rep-prefixed string instruction, else 0 */
};

static struct instruction peek_instruction(struct pv_task *task)
{
	static const uint8_t prefixes[] = {0xf2, 0xf3, 0x66, 0x67, 0x26,
					   0x2e, 0x36, 0x3e, 0x64, 0x65};
	uint8_t bytes[PV_LONGEST_INSTRUCTION] = {0};
	pv_addr pc = task->regs.r[PV_RIP];
	if (!pv_task_read(task, pc, bytes, sizeof(bytes)))
		pv_task_read(task, pc, bytes,
			     PV_MIN(sizeof(bytes), PV_PAGE_SIZE - pc % PV_PAGE_SIZE));
	size_t at = 0;
	bool repeated = false;
	while (at < sizeof(bytes) - 1 &&
	       (memchr(prefixes, bytes[at], sizeof(prefixes)) || (bytes[at] & 0xf0) == 0x40))
		repeated |= (bytes[at++] & 0xfe) == 0xf2;
	uint8_t opcode = bytes[at];
	bool string = opcode >= 0xa4 && opcode <= 0xaf && (opcode & 0xfe) != 0xa8;
	return (struct instruction){opcode, repeated && string ? at + 1 : 0};
}

struct pv_error *pv_runner_add(struct pv_runner *runner, struct pv_trap trap, size_t *index)
{
	for (*index = 0; *index < runner->traps.count; ++*index)
		if (pv_trap_equal(&runner->traps.items[*index].trap, &trap))
			return NULL;
	struct pv_armed armed = {.trap = trap, .slot = pv_runner_watch_count(runner)};
	return pv_vec_push(&runner->traps, armed) ? NULL : pv_error_no_memory();
}

size_t pv_runner_watch_count(const struct pv_runner *runner)
{
	size_t count = 0;
	pv_vec_each(armed, &runner->traps)
		count += pv_trap_is_data(&armed->trap);
	return count;
}

void pv_runner_deinit(struct pv_runner *runner)
{
	pv_vec_deinit(&runner->traps);
}

struct pv_error *pv_runner_start(struct pv_runner *runner, struct pv_machine *machine)
{
	struct pv_watch watches[PV_DEBUG_REGISTERS];
	size_t count = pv_runner_watch_count(runner);
	if (count > PV_DEBUG_REGISTERS)
		return pv_error(PV_ERR_UNSUPPORTED,
				"The CPU can watch %d aligned words at once, and these watchpoints "
				"need %zu. Watch less.",
				PV_DEBUG_REGISTERS, count);
	*runner = (struct pv_runner){.traps = runner->traps,
				     .machine = machine,
				     .finished = !pv_event_runs(machine->kind)};
	pv_vec_each(armed, &runner->traps) {
		const struct pv_trap *trap = &armed->trap;
		armed->count = 0;
		armed->fired = false;
		runner->stepping |= trap->kind == PV_TRAP_STEP;
		if (pv_trap_is_data(trap))
			watches[armed->slot] = (struct pv_watch){trap->address, trap->size,
								 trap->kind == PV_TRAP_ACCESS};
	}
	return pv_task_watch(&machine->task, watches, count);
}

static pv_addr breakpoint_of(const struct pv_runner *runner, const struct pv_trap *trap)
{
	if (trap->kind == PV_TRAP_LAST)
		return runner->machine->last_instruction;
	return trap->kind == PV_TRAP_CODE ? trap->address : 0;
}

static bool has_trap(const struct pv_runner *runner, pv_addr address)
{
	pv_vec_each(armed, &runner->traps)
		if (address && breakpoint_of(runner, &armed->trap) == address)
			return true;
	return false;
}

static bool has_breakpoint(const struct pv_runner *runner, pv_addr address)
{
	return (address && address == runner->machine->lookout.head) || has_trap(runner, address);
}

/* The lookout's jump cannot share its bytes with a breakpoint. */
static bool uses_lookout(const struct pv_runner *runner)
{
	const struct pv_lookout *lookout = &runner->machine->lookout;
	for (unsigned i = 0; lookout->area && i < PV_JUMP_LENGTH; i++)
		if (has_trap(runner, lookout->head + i))
			return false;
	return lookout->area;
}

static struct pv_error *patch_code(struct pv_runner *runner)
{
	struct pv_task *task = &runner->machine->task;
	if (runner->patched)
		return NULL;
	for (size_t i = task->patches.count; i--;)
		if (!has_trap(runner, task->patches.items[i].address))
			pv_task_unpatch(task, task->patches.items[i].address);
	pv_vec_each(armed, &runner->traps)
		if (breakpoint_of(runner, &armed->trap))
			PV_TRY(pv_task_patch(task, breakpoint_of(runner, &armed->trap)));
	if (runner->machine->lookout.head && !uses_lookout(runner))
		PV_TRY(pv_task_patch(task, runner->machine->lookout.head));
	runner->patched = true;
	return NULL;
}

static struct pv_error *finish(struct pv_runner *runner, enum pv_task_stop stop)
{
	runner->finished = true;
	return pv_machine_verify(runner->machine, stop);
}

static struct pv_error *check_patience(struct pv_runner *runner, enum pv_task_stop stop)
{
	const struct pv_machine *machine = runner->machine;
	runner->quiet_ticks = stop == PV_TASK_TICK ? runner->quiet_ticks + 1 : 0;
	if (machine->lookout.head && runner->quiet_ticks * PV_TASK_TICK_NS >
					     PATIENCE_NS + PATIENCE_FACTOR * machine->duration_ns)
		return pv_machine_diverged(machine, "the state of a loop");
	return NULL;
}

/* Says if the CPU reported any, whether or not they count. */
static bool take_watch_hits(struct pv_runner *runner)
{
	struct pv_task *task = &runner->machine->task;
	unsigned hits = pv_task_take_watch_hits(task);
	pv_vec_each(armed, &runner->traps)
		if (pv_trap_is_data(&armed->trap) && hits >> armed->slot & 1 &&
		    !pv_was_masked_off(task, armed->trap.address, armed->trap.size))
			runner->watch_hits |= 1U << armed->slot;
	return hits;
}

/* Runs until a patch, a watch, a tick or the end of the event. */
static struct pv_error *run_freely(struct pv_runner *runner, bool with_lookout,
				   enum pv_task_stop *stop)
{
	struct pv_task *task = &runner->machine->task;
	bool at_head = false;
	PV_TRY(with_lookout ? pv_lookout_resume(&runner->machine->lookout, task, stop, &at_head)
			    : pv_task_resume(task, false, stop));
	PV_TRY(check_patience(runner, *stop));
	if (*stop == PV_TASK_TICK)
		return NULL;
	if (*stop == PV_TASK_TRAP && at_head) {
		/* The lookout's reading of a clue is none of the program's doing. */
		pv_task_take_watch_hits(task);
		return NULL;
	}
	if (*stop != PV_TASK_TRAP)
		return finish(runner, *stop);
	if (take_watch_hits(runner))
		return NULL;
	if (!pv_task_patched(task, task->regs.r[PV_RIP] - 1))
		return finish(runner, *stop);
	task->regs.r[PV_RIP]--;
	task->regs_stale = true;
	return NULL;
}

/*
 * How far a string instruction has got when a trap interrupts it varies from run to run, so there
 * are no positions inside one.
 */
static struct pv_error *run_to(struct pv_runner *runner, pv_addr next)
{
	struct pv_task *task = &runner->machine->task;
	enum pv_task_stop stop;
	PV_TRY(pv_task_patch(task, next));
	runner->patched = false;
	while (!runner->finished && task->regs.r[PV_RIP] != next)
		PV_TRY(run_freely(runner, false, &stop));
	return NULL;
}

/* Stepping past a breakpoint costs more than reaching it, and a return is easily done by hand. */
static bool return_by_hand(struct pv_runner *runner)
{
	struct pv_task *task = &runner->machine->task;
	uint64_t *regs = task->regs.r, address;
	uint8_t opcode = 0;
	pv_vec_each(armed, &runner->traps)
		if (armed->trap.kind == PV_TRAP_ACCESS)
			return false;
	if (!pv_task_read(task, regs[PV_RIP], &opcode, 1) || opcode != RET ||
	    !pv_task_read(task, regs[PV_RSP], &address, sizeof(address)) || address >> 47)
		return false;
	regs[PV_RIP] = address;
	regs[PV_RSP] += sizeof(address);
	task->regs_stale = true;
	return true;
}

static struct pv_error *step(struct pv_runner *runner)
{
	struct pv_task *task = &runner->machine->task;
	struct instruction instruction = peek_instruction(task);
	pv_addr pc = task->regs.r[PV_RIP];
	enum pv_task_stop stop;
	/* The event ends as at a fault: the instruction is reached, and does not run. */
	if (pc && pc == runner->machine->lookout.head) {
		PV_TRY(pv_machine_is_preempted(runner->machine, &runner->finished));
		if (runner->finished)
			return NULL;
	}
	if (instruction.opcode == RET && pv_task_patched(task, pc) && return_by_hand(runner))
		return NULL;
	if (pv_task_patched(task, pc)) {
		pv_task_unpatch(task, pc);
		runner->patched = false;
	}
	if (instruction.repeated_length)
		return run_to(runner, pc + instruction.repeated_length);
	PV_TRY(pv_task_resume(task, true, &stop));
	if (stop != PV_TASK_TRAP || instruction.opcode == PV_INT3)
		return finish(runner, stop);
	take_watch_hits(runner);

	/* The flags that were pushed have the trap flag set, which the recorded run's did not. */
	uint8_t flags;
	pv_addr second_byte = task->regs.r[PV_RSP] + 1;
	if (instruction.opcode == PUSHF && pv_task_read(task, second_byte, &flags, 1))
		pv_task_write(task, second_byte, &(uint8_t){flags & ~1}, 1);
	return NULL;
}

bool pv_runner_inside_instruction(struct pv_runner *runner)
{
	return peek_instruction(&runner->machine->task).repeated_length;
}

/* Counts the traps that fire at a position that has just been reached. */
static bool fire(struct pv_runner *runner)
{
	pv_addr pc = runner->machine->task.regs.r[PV_RIP];
	unsigned hits = runner->watch_hits;
	bool any = false;
	/* We cannot tell a hit just before a string instruction from one inside it: both wait. */
	if (hits && pv_runner_inside_instruction(runner))
		hits = 0;
	runner->watch_hits &= ~hits;
	pv_vec_each(armed, &runner->traps) {
		if (pv_trap_is_data(&armed->trap))
			armed->fired = hits >> armed->slot & 1;
		else
			armed->fired = armed->trap.kind == PV_TRAP_STEP ||
				       (pc && breakpoint_of(runner, &armed->trap) == pc);
		armed->count += armed->fired;
		any |= armed->fired;
		runner->gave_last |= armed->fired && armed->trap.kind == PV_TRAP_LAST;
	}
	return any;
}

/* The last position is one that was not moved to: where the run began, or a faulting instruction.
 */
static bool fire_last(struct pv_runner *runner)
{
	const struct pv_machine *machine = runner->machine;
	bool any = false;
	if (runner->gave_last ||
	    !(runner->finished || machine->last_instruction == machine->task.regs.r[PV_RIP]))
		return false;
	runner->gave_last = true;
	pv_vec_each(armed, &runner->traps) {
		armed->fired = armed->trap.kind == PV_TRAP_LAST;
		armed->count += armed->fired;
		any |= armed->fired;
	}
	return any;
}

struct pv_error *pv_runner_next(struct pv_runner *runner, enum pv_outcome *outcome)
{
	struct pv_task *task = &runner->machine->task;
	*outcome = PV_OUTCOME_FIRED;
	while (!fire_last(runner)) {
		enum pv_task_stop stop;
		if (runner->finished || (task->ticked && !runner->watch_hits)) {
			*outcome = runner->finished ? PV_OUTCOME_FINISHED : PV_OUTCOME_TICK;
			task->ticked = false;
			break;
		}
		if (runner->stepping || runner->watch_hits ||
		    has_breakpoint(runner, task->regs.r[PV_RIP])) {
			PV_TRY(step(runner));
			runner->moved |= !runner->finished;
		} else {
			struct pv_regs before = task->regs;
			PV_TRY(patch_code(runner));
			PV_TRY(run_freely(runner, uses_lookout(runner), &stop));
			runner->moved |=
				memcmp(&before, &task->regs, (PV_RIP + 1) * sizeof(uint64_t)) != 0;
		}
		if (!runner->finished && fire(runner))
			break;
	}
	return NULL;
}
