#include "replay/play/narrow.h"

#include <string.h>

#include "replay/play/leg.h"

/* A fresh copy spends about this long in page faults, however little it runs. */
#define SHORT_LEG_NS 150000
/* Under this, a timer says more about the kernel's latency than about the program. */
#define SHORTEST_SLICE_NS 10000
#define SLICE_ATTEMPTS 8
#define STEPS_PER_ROUND 32
#define VISITS_PER_ROUND 128

static const struct pv_trap step_trap = {.kind = PV_TRAP_STEP};

/* Follows the moment's last leg until `trap` has fired `limit` times, or to the moment itself. */
static struct pv_error *count_firings(struct pv_player *player, struct pv_mark *moment,
				      struct pv_trap trap, uint64_t limit, struct pv_leg *leg)
{
	struct pv_runner runner = {0};
	size_t index;
	bool fired;
	PV_TRY(pv_runner_add(&runner, trap, &index));
	struct pv_error *error = pv_leg_begin(leg, player, moment, &runner);
	if (!error)
		error = pv_player_run_from(player, moment->parent, &runner);
	while (!error && !leg->ended && leg->firings < limit)
		error = pv_leg_next(leg, &fired);
	pv_runner_deinit(&runner);
	leg->runner = NULL;
	return error;
}

static struct pv_trap trap_at_pc(const struct pv_player *player)
{
	return (struct pv_trap){PV_TRAP_CODE, player->worker->task.regs.r[PV_RIP], 0};
}

struct pv_error *pv_rename_by_pc(struct pv_player *player, struct pv_mark *moment)
{
	struct pv_leg leg = {0};
	PV_TRY(pv_player_goto(player, moment));
	struct pv_trap trap = trap_at_pc(player);
	PV_TRY(count_firings(player, moment, trap, UINT64_MAX, &leg));
	if (leg.firings < leg.beyond)
		return pv_error_lost(player->worker);
	moment->trap = trap;
	moment->count = leg.firings - leg.beyond;
	moment->is_waypoint = false;
	return NULL;
}

static struct pv_error *advance_parent(struct pv_player *player, struct pv_mark *moment,
				       struct pv_trap trap, uint64_t count)
{
	return pv_moment_assign(player, &moment->parent,
				pv_moment_after(moment->parent, trap, count));
}

static struct pv_error *split_count(struct pv_player *player, struct pv_mark *moment)
{
	uint64_t rest = PV_MAX(moment->count / 8, 1);
	PV_TRY(advance_parent(player, moment, moment->trap, moment->count - rest));
	moment->count = rest;
	return pv_player_save(player, moment->parent);
}

/* Steps a little way. If that is not enough, skips to the last time round the loop it is in. */
static struct pv_error *count_round(struct pv_player *player, struct pv_mark *moment, bool *far)
{
	struct pv_leg leg = {0};
	*far = false;
	PV_TRY(count_firings(player, moment, step_trap, STEPS_PER_ROUND, &leg));
	if (leg.ended) {
		moment->trap = step_trap;
		moment->count = leg.firings;
		return NULL;
	}
	PV_TRY(advance_parent(player, moment, step_trap, leg.firings));
	pv_player_arrive(player, moment->parent);

	struct pv_trap loop = trap_at_pc(player);
	PV_TRY(count_firings(player, moment, loop, VISITS_PER_ROUND, &leg));
	*far = !leg.ended;
	PV_TRY(advance_parent(player, moment, loop,
			      leg.firings - (leg.fired_at_end && leg.firings)));
	if (*far)
		pv_player_arrive(player, moment->parent);
	return pv_player_save(player, moment->parent);
}

enum slice {
	SLICE_FELL_SHORT, /* the worker is now somewhere on the way */
	SLICE_OVERSHOT,
	SLICE_STOOD_STILL
};

/* A waypoint has to be a position, so a string instruction is finished first. */
static struct pv_error *finish_instruction(struct pv_player *player, struct pv_runner *runner)
{
	size_t index;
	PV_TRY(pv_runner_add(runner, step_trap, &index));
	PV_TRY(pv_runner_start(runner, player->worker));
	struct pv_error *error = pv_player_next_firing(player, runner);
	runner->traps.count = index;
	return error;
}

/* The runner holds the moment's trap. On an overshoot, `ns` becomes what the leg took. */
static struct pv_error *run_slice(struct pv_player *player, struct pv_mark *moment,
				  struct pv_runner *runner, uint64_t *ns, enum slice *slice)
{
	enum pv_outcome outcome;
	PV_TRY(pv_player_run_from(player, moment->parent, runner));
	struct pv_task *task = &player->worker->task;
	struct pv_regs before = task->regs;
	PV_TRY(pv_task_set_timer(task, *ns));
	uint64_t start = pv_now_ns();
	PV_TRY(pv_player_next(player, runner, &outcome));
	uint64_t took = pv_now_ns() - start;
	if (outcome == PV_OUTCOME_FINISHED)
		return pv_error_lost(player->worker);
	if (outcome == PV_OUTCOME_TICK && pv_runner_inside_instruction(runner))
		PV_TRY(finish_instruction(player, runner));
	if (runner->traps.items[0].count) {
		*slice = SLICE_OVERSHOT;
		*ns = PV_MIN(*ns, took);
	} else {
		bool moved = memcmp(&before, &task->regs, (PV_RIP + 1) * sizeof(uint64_t)) != 0;
		*slice = moved ? SLICE_FELL_SHORT : SLICE_STOOD_STILL;
	}
	return NULL;
}

/* Lets a timer stop the worker most of the way there. The leg takes about `ns`. */
static struct pv_error *add_waypoint(struct pv_player *player, struct pv_mark *moment,
				     struct pv_runner *runner, uint64_t ns, bool *added)
{
	enum slice slice = SLICE_OVERSHOT;
	*added = false;
	ns -= ns / 8;
	for (int i = 0; i < SLICE_ATTEMPTS && ns >= SHORTEST_SLICE_NS && !*added; i++) {
		PV_TRY(run_slice(player, moment, runner, &ns, &slice));
		*added = slice == SLICE_FELL_SHORT;
		ns = slice == SLICE_OVERSHOT ? ns - ns / 3 : ns + ns / 4;
	}
	if (!*added)
		return NULL;
	struct pv_mark *waypoint = pv_moment_after(moment->parent, moment->trap, 1);
	if (!waypoint)
		return pv_error_no_memory();
	struct pv_error *error = pv_player_attach_snapshot(player, waypoint);
	if (error) {
		pv_moment_release(player, waypoint);
		return error;
	}
	waypoint->is_waypoint = true;
	return pv_moment_assign(player, &moment->parent, waypoint);
}

static struct pv_error *close_in(struct pv_player *player, struct pv_mark *moment,
				 struct pv_runner *runner)
{
	bool far = true;
	bool added;
	PV_TRY(pv_player_save(player, moment->parent));
	PV_TRY(pv_player_run_from(player, moment->parent, runner));
	uint64_t start = pv_now_ns();
	PV_TRY(pv_player_next_firing(player, runner));
	uint64_t took = pv_now_ns() - start;
	if (took < SHORT_LEG_NS)
		PV_TRY(count_round(player, moment, &far));
	if (!far)
		return NULL;
	PV_TRY(add_waypoint(player, moment, runner, took, &added));
	return added ? NULL : count_round(player, moment, &far);
}

struct pv_error *pv_narrow(struct pv_player *player, struct pv_mark *moment)
{
	if (moment->count > 1)
		return split_count(player, moment);
	struct pv_runner runner = {0};
	size_t index;
	PV_TRY(pv_runner_add(&runner, moment->trap, &index));
	struct pv_error *error = close_in(player, moment, &runner);
	pv_runner_deinit(&runner);
	return error;
}
