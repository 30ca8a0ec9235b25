/* Joins births into a chain, and checks that each link leads forward to the one after it. */
#include "analysis/birth.h"

static struct pv_error *broken_chain(pv_addr address, const char *how)
{
	return pv_error(PV_ERR_CANNOT_TELL,
			"Cannot tell where the object at 0x%" PRIx64
			" came from: %s, so any answer could be about another object.",
			address, how);
}

static struct pv_error *remember_place(const struct pv_tracer *tracer, struct pv_birth *birth,
				       pv_mark_vec *marks)
{
	if (!pv_vec_reserve(marks, marks->count + 1))
		return pv_error_no_memory();
	PV_TRY(pv_back_to_store(tracer, birth));
	PV_TRY(tracer->timeline->ops->mark(tracer->timeline, &marks->items[marks->count]));
	marks->count++;
	return NULL;
}

static struct pv_error *follow_chain(const struct pv_tracer *tracer, pv_addr address,
				     pv_move_vec *moves, pv_mark_vec *marks,
				     struct pv_shortcut *shortcut, struct pv_birth *birth)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_move move = {.gc = UINT64_MAX, .from = address};
	uint64_t header;
	PV_TRY(pv_target_word(runtime->target, address - runtime->header_offset, &header));
	for (;; header = birth->header) {
		uint64_t next_gc = move.gc;
		PV_TRY(pv_find_birth(tracer, move.from, shortcut, birth));
		if (!runtime->ops->history->can_become(runtime, birth->header, header))
			return broken_chain(birth->address, "what was put there had another type");
		if (!birth->is_copy)
			return NULL;
		if (marks)
			PV_TRY(remember_place(tracer, birth, marks));
		PV_TRY(pv_examine_move(tracer, birth, &move));
		if (move.gc >= next_gc)
			return broken_chain(birth->address,
					    "it seems to move twice in one collection");
		if (moves && !pv_vec_push(moves, move))
			return pv_error_no_memory();
	}
}

struct pv_error *pv_back_to_allocation(const struct pv_tracer *tracer, pv_addr address,
				       pv_move_vec *moves, pv_mark_vec *marks,
				       struct pv_birth *birth)
{
	struct pv_shortcut shortcut = {0};
	struct pv_error *error = follow_chain(tracer, address, moves, marks, &shortcut, birth);
	pv_shortcut_deinit(tracer->timeline, &shortcut);
	return error;
}
