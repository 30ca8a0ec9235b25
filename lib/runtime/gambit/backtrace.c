#include "runtime/gambit/backtrace.h"

#include "runtime/gambit/interpreter.h"
#include "runtime/gambit/place.h"
#include "runtime/gambit/running.h"
#include "runtime/gambit/spaces.h"

#define INSIDE "(inside the interpreter)"

struct backtrace {
	struct pv_gambit *gambit;
	pv_place_vec *frames;
	size_t room;
	bool has_users, follows_node;
};

static void add(struct backtrace *trace, struct pv_place place)
{
	if (!trace->room)
		return;
	trace->room--;
	trace->has_users |= place.is_users;
	pv_gambit_allocated(trace->gambit, pv_vec_push(trace->frames, place));
}

static void add_instruction(struct backtrace *trace, pv_addr pc)
{
	struct pv_place place;
	pv_gambit_place(&trace->gambit->runtime, pc, &place);
	add(trace, place);
}

/* Every block of compiled code that allocates ends with a check, whose label names the procedure.
 */
static void add_host(struct backtrace *trace, const struct pv_gambit_running *running)
{
	struct pv_place place;
	pv_addr pc = running->host.r[PV_RIP] - running->is_in_call;
	pv_gambit_place(&trace->gambit->runtime, pc, &place);
	if (running->checks_heap && running->top.is_to_come) {
		struct pv_place own = pv_gambit_label_place(trace->gambit, running->top.label);
		own.pc = pc;
		own.symbol = place.symbol;
		if (place.line && own.is_users) {
			own.file = place.file;
			own.line = place.line;
		}
		place = own;
	} else if (!place.line) {
		/* Code in C has no check. The runtime's is known by the procedure that it came by.
		 */
		uint64_t entry = pv_gambit_state(trace->gambit, GAMBIT_PC);
		if (pv_gambit_in(trace->gambit->code.library, pc))
			place.function = pv_gambit_label_place(trace->gambit, entry).function;
		place.in_runtime = true;
		place.is_users = false;
	}
	add(trace, place);
}

static void add_lost_call(struct backtrace *trace, pv_addr pc)
{
	add(trace, (struct pv_place){.function = INSIDE, .pc = pc});
	trace->gambit->runtime.lines_advice =
		"A site that is " INSIDE " is a tail call in interpreted code, which leaves no "
		"frame. It is put down to the nearest call that waits for it, which may be in "
		"another procedure. `gsc -track-scheme` shows more.";
}

/* An expression's own frames follow it, and say nothing more. */
static void add_frame(struct backtrace *trace, const struct pv_gambit_frame *frame)
{
	struct pv_gambit *gambit = trace->gambit;
	struct pv_place place = pv_gambit_label_place(gambit, frame->label);
	uint64_t node = pv_gambit_node_of_frame(gambit, frame);
	bool is_call = node && pv_gambit_is_in_call(gambit, frame);
	if (is_call && !trace->has_users) {
		uint64_t caller = pv_gambit_calling_node(gambit, frame);
		if (!caller)
			add_lost_call(trace, place.pc);
		else if (caller != node)
			add(trace, pv_gambit_node_place(gambit, caller, place.pc));
	}
	if (node && (is_call || !trace->follows_node))
		add(trace, pv_gambit_node_place(gambit, node, place.pc));
	else if (!node && !frame->is_to_come)
		add(trace, place);
	trace->follows_node = node;
}

static void add_frames(struct backtrace *trace, const struct pv_gambit_running *running)
{
	struct pv_gambit *gambit = trace->gambit;
	struct pv_gambit_frame frame = running->top;
	if (pv_gambit_phase_now(gambit) == PV_PHASE_COLLECTING) {
		add(trace, (struct pv_place){.function = "(the collector, out of the stack)",
					     .pc = running->regs.r[PV_RIP],
					     .in_runtime = true});
		return;
	}
	for (size_t i = 0; i < running->c_frame_count; i++)
		add_instruction(trace, running->c_frames[i]);
	if (running->host.r[PV_RIP])
		add_host(trace, running);
	/* The frames that are known may be far out, and would be blamed for it. */
	if (running->is_lost)
		frame.footing = PV_GAMBIT_LOST;
	for (uint64_t left = pv_gambit_most_frames(gambit);
	     left && trace->room && pv_gambit_has_frame(&frame); left--) {
		add_frame(trace, &frame);
		pv_gambit_next_frame(gambit, &frame);
	}
	if (frame.footing == PV_GAMBIT_LOST)
		add(trace, (struct pv_place){0});
}

struct pv_error *pv_gambit_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				     size_t limit, pv_place_vec *frames)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	struct backtrace trace = {.gambit = gambit, .frames = frames, .room = limit};
	const struct pv_gambit_running *running = pv_gambit_running_in(gambit, thread);
	if (running)
		add_frames(&trace, running);
	return pv_gambit_leave(gambit, NULL);
}
