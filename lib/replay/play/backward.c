#include "replay/play/narrow.h"
#include "replay/play/search.h"
#include "replay/play/travel.h"

/* A longer run of steps is split, so that stepping back again starts from nearby. */
#define MOST_STEPS_TO_REPEAT 64

/* The position before `moment` in the same event, as a new reference; NULL if there is none. */
static struct pv_error *step_back_in_event(struct pv_player *player, struct pv_mark *moment,
					   struct pv_mark **before)
{
	*before = NULL;
	while (moment->parent) {
		if (!moment->count) {
			moment = moment->parent;
		} else if (moment->is_waypoint) {
			PV_TRY(pv_rename_by_pc(player, moment));
		} else if (moment->trap.kind != PV_TRAP_STEP ||
			   moment->count > MOST_STEPS_TO_REPEAT) {
			PV_TRY(pv_narrow(player, moment));
		} else {
			*before = pv_moment_after(moment->parent, moment->trap, moment->count - 1);
			return *before ? NULL : pv_error_no_memory();
		}
	}
	return NULL;
}

/* The position before `moment`, in whichever thread. It must not be the very first. */
static struct pv_error *step_back(struct pv_player *player, struct pv_mark *moment,
				  struct pv_mark **before)
{
	PV_TRY(step_back_in_event(player, moment, before));
	return *before ? NULL : pv_last_moment_of(player, moment->event - 1, before);
}

/* A preempted thread runs nothing from its last position, which is also its next event's first. */
static struct pv_error *last_instruction_of(struct pv_player *player, uint64_t event,
					    enum pv_event_kind kind, struct pv_mark **before)
{
	struct pv_mark *last;
	if (kind != PV_EVENT_PREEMPTED)
		return pv_last_moment_of(player, event, before);
	PV_TRY(pv_last_moment_of(player, event, &last));
	struct pv_error *error = step_back_in_event(player, last, before);
	pv_moment_release(player, last);
	return error;
}

/* Where a step of `thread` backward would end, as a new reference; NULL if it has not run. */
static struct pv_error *step_thread_back(struct pv_player *player, int64_t thread,
					 struct pv_mark **before)
{
	uint64_t first = pv_recording_info(player->recording)->first_event;
	const struct pv_event *event;
	*before = NULL;
	PV_TRY(pv_recording_event(player->recording, player->now->event, &event));
	if (event->thread == thread)
		PV_TRY(step_back_in_event(player, player->now, before));
	for (uint64_t number = player->now->event; !*before && number-- > first;) {
		PV_TRY(pv_recording_event(player->recording, number, &event));
		if (event->thread == thread && pv_event_runs(event->kind))
			PV_TRY(last_instruction_of(player, number, event->kind, before));
	}
	return NULL;
}

/* Runs the one instruction from `before` again, to see whether it hits a data probe. */
static struct pv_error *judge_step(struct pv_probes *probes, struct pv_mark *before,
				   struct pv_stop *stop)
{
	struct pv_hits hits = {0};
	size_t index;
	PV_TRY(pv_player_save(probes->player, before));
	PV_TRY(pv_runner_add(&probes->runner, (struct pv_trap){.kind = PV_TRAP_STEP}, &index));
	PV_TRY(pv_probes_start(probes, before));
	PV_TRY(pv_player_next_firing(probes->player, &probes->runner));
	pv_probes_judge(probes, &hits);
	if (hits.has_data)
		*stop = hits.data;
	return NULL;
}

/* A step that crosses events may meet a probe first. Takes over the reference to `limit`. */
static struct pv_error *search_down_to(struct pv_probes *probes, struct pv_mark *limit,
				       struct pv_found *found)
{
	struct pv_player *player = probes->player;
	uint64_t first = pv_recording_info(player->recording)->first_event;
	struct pv_error *error = NULL;
	if (probes->run->probe_count || probes->run->signals)
		error = pv_search_back(probes, limit, found);
	if (error || found->moment) {
		pv_moment_release(player, limit);
		return error;
	}
	found->stop.reason = limit ? PV_STOP_STEP : PV_STOP_EDGE;
	found->moment = limit ? limit : pv_moment_at_event(first);
	return found->moment ? NULL : pv_error_no_memory();
}

static struct pv_error *find_stop(struct pv_probes *probes, struct pv_found *found)
{
	struct pv_player *player = probes->player;
	const struct pv_run *run = probes->run;
	struct pv_mark *before = NULL;
	if (run->step_thread)
		PV_TRY(step_thread_back(player, run->step_thread, &before));
	if (before && before->event == player->now->event) {
		*found = (struct pv_found){.moment = before, .stop.reason = PV_STOP_STEP};
		return pv_runner_watch_count(&probes->runner)
			       ? judge_step(probes, before, &found->stop)
			       : NULL;
	}
	PV_TRY(search_down_to(probes, before, found));
	if (!found->after_access || run->either_side)
		return NULL;
	PV_TRY(step_back(player, found->moment, &before));
	return pv_moment_assign(player, &found->moment, before);
}

struct pv_error *pv_run_backward(struct pv_player *player, const struct pv_run *run,
				 struct pv_stop *stop)
{
	struct pv_probes probes;
	struct pv_found found = {0};
	struct pv_error *error = pv_probes_init(&probes, player, run);
	if (!error)
		error = find_stop(&probes, &found);
	pv_probes_deinit(&probes);
	if (!error)
		error = pv_player_goto(player, found.moment);
	if (error && error->code == PV_ERR_CANCELLED && run->interruptible) {
		pv_error_free(error);
		player->must_finish = true;
		found.stop.reason = PV_STOP_INTERRUPTED;
		error = pv_moment_assign(player, &found.moment, pv_moment_hold(player->now));
		if (!error)
			error = pv_player_goto(player, found.moment);
	}
	if (error) {
		pv_moment_release(player, found.moment);
		return error;
	}
	*stop = found.stop;
	stop->thread = pv_stop_here(player, stop->reason).thread;
	return pv_moment_assign(player, &player->now, found.moment);
}
