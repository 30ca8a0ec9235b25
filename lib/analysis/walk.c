#include "analysis/walk.h"

static void visit_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct pv_walk *walk = (struct pv_walk *)visitor;
	if (edge->kind == PV_EDGE_STRONG) {
		walk->ops->reach(walk, edge->target);
	} else if (edge->kind == PV_EDGE_KEYED || edge->kind == PV_EDGE_CONSERVATIVE) {
		struct pv_waiting waiting = {walk->scanning, edge->target, edge->key,
					     edge->kind == PV_EDGE_KEYED, edge->more_keys};
		walk->out_of_memory |= !pv_vec_push(&walk->waiting, waiting);
	}
}

struct pv_error *pv_walk_scan(struct pv_walk *walk, pv_addr address, struct pv_object *object)
{
	struct pv_runtime *runtime = walk->graph->runtime;
	walk->scanning = address;
	return runtime->ops->scan(runtime, address, object, &walk->visitor);
}

struct key_check {
	struct pv_edge_visitor visitor;
	const struct pv_walk *walk;
	bool all_reached;
};

static void check_key(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct key_check *check = (struct key_check *)visitor;
	if (edge->kind == PV_EDGE_WEAK && !check->walk->ops->has_reached(check->walk, edge->target))
		check->all_reached = false;
}

static bool has_its_keys(const struct pv_walk *walk, const struct pv_waiting *edge)
{
	struct pv_runtime *runtime = walk->graph->runtime;
	struct key_check check = {{check_key}, walk, true};
	struct pv_object holder;
	if (edge->key && !walk->ops->has_reached(walk, edge->key))
		return false;
	/* This holder has been read once already. */
	if (edge->more_keys)
		pv_error_free(runtime->ops->scan(runtime, edge->holder, &holder, &check.visitor));
	return check.all_reached;
}

/* Follows the edges that need wait no longer. False if there are none. */
static bool release_waiting(struct pv_walk *walk)
{
	size_t kept = 0, count = walk->waiting.count;
	pv_vec_each(edge, &walk->waiting) {
		bool ready =
			edge->keyed ? has_its_keys(walk, edge) : walk->rank >= PV_RANK_CONSERVATIVE;
		if (ready)
			walk->ops->release(walk, edge);
		else
			walk->waiting.items[kept++] = *edge;
	}
	walk->waiting.count = kept;
	return kept < count;
}

/* Only the second walk knows of any in advance. */
static void begin_globals(struct pv_walk *walk)
{
	const struct pv_graph *graph = walk->graph;
	for (; walk->globals_begun < graph->globals.count; walk->globals_begun++) {
		const struct pv_global *global = &graph->globals.items[walk->globals_begun];
		if (global->stage > walk->stage)
			break;
		walk->ops->begin(walk, &global->start);
	}
}

static void begin_starts(struct pv_walk *walk)
{
	pv_vec_each(start, &walk->graph->starts)
		if (start->rank == walk->rank)
			walk->ops->begin(walk, start);
}

/* Called when nothing is pending. False once there is nothing left to try. */
static bool next_stage(struct pv_walk *walk)
{
	if (walk->rank == PV_RANK_DYING)
		return false;
	walk->stage++;
	begin_globals(walk);
	if (walk->rank != PV_RANK_PROGRAM && release_waiting(walk))
		return true;
	if (walk->rank == PV_RANK_CONSERVATIVE && !walk->from_guesses) {
		walk->from_guesses = true;
		begin_starts(walk);
		return true;
	}
	walk->from_guesses = false;
	walk->rank++;
	/* Conservative starts wait: a stack's doubtful word is likelier in use than a register. */
	if (walk->rank != PV_RANK_CONSERVATIVE)
		begin_starts(walk);
	return true;
}

static struct pv_error *run_stages(struct pv_walk *walk)
{
	struct pv_graph *graph = walk->graph;
	uint64_t done = 0, next_tick = PV_TICK_INTERVAL;
	begin_globals(walk);
	begin_starts(walk);
	while (!walk->out_of_memory) {
		walk->ops->fill(walk);
		if (!walk->batch->count && !next_stage(walk))
			return NULL;
		PV_TRY(graph->runtime->ops->outline(graph->runtime, walk->batch));
		PV_TRY(walk->ops->follow(walk));
		done += walk->batch->count;
		if (done < next_tick)
			continue;
		next_tick = done + PV_TICK_INTERVAL;
		PV_TRY(pv_progress_tick(graph->progress, walk->ops->activity, done,
					graph->live.count));
	}
	return pv_error_no_memory();
}

struct pv_error *pv_walk_run(struct pv_walk *walk)
{
	walk->visitor.visit = visit_edge;
	walk->batch = malloc(sizeof(*walk->batch));
	struct pv_error *error = walk->batch ? run_stages(walk) : pv_error_no_memory();
	free(walk->batch);
	pv_vec_deinit(&walk->waiting);
	return error;
}
