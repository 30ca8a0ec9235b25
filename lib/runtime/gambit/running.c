#include "runtime/gambit/running.h"

#include <string.h>

#include "runtime/gambit/spaces.h"

#define MOST_STEPS 200000
#define DEEPEST_C_STACK 4096
#define CHECKED_FRAMES 64
#define SIGNAL_REGISTERS 40 /* their offset in a ucontext_t */
#define PARAMETER_MASK 0xfff

static bool read_word(void *context, pv_addr address, uint64_t *word)
{
	const uint64_t *found = pv_memory_at(context, address);
	*word = found ? *found : 0;
	return found;
}

/* If this is where a signal's handler returns to, goes to what the signal interrupted. */
static bool leave_signal(struct pv_gambit *gambit, struct pv_regs *regs)
{
	static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
	static const enum pv_reg order[] = {PV_R8,  PV_R9,  PV_R10, PV_R11, PV_R12, PV_R13,
					    PV_R14, PV_R15, PV_RDI, PV_RSI, PV_RBP, PV_RBX,
					    PV_RDX, PV_RAX, PV_RCX, PV_RSP, PV_RIP, PV_EFLAGS};
	uint8_t code[sizeof(sigreturn)] = {0};
	pv_addr saved = regs->r[PV_RSP] + SIGNAL_REGISTERS;
	pv_memory_read(&gambit->memory, regs->r[PV_RIP], code, sizeof(code));
	if (memcmp(code, sigreturn, sizeof(code)) != 0)
		return false;
	for (size_t i = 0; i < PV_COUNT(order); i++)
		regs->r[order[i]] = pv_gambit_word(gambit, saved + GAMBIT_AT(i));
	return true;
}

/* A stub of the linker's has no rule that can be used, and has pushed nothing. */
static bool unwind(struct pv_gambit *gambit, struct pv_regs *regs, bool is_innermost)
{
	struct pv_symbols *symbols = gambit->runtime.symbols;
	if (pv_symbols_unwind(symbols, regs, is_innermost, read_word, &gambit->memory))
		return true;
	pv_addr caller = pv_gambit_word(gambit, regs->r[PV_RSP]);
	if (!is_innermost || pv_symbols_segment(symbols, caller, NULL) != PV_SEGMENT_CODE)
		return false;
	regs->r[PV_RIP] = caller;
	regs->r[PV_RSP] += GAMBIT_WORD;
	return true;
}

enum finding {
	IN_MODULE,
	IN_TRAMPOLINE,
	OUTSIDE,
	NOT_FOUND
};

/* A module's function is the one that the trampoline has called. */
static enum finding find_host(struct pv_gambit *gambit, struct pv_gambit_running *running)
{
	struct pv_regs regs = running->regs;
	struct pv_symbol symbol;
	bool is_innermost = true;
	for (size_t depth = 0; depth < DEEPEST_C_STACK; depth++) {
		if (leave_signal(gambit, &regs))
			is_innermost = true;
		if (pv_gambit_in(gambit->code.trampoline, regs.r[PV_RIP]))
			return IN_TRAMPOLINE;
		struct pv_regs caller = regs;
		if (!unwind(gambit, &caller, is_innermost))
			break;
		if (pv_gambit_in(gambit->code.trampoline, caller.r[PV_RIP])) {
			running->host = regs;
			running->is_in_call = !is_innermost;
			return IN_MODULE;
		}
		if (running->c_frame_count < PV_GAMBIT_MOST_C_FRAMES)
			running->c_frames[running->c_frame_count++] =
				regs.r[PV_RIP] - !is_innermost;
		regs = caller;
		is_innermost = false;
	}
	const struct pv_image *image;
	bool is_at_entry = pv_symbols_segment(gambit->runtime.symbols, regs.r[PV_RIP], &image) &&
			   image->is_program &&
			   pv_symbols_function(gambit->runtime.symbols, regs.r[PV_RIP], &symbol);
	return is_at_entry && !is_innermost ? OUTSIDE : NOT_FOUND;
}

static struct pv_gambit_value state_of(struct pv_gambit *gambit,
				       const struct pv_gambit_running *running, unsigned offset)
{
	return pv_gambit_peek(&running->future, gambit->state + offset);
}

static struct pv_gambit_value register_of(struct pv_gambit *gambit,
					  const struct pv_gambit_running *running, unsigned number)
{
	return state_of(gambit, running, GAMBIT_REGISTERS + GAMBIT_AT(number));
}

/* The frames since the last break must end exactly there. */
static bool take_top(struct pv_gambit *gambit, struct pv_gambit_running *running,
		     struct pv_gambit_value fp, struct pv_gambit_value label)
{
	pv_addr last_break = state_of(gambit, running, GAMBIT_STACK_BREAK).bits, reached = fp.bits;
	if (fp.is_unknown || !pv_gambit_in(running->stack, fp.bits))
		return false;
	struct pv_gambit_frame frame = pv_gambit_frame_at(gambit, &running->future, fp.bits, label);
	running->top = frame;
	for (unsigned i = 0; frame.footing == PV_GAMBIT_ON_STACK && !frame.follows_break; i++) {
		if (i == CHECKED_FRAMES)
			return reached < last_break;
		reached = frame.base;
		pv_gambit_next_frame(gambit, &frame);
	}
	return frame.footing != PV_GAMBIT_LOST && reached == last_break;
}

/* Before it calls C that may collect, code also puts its return label on the stack. */
static bool take_saved(struct pv_gambit *gambit, struct pv_gambit_running *running)
{
	struct pv_gambit_value fp = state_of(gambit, running, GAMBIT_FP);
	struct pv_gambit_value label = pv_gambit_peek(&running->future, pv_gambit_untag(fp.bits));
	if (fp.bits == state_of(gambit, running, GAMBIT_STACK_BREAK).bits)
		label = state_of(gambit, running, GAMBIT_BREAK_HANDLER);
	else if (label.bits != register_of(gambit, running, 0).bits && running->host.r[PV_RIP])
		return false;
	running->is_saved = take_top(gambit, running, fp, label);
	return running->is_saved;
}

static void add_loose(struct pv_gambit *gambit, struct pv_gambit_running *running, pv_addr slot)
{
	const struct pv_gambit_cell *cell = pv_gambit_cell_at(&running->future, slot);
	struct pv_gambit_value value = pv_gambit_peek(&running->future, slot);
	struct pv_gambit_loose loose = {value.bits, !cell || !cell->is_written};
	running->future.guesses += value.is_unknown;
	if (!value.is_unknown)
		pv_gambit_allocated(gambit, pv_vec_push(&running->loose, loose));
}

static void add_register(struct pv_gambit *gambit, struct pv_gambit_running *running,
			 unsigned number)
{
	add_loose(gambit, running, gambit->state + GAMBIT_REGISTERS + GAMBIT_AT(number));
}

/* Pushes what the runtime's handler would. */
static bool take_check(struct pv_gambit *gambit, struct pv_gambit_running *running,
		       struct pv_gambit_value fp)
{
	struct pv_gambit_value label = state_of(gambit, running, GAMBIT_TEMP1);
	unsigned slots;
	if (label.is_unknown || !pv_gambit_slots_at_check(gambit, label.bits, &slots))
		return false;
	fp.bits -= GAMBIT_AT(pv_gambit_aligned_slots(slots) - slots);
	for (unsigned i = 0; i < GAMBIT_REGISTER_COUNT; i++) {
		struct pv_gambit_value value = register_of(gambit, running, i);
		running->future.guesses += value.is_unknown;
		pv_gambit_poke(&running->future, fp.bits - GAMBIT_AT(1 + i), value);
	}
	fp.bits -= GAMBIT_AT(PV_GAMBIT_CHECK_WORDS);
	pv_gambit_poke(&running->future, fp.bits + GAMBIT_AT(PV_GAMBIT_CHECK_LABEL), label);
	return take_top(gambit, running, fp, state_of(gambit, running, GAMBIT_INTERNAL_RETURN));
}

/* The last arguments are in registers, and a closure is in the one after those. */
static bool take_call(struct pv_gambit *gambit, struct pv_gambit_running *running,
		      struct pv_gambit_value fp, uint64_t entry)
{
	uint64_t count = state_of(gambit, running, GAMBIT_ARGUMENT_COUNT).bits;
	uint64_t signature = pv_gambit_bytes(pv_gambit_header(gambit, entry));
	if (count == UINT64_MAX)
		count = signature & PARAMETER_MASK;
	if (count > GAMBIT_HALF / GAMBIT_WORD)
		return false;
	for (; count > GAMBIT_ARGUMENT_REGISTERS; count--, fp.bits += GAMBIT_WORD)
		add_loose(gambit, running, fp.bits);
	for (unsigned i = 1; i <= count; i++)
		add_register(gambit, running, i);
	if (signature > PARAMETER_MASK)
		add_register(gambit, running, GAMBIT_REGISTER_COUNT - 1);
	return take_top(gambit, running, fp, register_of(gambit, running, 0));
}

/* Between two modules, the label that comes next says what the state holds. */
static bool take_jump(struct pv_gambit *gambit, struct pv_gambit_running *running)
{
	struct pv_gambit_value label = state_of(gambit, running, GAMBIT_PC);
	struct pv_gambit_value fp = state_of(gambit, running, GAMBIT_FP);
	unsigned slots;
	if (label.is_unknown)
		return false;
	running->checks_heap = label.bits == pv_gambit_state(gambit, GAMBIT_HEAP_LIMIT_HANDLER);
	if (running->checks_heap ||
	    label.bits == pv_gambit_state(gambit, GAMBIT_STACK_LIMIT_HANDLER) ||
	    label.bits == pv_gambit_state(gambit, GAMBIT_FORCE_HANDLER))
		return take_check(gambit, running, fp);
	for (unsigned at = GAMBIT_FIRST_CALL_HANDLER; at <= GAMBIT_LAST_CALL_HANDLER;
	     at += GAMBIT_WORD)
		if (label.bits == pv_gambit_state(gambit, at))
			return take_call(gambit, running, fp,
					 state_of(gambit, running, GAMBIT_TEMP1).bits);
	if (pv_gambit_is(gambit, label.bits, GAMBIT_PROCEDURE, 0))
		return take_call(gambit, running, fp, label.bits);
	if (pv_gambit_slots_at_check(gambit, label.bits, &slots)) {
		pv_gambit_poke(&running->future, gambit->state + GAMBIT_TEMP1, label);
		return take_check(gambit, running, fp);
	}
	add_register(gambit, running, 1);
	return take_top(gambit, running, fp, label);
}

/* What follows a call that never returns, such as one of `abort`, may be another function. */
static bool has_run_off(struct pv_gambit *gambit, pv_addr return_address)
{
	struct pv_symbol caller;
	return pv_symbols_function(gambit->runtime.symbols, return_address - 1, &caller) &&
	       return_address - caller.address >= caller.size;
}

/* Code that reads its state back after a call had saved it before. */
static bool look_ahead(struct pv_gambit *gambit, struct pv_gambit_running *running)
{
	struct pv_gambit_emulator *future = &running->future;
	struct pv_symbol host;
	bool has_called = running->is_in_call;
	if (has_called && has_run_off(gambit, future->pc))
		return false;
	if (pv_symbols_function(gambit->runtime.symbols, future->pc, &host))
		future->hidden = host.address;
	pv_gambit_poke(future, gambit->state + GAMBIT_STACK_TRIP,
		       (struct pv_gambit_value){.bits = INT64_MAX});
	pv_gambit_poke(future, gambit->state + GAMBIT_HEAP_LIMIT, (struct pv_gambit_value){0});
	for (unsigned steps = 0; steps < MOST_STEPS; steps++) {
		enum pv_gambit_step step = pv_gambit_emulate(future);
		if (step >= PV_GAMBIT_RETURNED)
			return step == PV_GAMBIT_RETURNED && take_jump(gambit, running);
		if (step == PV_GAMBIT_CALLED && has_run_off(gambit, future->pc))
			return false;
		const struct pv_gambit_cell *fp =
			pv_gambit_cell_at(future, gambit->state + GAMBIT_FP);
		bool was_saved = has_called && fp && !fp->is_written;
		if ((was_saved || (step == PV_GAMBIT_CALLED && fp && fp->is_written)) &&
		    take_saved(gambit, running)) {
			future->guesses = was_saved ? 0 : future->guesses;
			return true;
		}
		has_called = (has_called || step == PV_GAMBIT_CALLED) && !fp;
	}
	return false;
}

bool pv_gambit_is_blank(const struct pv_gambit_running *running, pv_addr address)
{
	const struct pv_gambit_cell *cell = pv_gambit_cell_at(&running->future, address);
	return cell && cell->is_written && !cell->was_read;
}

/* The objects that the emulator has made come last, and each has a header that it wrote. */
static void find_heap_pointer(struct pv_gambit *gambit, struct pv_gambit_running *running)
{
	struct pv_gambit_value later = state_of(gambit, running, GAMBIT_HP);
	running->hp = running->young.start;
	if (later.is_unknown || !pv_gambit_in(running->young, later.bits))
		return;
	running->young.end = running->hp = later.bits;
	for (bool has_moved = true; has_moved;) {
		has_moved = false;
		for (size_t i = running->future.cells.count; i--;) {
			const struct pv_gambit_cell *cell = &running->future.cells.items[i];
			uint64_t header = cell->value.bits;
			if (!cell->is_written || cell->was_read || cell->value.is_unknown ||
			    !pv_gambit_in(running->young, cell->address) ||
			    pv_gambit_kind(header) != GAMBIT_MOVABLE ||
			    pv_gambit_slot(cell->address, pv_gambit_words(header)) != running->hp)
				continue;
			running->hp = cell->address;
			has_moved = true;
		}
	}
}

static void examine(struct pv_gambit *gambit, struct pv_gambit_running *running)
{
	enum finding finding = find_host(gambit, running);
	bool is_known = false;
	running->stack = pv_gambit_active_half(gambit, GAMBIT_STACK_SECTION);
	running->young =
		(struct pv_gambit_range){pv_gambit_state(gambit, GAMBIT_HP),
					 pv_gambit_active_half(gambit, GAMBIT_HEAP_SECTION).end};
	pv_gambit_emulator_init(&running->future, &gambit->memory, &running->host,
				running->is_in_call);
	running->top.footing = PV_GAMBIT_LOST;
	if (pv_gambit_phase_now(gambit) != PV_PHASE_MUTATOR)
		return;
	if (finding == IN_MODULE)
		is_known = look_ahead(gambit, running);
	else if (finding == IN_TRAMPOLINE)
		is_known = take_jump(gambit, running);
	else if (finding == OUTSIDE)
		is_known = true;
	/* A program that exits leaves its frames without saving anything. */
	if (finding == OUTSIDE &&
	    (running->regs.r[PV_RIP] == gambit->code.shutdown || !take_saved(gambit, running)))
		running->top.footing = PV_GAMBIT_AT_END;
	running->is_lost = !is_known;
	if (running->is_lost) {
		pv_gambit_emulator_deinit(&running->future);
		running->checks_heap = false;
		running->loose.count = 0;
		running->top = pv_gambit_frame_at(gambit, NULL,
						  pv_gambit_state(gambit, GAMBIT_STACK_BREAK),
						  state_of(gambit, running, GAMBIT_BREAK_HANDLER));
	}
	find_heap_pointer(gambit, running);
}

void pv_gambit_running_destroy(struct pv_gambit_running *running)
{
	if (!running)
		return;
	pv_gambit_emulator_deinit(&running->future);
	pv_vec_deinit(&running->loose);
	free(running);
}

const struct pv_gambit_running *pv_gambit_running_in(struct pv_gambit *gambit,
						     const struct pv_thread *thread)
{
	struct pv_gambit_now *now = &gambit->now;
	if (now->running && !memcmp(&now->running->regs, &thread->regs, sizeof(thread->regs)))
		return now->running;
	pv_gambit_running_destroy(now->running);
	now->running = calloc(1, sizeof(*now->running));
	if (!pv_gambit_allocated(gambit, now->running))
		return NULL;
	now->running->regs = thread->regs;
	examine(gambit, now->running);
	return now->running;
}

/* A C library may have started threads of its own. */
const struct pv_gambit_running *pv_gambit_running(struct pv_gambit *gambit)
{
	struct pv_target *target = gambit->runtime.target;
	const struct pv_thread *threads;
	size_t count = 0, chosen = 0;
	struct pv_error *error = target->ops->threads(target, &threads, &count);
	if (error || !count) {
		pv_memory_fail(&gambit->memory,
			       error ? error
				     : pv_error(PV_ERR_NO_TARGET, "The program has no threads."));
		return NULL;
	}
	for (size_t i = 0; count > 1 && i < count; i++) {
		enum finding finding =
			find_host(gambit, &(struct pv_gambit_running){.regs = threads[i].regs});
		if (finding != NOT_FOUND)
			chosen = i;
		if (finding < OUTSIDE)
			break;
	}
	return pv_gambit_running_in(gambit, &threads[chosen]);
}

bool pv_gambit_is_unsteady(struct pv_runtime *runtime)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	const struct pv_gambit_running *running = pv_gambit_running(gambit);
	bool is_unsteady = running && (running->is_lost || running->future.guesses);
	return pv_succeeded(pv_gambit_leave(gambit, NULL)) && is_unsteady;
}
