#include "replay/play/leg.h"

struct pv_error *pv_leg_begin(struct pv_leg *leg, struct pv_player *player, struct pv_mark *moment,
			      struct pv_runner *runner)
{
	*leg = (struct pv_leg){.player = player,
			       .runner = runner,
			       .traps = runner->traps.count,
			       .end_count = moment->count};
	PV_TRY(pv_runner_add(runner, moment->trap, &leg->end_trap));
	if (!moment->is_waypoint)
		return NULL;
	struct pv_leg rest = *leg;
	bool fired;
	PV_TRY(pv_player_run_from(player, moment, runner));
	while (!rest.ended)
		PV_TRY(pv_leg_next(&rest, &fired));
	leg->beyond = rest.firings;
	return NULL;
}

struct pv_error *pv_leg_next(struct pv_leg *leg, bool *fired)
{
	struct pv_runner *runner = leg->runner;
	if (leg->firings)
		runner->moved = false;
	*fired = false;
	while (!*fired && !leg->ended) {
		PV_TRY(pv_player_next_firing(leg->player, runner));
		for (size_t i = 0; i < leg->traps; i++)
			*fired |= runner->traps.items[i].fired;
		leg->ended = runner->traps.items[leg->end_trap].count == leg->end_count;
	}
	leg->firings += *fired;
	leg->fired_at_end = leg->ended && (*fired || !runner->moved);
	return NULL;
}

void pv_leg_end(struct pv_leg *leg)
{
	leg->runner->traps.count = leg->traps;
}
