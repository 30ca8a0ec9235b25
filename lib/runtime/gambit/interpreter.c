#include "runtime/gambit/interpreter.h"

#include "runtime/gambit/globals.h"
#include "runtime/gambit/place.h"
#include "runtime/gambit/spaces.h"

#define RUNNER "##cprc-"
#define CALLER "##subproblem-apply"
#define DEEPEST_EXPRESSION 100000
#define LINES 65536  /* a position is its line plus this many times its column */
#define NODE_SLOTS 4 /* a runner keeps its node in one of the first of its frame */
#define CAPTURED_SLOTS 4

enum {
	PARENT,
	PROCEDURE,
	POSITION = 3,
	OPERANDS = 5
};

static bool is_node(struct pv_gambit *gambit, uint64_t value, const char *start, const char *end)
{
	return pv_gambit_is(gambit, value, GAMBIT_VECTOR, OPERANDS) &&
	       pv_gambit_label_is(gambit, pv_gambit_field(gambit, value, PROCEDURE), start, end);
}

bool pv_gambit_is_in_call(struct pv_gambit *gambit, const struct pv_gambit_frame *frame)
{
	return pv_gambit_label_is(gambit, frame->label, CALLER, "");
}

uint64_t pv_gambit_node_of_frame(struct pv_gambit *gambit, const struct pv_gambit_frame *frame)
{
	if (!pv_gambit_label_is(gambit, frame->label, RUNNER, "") &&
	    !pv_gambit_is_in_call(gambit, frame))
		return 0;
	for (unsigned slot = 1; slot <= frame->size; slot++) {
		struct pv_gambit_value value = pv_gambit_in_slot(gambit, frame, slot);
		if (pv_gambit_is_live(gambit, frame, slot) && !value.is_unknown &&
		    is_node(gambit, value.bits, RUNNER, ""))
			return value.bits;
	}
	return 0;
}

uint64_t pv_gambit_node_of_closure(struct pv_gambit *gambit, uint64_t closure)
{
	uint64_t header = pv_gambit_header(gambit, closure);
	if (pv_gambit_kind(header) == GAMBIT_PERMANENT ||
	    !pv_gambit_label_is(gambit, pv_gambit_field(gambit, closure, 0), RUNNER, ""))
		return 0;
	for (uint64_t i = 1; i < PV_MIN(pv_gambit_words(header), CAPTURED_SLOTS); i++)
		if (is_node(gambit, pv_gambit_field(gambit, closure, i), RUNNER, ""))
			return pv_gambit_field(gambit, closure, i);
	return 0;
}

/* A node has a bare position where its file is its parent's, and otherwise a vector of the two. */
struct pv_place pv_gambit_node_place(struct pv_gambit *gambit, uint64_t node, pv_addr pc)
{
	struct pv_place place = {.function = PV_GAMBIT_TOP_LEVEL, .pc = pc, .is_users = true};
	uint64_t position = pv_gambit_field(gambit, node, POSITION), source = 0;
	bool is_in_procedure = false;
	for (unsigned depth = 0; depth < DEEPEST_EXPRESSION && is_node(gambit, node, RUNNER, "");
	     depth++, node = pv_gambit_field(gambit, node, PARENT)) {
		uint64_t own = pv_gambit_field(gambit, node, POSITION);
		if (!source && pv_gambit_is(gambit, own, GAMBIT_VECTOR, 2)) {
			source = pv_gambit_field(gambit, own, 0);
			position = depth ? position : pv_gambit_field(gambit, own, 1);
		}
		is_in_procedure |= is_node(gambit, node, RUNNER "prc", "");
		if (is_in_procedure && is_node(gambit, node, RUNNER "glo-def", ""))
			place.function =
				pv_gambit_text(gambit, pv_gambit_field(gambit, node, OPERANDS + 1));
	}
	if (pv_gambit_is(gambit, source, GAMBIT_STRING, 0) &&
	    pv_gambit_tag(position) == GAMBIT_TAG_FIXNUM && pv_gambit_fixnum(position) >= 0) {
		place.file = pv_gambit_text(gambit, source);
		place.line = (unsigned)(pv_gambit_fixnum(position) % LINES + 1);
	}
	return place;
}

struct pv_place pv_gambit_frame_place(struct pv_gambit *gambit, const struct pv_gambit_frame *frame)
{
	struct pv_place place = pv_gambit_label_place(gambit, frame->label);
	uint64_t node = pv_gambit_node_of_frame(gambit, frame);
	return node ? pv_gambit_node_place(gambit, node, place.pc) : place;
}

/* The procedure that a call names by a global variable, or 0. */
static uint64_t callee_of(struct pv_gambit *gambit, uint64_t call)
{
	uint64_t name = pv_gambit_field(gambit, call, OPERANDS);
	uint64_t value =
		is_node(gambit, name, RUNNER "glo-ref", "")
			? pv_gambit_global_value(gambit, pv_gambit_field(gambit, name, OPERANDS))
			: 0;
	return pv_gambit_is(gambit, value, GAMBIT_PROCEDURE, 0) ? value : 0;
}

/* Such a procedure may have called interpreted code, whose own tail call would leave no trace. */
static bool calls_back(struct pv_gambit *gambit, uint64_t call)
{
	static const char *const starts[] = {"apply", "map", "call", "with-", "fold", "force"};
	static const char *const ends[] = {"-map", "for-each", "dynamic-wind"};
	uint64_t callee = callee_of(gambit, call);
	for (size_t i = 0; i < PV_COUNT(starts); i++)
		if (pv_gambit_label_is(gambit, callee, starts[i], ""))
			return true;
	for (size_t i = 0; i < PV_COUNT(ends); i++)
		if (pv_gambit_label_is(gambit, callee, "", ends[i]))
			return true;
	return false;
}

static bool calls_compiled_code(struct pv_gambit *gambit, uint64_t call)
{
	uint64_t callee = callee_of(gambit, call);
	return callee && !pv_gambit_node_of_closure(gambit, callee) && !calls_back(gambit, call);
}

static bool is_within(struct pv_gambit *gambit, uint64_t node, uint64_t outer)
{
	for (unsigned depth = 0; depth < DEEPEST_EXPRESSION && node != outer; depth++) {
		if (!is_node(gambit, node, RUNNER, ""))
			return false;
		node = pv_gambit_field(gambit, node, PARENT);
	}
	return node == outer;
}

/*
 * A tail call pops its frame, but its node stays there unless the callee uses the slot. A dead slot
 * may also be left from long ago, so the node has to be part of the procedure that was called.
 */
uint64_t pv_gambit_calling_node(struct pv_gambit *gambit, const struct pv_gambit_frame *frame)
{
	uint64_t call = pv_gambit_node_of_frame(gambit, frame), callee = callee_of(gambit, call);
	if (calls_compiled_code(gambit, call))
		return call;
	if (!callee || !pv_gambit_node_of_closure(gambit, callee) ||
	    frame->footing != PV_GAMBIT_ON_STACK || frame->follows_break)
		return 0;
	for (unsigned slot = 1; slot <= NODE_SLOTS; slot++) {
		uint64_t node = pv_gambit_word(gambit, frame->address - GAMBIT_AT(slot));
		if (is_node(gambit, node, RUNNER "app", "-red") &&
		    pv_gambit_is_in_use(gambit, node) && calls_compiled_code(gambit, node) &&
		    is_within(gambit, node, pv_gambit_node_of_closure(gambit, callee)))
			return node;
	}
	return 0;
}
