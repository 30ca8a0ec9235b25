#include "analysis/trace.h"

#define MOST_FRAMES 64

void pv_trace_deinit(struct pv_trace *trace)
{
	pv_vec_deinit(&trace->allocation.stack);
	pv_vec_deinit(&trace->moves);
	pv_error_free(trace->blame.why_not);
}

static struct pv_error *describe_allocation(const struct pv_tracer *tracer, struct pv_birth *birth,
					    struct pv_allocation *allocation)
{
	struct pv_runtime *runtime = tracer->runtime;
	allocation->address = birth->address;
	allocation->type = runtime->ops->history->type_of_header(runtime, birth->header);
	PV_TRY(pv_back_to_store(tracer, birth));
	allocation->thread = birth->thread.id;
	PV_TRY(runtime->ops->collections(runtime, &allocation->gc));
	PV_TRY(runtime->ops->stack(runtime, &birth->thread, MOST_FRAMES + 1, &allocation->stack));
	allocation->stack_cut_short = allocation->stack.count > MOST_FRAMES;
	allocation->stack.count -= allocation->stack_cut_short;
	return NULL;
}

static struct pv_error *walk_back(const struct pv_tracer *tracer, pv_addr address,
				  struct pv_trace *trace, pv_mark_vec *marks)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_birth birth;
	struct pv_object object;
	uint64_t header;
	PV_TRY(pv_target_word(runtime->target, address - runtime->header_offset, &header));
	bool is_known = pv_succeeded(runtime->ops->object_at(runtime, address, &object));
	PV_TRY(pv_back_to_allocation(tracer, address, &trace->moves,
				     trace->go_to_move ? marks : NULL, &birth));
	PV_TRY(describe_allocation(tracer, &birth, &trace->allocation));
	/* A header alone may tell less than the whole object does. */
	if (is_known && trace->allocation.type &&
	    trace->allocation.type == runtime->ops->history->type_of_header(runtime, header))
		trace->allocation.type = runtime->ops->type_name(runtime, object.type);
	return trace->rules ? pv_find_blame(tracer, &birth, trace->rules, &trace->blame) : NULL;
}

static void reverse_moves(struct pv_trace *trace)
{
	struct pv_move *moves = trace->moves.items;
	for (size_t i = 0, count = trace->moves.count; i < count / 2; i++) {
		struct pv_move move = moves[i];
		moves[i] = moves[count - 1 - i];
		moves[count - 1 - i] = move;
	}
}

static struct pv_error *go_to_move(struct pv_timeline *timeline, const pv_mark_vec *marks,
				   uint64_t n)
{
	if (n <= marks->count)
		return timeline->ops->seek(timeline, marks->items[marks->count - n]);
	return pv_error(PV_ERR_NO_MOMENT,
			"There is no move %" PRIu64 ": the object has moved %zu time%s so far. "
			"`provenance trace` lists its moves.",
			n, marks->count, marks->count == 1 ? "" : "s");
}

struct pv_error *pv_journey_end(struct pv_timeline *timeline, struct pv_mark *origin,
				struct pv_error *error, bool stay)
{
	struct pv_error *lost = error || !stay ? timeline->ops->seek(timeline, origin) : NULL;
	timeline->ops->release(timeline, origin);
	if (!lost)
		return error;
	pv_error_free(error);
	return lost;
}

struct pv_error *pv_trace(const struct pv_tracer *tracer, pv_addr address, struct pv_trace *trace)
{
	struct pv_timeline *timeline = tracer->timeline;
	struct pv_mark *origin;
	pv_mark_vec marks = {0};
	PV_TRY(timeline->ops->mark(timeline, &origin));
	struct pv_error *error = walk_back(tracer, address, trace, &marks);
	reverse_moves(trace);
	if (!error && trace->go_to_move)
		error = go_to_move(timeline, &marks, trace->go_to_move);
	pv_vec_each(mark, &marks)
		timeline->ops->release(timeline, *mark);
	pv_vec_deinit(&marks);
	return pv_journey_end(timeline, origin, error, trace->go_there);
}
