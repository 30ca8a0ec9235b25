#include "replay/play/player.h"

#define MILLISECOND ((uint64_t)1000000)
/* After a fork every page that is written has to be copied, which costs far more than the fork. */
#define SNAPSHOT_SPACING_NS (100 * MILLISECOND)
#define SNAPSHOT_SPACING_FORKS 64
#define WORTH_SAVING_FORKS 4
#define FIRST_TICK_NS (100 * MILLISECOND)

struct pv_error *pv_error_lost(const struct pv_machine *machine)
{
	return pv_error(
		PV_ERR_DIVERGED,
		"Event %" PRIu64 " did not replay the same way twice, so its moments cannot "
		"be trusted. A breakpoint in the middle of an instruction, or on data, is one "
		"cause.",
		machine->event);
}

static struct pv_error *report(struct pv_player *player)
{
	const struct pv_recording_info *info = pv_recording_info(player->recording);
	if (player->must_finish)
		return NULL;
	return pv_progress_tick(player->progress, "Replaying",
				player->worker->event - info->first_event,
				info->last_event - info->first_event);
}

struct pv_error *pv_player_next(struct pv_player *player, struct pv_runner *runner,
				enum pv_outcome *outcome)
{
	uint64_t start = pv_now_ns();
	pv_moment_release(player, player->worker_at);
	player->worker_at = NULL;
	PV_TRY(pv_runner_next(runner, outcome));
	player->unsaved_ns += pv_now_ns() - start;
	return *outcome == PV_OUTCOME_TICK ? report(player) : NULL;
}

struct pv_error *pv_player_next_firing(struct pv_player *player, struct pv_runner *runner)
{
	enum pv_outcome outcome = PV_OUTCOME_TICK;
	while (outcome == PV_OUTCOME_TICK)
		PV_TRY(pv_player_next(player, runner, &outcome));
	return outcome == PV_OUTCOME_FIRED ? NULL : pv_error_lost(player->worker);
}

static struct pv_error *keep_event(struct pv_player *player)
{
	player->unsaved_ns = 0;
	return pv_snapshots_keep(&player->snapshots, player->worker);
}

struct pv_error *pv_player_advance(struct pv_player *player, struct pv_runner *runner)
{
	PV_TRY(pv_machine_advance(player->worker));
	if (!player->sweeping &&
	    player->unsaved_ns >
		    PV_MAX(SNAPSHOT_SPACING_NS, SNAPSHOT_SPACING_FORKS * player->snapshots.fork_ns))
		PV_TRY(keep_event(player));
	return pv_runner_start(runner, player->worker);
}

void pv_player_arrive(struct pv_player *player, struct pv_mark *moment)
{
	pv_moment_hold(moment);
	pv_moment_release(player, player->worker_at);
	player->worker_at = moment;
}

bool pv_player_worth_saving(const struct pv_player *player)
{
	return player->unsaved_ns > WORTH_SAVING_FORKS * player->snapshots.fork_ns;
}

/* The old worker is as good as a snapshot of where it stands. */
static struct pv_error *replace_worker(struct pv_player *player, struct pv_machine *snapshot)
{
	struct pv_mark *left = player->worker_at;
	struct pv_machine *old = player->worker;
	bool worth_keeping =
		left && left->parent && !left->snapshot && pv_player_worth_saving(player);
	player->worker_at = NULL;
	player->unsaved_ns = 0;
	/* Making room may drop the snapshot, so it is copied first. */
	struct pv_error *error = pv_snapshots_copy(&player->snapshots, snapshot, &player->worker);
	if (worth_keeping && pv_snapshots_admit(&player->snapshots, old, false))
		left->snapshot = old;
	else
		pv_snapshots_discard(&player->snapshots, old);
	pv_moment_release(player, left);
	return error ? error : pv_task_set_timer(&player->worker->task, FIRST_TICK_NS);
}

/*
 * Whoever comes here is likely to look a little further back next, so the last eighth of the way
 * gets a snapshot of its own.
 */
static struct pv_error *run_to_event(struct pv_player *player, uint64_t event)
{
	struct pv_runner runner = {0};
	uint64_t near = event - (event - player->worker->event) / 8;
	PV_TRY(pv_runner_start(&runner, player->worker));
	while (player->worker->event < event) {
		enum pv_outcome outcome;
		PV_TRY(pv_player_next(player, &runner, &outcome));
		if (outcome != PV_OUTCOME_FINISHED)
			continue;
		PV_TRY(pv_player_advance(player, &runner));
		uint64_t here = player->worker->event;
		if ((here == near || here == event) && pv_player_worth_saving(player))
			PV_TRY(keep_event(player));
	}
	return NULL;
}

static struct pv_error *goto_event(struct pv_player *player, struct pv_mark *moment)
{
	struct pv_machine *snapshot = pv_snapshots_before(&player->snapshots, moment->event);
	const struct pv_mark *at = player->worker_at;
	bool on_the_way =
		at && at->event >= snapshot->event &&
		(at->event < moment->event || (at->event == moment->event && !at->parent));
	if (!on_the_way)
		PV_TRY(replace_worker(player, snapshot));
	PV_TRY(run_to_event(player, moment->event));
	pv_player_arrive(player, moment);
	return NULL;
}

static struct pv_error *follow_leg(struct pv_player *player, struct pv_mark *moment)
{
	struct pv_runner runner = {0};
	size_t index;
	struct pv_error *error = pv_runner_add(&runner, moment->trap, &index);
	if (!error)
		error = pv_runner_start(&runner, player->worker);
	while (!error && runner.traps.items[index].count < moment->count)
		error = pv_player_next_firing(player, &runner);
	pv_runner_deinit(&runner);
	if (!error)
		pv_player_arrive(player, moment);
	return error;
}

static struct pv_error *goto_root(struct pv_player *player, struct pv_mark *root)
{
	if (root == player->worker_at)
		return NULL;
	if (!root->snapshot)
		return goto_event(player, root);
	PV_TRY(replace_worker(player, root->snapshot));
	pv_player_arrive(player, root);
	return NULL;
}

struct pv_error *pv_player_goto(struct pv_player *player, struct pv_mark *moment)
{
	PV_VEC(struct pv_mark *) legs = {0};
	struct pv_error *error = NULL;
	struct pv_mark *root = moment;
	for (; !error && root != player->worker_at && !root->snapshot && root->parent;
	     root = root->parent)
		if (!pv_vec_push(&legs, root))
			error = pv_error_no_memory();
	if (!error)
		error = goto_root(player, root);
	while (!error && legs.count)
		error = follow_leg(player, legs.items[--legs.count]);
	pv_vec_deinit(&legs);
	return error;
}

struct pv_error *pv_player_attach_snapshot(struct pv_player *player, struct pv_mark *moment)
{
	PV_TRY(pv_snapshots_copy(&player->snapshots, player->worker, &moment->snapshot));
	pv_snapshots_admit(&player->snapshots, moment->snapshot, true);
	return NULL;
}

struct pv_error *pv_player_save(struct pv_player *player, struct pv_mark *moment)
{
	PV_TRY(pv_player_goto(player, moment));
	if (!moment->parent)
		return keep_event(player);
	player->unsaved_ns = 0;
	return moment->snapshot ? NULL : pv_player_attach_snapshot(player, moment);
}

struct pv_error *pv_player_run_from(struct pv_player *player, struct pv_mark *moment,
				    struct pv_runner *runner)
{
	PV_TRY(pv_player_goto(player, moment));
	return pv_runner_start(runner, player->worker);
}
