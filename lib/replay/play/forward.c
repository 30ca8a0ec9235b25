#include "replay/play/probes.h"
#include "replay/play/travel.h"

/* Stepping back across a waypoint is slow, so an interrupted run stops some way past one. */
#define STEPS_PAST_WAYPOINT 500

struct forward {
	struct pv_probes probes;
	bool step_begun; /* the thread to step has entered the kernel */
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

static void on_firing(struct forward *forward, struct pv_stop *stop)
{
	struct pv_hits hits;
	pv_probes_judge(&forward->probes, &hits);
	/* A step to a preemption ends when the thread next runs, at the same instruction. */
	bool counts =
		forward->steps_left && !pv_machine_is_at_preemption(forward->probes.player->worker);
	conclude(forward, &hits, counts && !--forward->steps_left, stop);
}

static struct pv_error *on_finish(struct forward *forward, struct pv_stop *stop)
{
	struct pv_player *player = forward->probes.player;
	int64_t thread = forward->probes.run->step_thread;
	struct pv_machine *worker = player->worker;
	struct pv_hits hits;
	forward->step_begun |= thread == worker->thread;
	PV_TRY(pv_probes_advance(&forward->probes, &hits));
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
		player, &forward->probes.base,
		pv_moment_after(forward->probes.base, (struct pv_trap){.kind = PV_TRAP_LAST}, 1)));
	forward->probes.base->is_waypoint = true;
	pv_player_arrive(player, forward->probes.base);
	PV_TRY(pv_player_save(player, forward->probes.base));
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
	if (outcome == PV_OUTCOME_FINISHED)
		return on_finish(forward, stop);
	on_firing(forward, stop);
	return NULL;
}

struct pv_error *pv_run_forward(struct pv_player *player, const struct pv_run *run,
				struct pv_stop *stop)
{
	struct forward forward = {0};
	struct pv_error *error = pv_probes_init(&forward.probes, player, run);
	if (!error && run->comes_back)
		error = pv_player_save(player, player->now);
	if (!error)
		error = pv_probes_start(&forward.probes, player->now);
	if (!error)
		error = step_if_its_turn(&forward);
	if (!error)
		conclude(&forward, &(struct pv_hits){0}, false, stop);
	while (!error && !forward.done)
		error = go_on(&forward, stop);
	if (!error)
		error = pv_moment_assign(player, &player->now, pv_probes_moment(&forward.probes));
	if (!error)
		pv_player_arrive(player, player->now);
	pv_probes_deinit(&forward.probes);
	return error;
}
