#include "replay/play/rerun.h"

static bool can_follow(const struct pv_rerun *rerun, const struct pv_mark *leg)
{
	return !leg->is_waypoint && (!rerun->ops->changes_code || leg->trap.kind == PV_TRAP_CODE ||
				     leg->trap.kind == PV_TRAP_LAST);
}

struct pv_error *pv_rerun_init(struct pv_rerun *rerun, struct pv_player *player,
			       const struct pv_rerun_ops *ops)
{
	*rerun = (struct pv_rerun){.ops = ops, .player = player, .last_event = player->now->event};
	for (const struct pv_mark *leg = player->now; leg->parent; leg = leg->parent) {
		if (!can_follow(rerun, leg)) {
			rerun->legs.count = 0;
			rerun->falls_short = true;
		} else if (!pv_vec_push(&rerun->legs, leg)) {
			return pv_error_no_memory();
		}
	}
	/* A copy of a snapshot pays for copying the pages that it shares. The first has few. */
	PV_TRY(pv_snapshots_copy(&player->snapshots, pv_snapshots_before(&player->snapshots, 0),
				 &rerun->machine));
	return pv_task_set_timer(&rerun->machine->task, PV_TASK_TICK_NS);
}

static struct pv_error *next(struct pv_rerun *rerun, enum pv_outcome *outcome)
{
	uint64_t first = pv_recording_info(rerun->player->recording)->first_event;
	PV_TRY(rerun->ops->next(rerun, outcome));
	return pv_progress_tick(rerun->player->progress, rerun->ops->activity,
				rerun->machine->event - first, rerun->last_event - first);
}

static struct pv_error *run_events(struct pv_rerun *rerun)
{
	for (;;) {
		if (rerun->ops->at_start)
			PV_TRY(rerun->ops->at_start(rerun));
		if (rerun->machine->event >= rerun->last_event)
			return NULL;
		PV_TRY(pv_runner_start(&rerun->runner, rerun->machine));
		for (enum pv_outcome outcome = PV_OUTCOME_TICK; outcome != PV_OUTCOME_FINISHED;)
			PV_TRY(next(rerun, &outcome));
		PV_TRY(pv_machine_advance(rerun->machine));
	}
}

static struct pv_error *follow_leg(struct pv_rerun *rerun, const struct pv_mark *leg)
{
	struct pv_runner *runner = &rerun->runner;
	size_t index, own_traps = runner->traps.count;
	PV_TRY(pv_runner_add(runner, leg->trap, &index));
	PV_TRY(pv_runner_start(runner, rerun->machine));
	while (runner->traps.items[index].count < leg->count) {
		enum pv_outcome outcome;
		PV_TRY(next(rerun, &outcome));
		if (outcome == PV_OUTCOME_FINISHED)
			return pv_error_lost(rerun->machine);
	}
	runner->traps.count = own_traps;
	return NULL;
}

struct pv_error *pv_rerun_go(struct pv_rerun *rerun)
{
	struct pv_player *player = rerun->player;
	struct pv_machine *worker = player->worker;
	player->worker = rerun->machine;
	player->running = true;
	struct pv_error *error = run_events(rerun);
	for (size_t i = rerun->legs.count; !error && i--;)
		error = follow_leg(rerun, rerun->legs.items[i]);
	player->running = false;
	player->worker = worker;
	player->target.epoch++;
	return error;
}

void pv_rerun_deinit(struct pv_rerun *rerun)
{
	pv_snapshots_discard(&rerun->player->snapshots, rerun->machine);
	pv_runner_deinit(&rerun->runner);
	pv_vec_deinit(&rerun->legs);
}
