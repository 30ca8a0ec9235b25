#include "replay/play/probes.h"
#include "replay/play/travel.h"

/* Stepping back across a waypoint is slow, so an interrupted run stops some way past one. */
#define STEPS_PAST_WAYPOINT 500

struct forward {
	struct pv_probes probes;
	struct pv_mark *base; /* where the traps' counts start */
	bool step_begun;      /* the thread to step has entered the kernel */
	bool interrupted;
	uint64_t steps_left;
	bool done;
};

/* Sets or clears the step trap, which is the only one after the probes'. */
static struct pv_error *set_steps(struct forward *forward, uint64_t steps)
{
	struct pv_runner *runner = &forward->probes.runner;
	size_t index;
	forward->steps_left = steps;
	runner->traps.count = forward->probes.trap_count;
	if (steps)
		PV_TRY(pv_runner_add(runner, (struct pv_trap){.kind = PV_TRAP_STEP}, &index));
	return pv_runner_start(runner, forward->probes.player->worker);
}

static struct pv_error *step_if_its_turn(struct forward *forward)
{
	int64_t thread = forward->probes.run->step_thread;
	if (!thread && !forward->steps_left)
		return NULL;
	return set_steps(forward, thread == forward->probes.player->worker->thread);
}

static void conclude(struct forward *forward, const struct pv_hits *hits, bool stepped,
		     struct pv_stop *stop)
{
	const struct pv_player *player = forward->probes.player;
	forward->done = true;
	if (hits->has_data)
		*stop = hits->data;
	else if (hits->has_code)
		*stop = hits->code;
	else if (player->worker->kind == PV_EVENT_END)
		*stop = pv_stop_here(player, PV_STOP_EDGE);
	else if (stepped)
		*stop = pv_stop_here(player,
				     forward->interrupted ? PV_STOP_INTERRUPTED : PV_STOP_STEP);
	else
		forward->done = false;
}

static struct pv_error *on_firing(struct forward *forward, struct pv_stop *stop)
{
	struct pv_hits hits;
	pv_probes_judge(&forward->probes, &hits);
	conclude(forward, &hits, forward->steps_left && !--forward->steps_left, stop);
	if (!forward->done)
		return NULL;
	const struct pv_armed *coldest = pv_probes_coldest(&forward->probes);
	struct pv_mark *from = forward->base;
	uint64_t count = coldest->count;
	if (from->parent && !from->snapshot && pv_trap_equal(&from->trap, &coldest->trap)) {
		count += from->count;
		from = from->parent;
	}
	return pv_moment_assign(forward->probes.player, &forward->base,
				pv_moment_after(from, coldest->trap, count));
}

static struct pv_error *on_finish(struct forward *forward, struct pv_stop *stop)
{
	struct pv_player *player = forward->probes.player;
	int64_t thread = forward->probes.run->step_thread;
	struct pv_machine *worker = player->worker;
	struct pv_hits hits;
	forward->step_begun |= thread == worker->thread;
	PV_TRY(pv_player_advance(player, &forward->probes.runner));
	PV_TRY(pv_moment_assign(player, &forward->base, pv_moment_at_event(worker->event)));
	PV_TRY(pv_probes_judge_arrival(&forward->probes, &hits));
	bool stepped = forward->step_begun && thread == worker->thread;
	conclude(forward, &hits, (stepped || forward->interrupted) && pv_event_runs(worker->kind),
		 stop);
	return step_if_its_turn(forward);
}

static struct pv_error *on_interrupt(struct forward *forward)
{
	struct pv_player *player = forward->probes.player;
	forward->interrupted = player->must_finish = true;
	if (forward->steps_left || pv_runner_inside_instruction(&forward->probes.runner))
		return NULL;
	PV_TRY(pv_moment_assign(
		player, &forward->base,
		pv_moment_after(forward->base, (struct pv_trap){.kind = PV_TRAP_LAST}, 1)));
	forward->base->is_waypoint = true;
	pv_player_arrive(player, forward->base);
	PV_TRY(pv_player_save(player, forward->base));
	return set_steps(forward, STEPS_PAST_WAYPOINT);
}

static struct pv_error *go_on(struct forward *forward, struct pv_stop *stop)
{
	enum pv_outcome outcome = PV_OUTCOME_TICK;
	struct pv_error *error =
		pv_player_next(forward->probes.player, &forward->probes.runner, &outcome);
	if (error && error->code == PV_ERR_CANCELLED && forward->probes.run->interruptible) {
		pv_error_free(error);
		return on_interrupt(forward);
	}
	PV_TRY(error);
	if (outcome == PV_OUTCOME_TICK)
		return forward->interrupted ? on_interrupt(forward) : NULL;
	return outcome == PV_OUTCOME_FIRED ? on_firing(forward, stop) : on_finish(forward, stop);
}

struct pv_error *pv_run_forward(struct pv_player *player, const struct pv_run *run,
				struct pv_stop *stop)
{
	struct forward forward = {.base = pv_moment_hold(player->now)};
	struct pv_error *error = pv_probes_init(&forward.probes, player, run);
	if (!error)
		error = pv_probes_start(&forward.probes, forward.base);
	if (!error)
		error = step_if_its_turn(&forward);
	if (!error)
		conclude(&forward, &(struct pv_hits){0}, false, stop);
	while (!error && !forward.done)
		error = go_on(&forward, stop);
	if (!error) {
		pv_player_arrive(player, forward.base);
		error = pv_moment_assign(player, &player->now, pv_moment_hold(forward.base));
	}
	pv_moment_release(player, forward.base);
	pv_probes_deinit(&forward.probes);
	return error;
}
