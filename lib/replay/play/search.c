#include "replay/play/search.h"

#include "replay/play/leg.h"
#include "replay/play/narrow.h"

/*
 * How many firings a stretch may cost before we give up on it and try a shorter, nearer one.
 * A stretch that was short enough and held no stop raises the budget, so that a rare condition on
 * a hot breakpoint costs a constant factor more than one pass.
 */
#define FIRST_BUDGET 512

struct search {
	struct pv_probes *probes;
	struct pv_player *player;
	struct pv_found *found;
	struct pv_mark *at; /* everything after this has been searched */
	bool inclusive;
	uint64_t budget;
};

/* A stop seen on the way. */
struct sighting {
	struct pv_mark *moment;
	uint64_t firing;
	struct pv_hits hits;
};

static bool is_stop(const struct pv_hits *hits)
{
	return hits->has_code || hits->has_data;
}

static void report(struct pv_found *found, const struct sighting *sighting)
{
	const struct pv_hits *hits = &sighting->hits;
	*found = (struct pv_found){.moment = pv_moment_hold(sighting->moment),
				   .stop = hits->has_code ? hits->code : hits->data,
				   .after_access = !hits->has_code};
}

typedef PV_VEC(struct sighting) sighting_vec;

static struct pv_error *survey_leg(struct search *search, struct pv_leg *leg, sighting_vec *seen)
{
	struct pv_mark *moment = search->at;
	PV_TRY(pv_leg_begin(leg, search->player, moment, &search->probes->runner));
	PV_TRY(pv_probes_start(search->probes, moment->parent));
	while (!leg->ended && (moment->is_waypoint || leg->firings < search->budget)) {
		struct sighting sighting;
		bool fired;
		PV_TRY(pv_leg_next(leg, &fired));
		if (!fired)
			break;
		pv_probes_judge(search->probes, &sighting.hits);
		if (!is_stop(&sighting.hits))
			continue;
		sighting.firing = leg->firings;
		if (!pv_vec_reserve(seen, seen->count + 1) ||
		    !(sighting.moment = pv_probes_moment(search->probes)))
			return pv_error_no_memory();
		seen->items[seen->count++] = sighting;
	}
	return NULL;
}

static struct pv_error *choose_in_leg(struct search *search, const struct pv_leg *leg,
				      const sighting_vec *seen)
{
	bool skip_end = !search->inclusive && leg->fired_at_end;
	for (size_t i = seen->count; i--;) {
		struct sighting *sighting = &seen->items[i];
		if (skip_end && sighting->firing == leg->firings)
			sighting->hits.has_code = false;
		if (sighting->firing + leg->beyond <= leg->firings && is_stop(&sighting->hits)) {
			report(search->found, sighting);
			return NULL;
		}
	}
	/* A leg that goes nowhere ends where its parent is. */
	search->inclusive |= leg->firings || !leg->fired_at_end;
	search->budget += leg->firings;
	return pv_moment_assign(search->player, &search->at, pv_moment_hold(search->at->parent));
}

static bool needs_another_register(const struct pv_runner *runner, const struct pv_trap *trap)
{
	pv_vec_each(armed, &runner->traps)
		if (pv_trap_equal(&armed->trap, trap))
			return false;
	return pv_trap_is_data(trap);
}

static struct pv_error *search_leg(struct search *search)
{
	struct pv_runner *runner = &search->probes->runner;
	struct pv_mark *moment = search->at;
	if (!moment->count)
		return pv_moment_assign(search->player, &search->at,
					pv_moment_hold(moment->parent));
	if (needs_another_register(runner, &moment->trap) &&
	    pv_runner_watch_count(runner) == PV_DEBUG_REGISTERS)
		return pv_rename_by_pc(search->player, moment);

	struct pv_leg leg;
	sighting_vec seen = {0};
	struct pv_error *error = survey_leg(search, &leg, &seen);
	pv_leg_end(&leg);
	if (!error)
		error = leg.ended ? choose_in_leg(search, &leg, &seen)
				  : pv_narrow(search->player, moment);
	pv_vec_each(sighting, &seen)
		pv_moment_release(search->player, sighting->moment);
	pv_vec_deinit(&seen);
	return error;
}

/* The stop may well be the last, and a snapshot of it saves coming all this way again. */
static struct pv_error *note_stop(struct search *search, const struct pv_hits *hits,
				  struct sighting *last)
{
	struct pv_player *player = search->player;
	last->hits = *hits;
	PV_TRY(pv_moment_assign(player, &last->moment, pv_probes_moment(search->probes)));
	if (!pv_player_worth_saving(player))
		return NULL;
	pv_player_arrive(player, last->moment);
	return pv_player_save(player, last->moment);
}

/* Runs from `start` to the start of the search's event, unless the budget runs out first. */
static struct pv_error *survey_events(struct search *search, struct pv_mark *start, uint64_t budget,
				      struct sighting *last, uint64_t *firings)
{
	struct pv_player *player = search->player;
	PV_TRY(pv_probes_start(search->probes, start));
	while (player->worker->event < search->at->event && *firings <= budget) {
		struct pv_hits hits;
		enum pv_outcome outcome;
		PV_TRY(pv_player_next(player, &search->probes->runner, &outcome));
		if (outcome == PV_OUTCOME_TICK)
			continue;
		if (outcome == PV_OUTCOME_FIRED) {
			++*firings;
			pv_probes_judge(search->probes, &hits);
		} else {
			PV_TRY(pv_probes_advance(search->probes, &hits));
			if (player->worker->event == search->at->event && !search->inclusive)
				hits.has_code = false;
		}
		if (is_stop(&hits))
			PV_TRY(note_stop(search, &hits, last));
	}
	return NULL;
}

/* An event costs as much as a firing, so each adds one to the budget. */
static struct pv_error *search_from(struct search *search, struct pv_mark *start, bool must,
				    bool *affordable)
{
	uint64_t budget = must ? UINT64_MAX : search->budget + (search->at->event - start->event);
	struct sighting last = {0};
	uint64_t firings = 0;
	struct pv_error *error = survey_events(search, start, budget, &last, &firings);
	*affordable = firings <= budget;
	if (!error && *affordable && last.moment) {
		report(search->found, &last);
	} else if (!error && *affordable) {
		search->inclusive = true;
		search->budget += firings;
		error = pv_moment_assign(search->player, &search->at, pv_moment_hold(start));
	}
	pv_moment_release(search->player, last.moment);
	return error;
}

struct pv_error *pv_last_moment_of(struct pv_player *player, uint64_t event,
				   struct pv_mark **moment)
{
	const struct pv_event *recorded;
	PV_TRY(pv_recording_event(player->recording, event, &recorded));
	struct pv_mark *start = pv_moment_at_event(event);
	*moment = pv_moment_after(start, (struct pv_trap){.kind = PV_TRAP_LAST},
				  pv_event_runs(recorded->kind));
	pv_moment_release(player, start);
	return *moment ? NULL : pv_error_no_memory();
}

/* Searches some whole events; if even one costs too much, only the passage out of it. */
static struct pv_error *search_events(struct search *search, uint64_t floor)
{
	struct pv_player *player = search->player;
	uint64_t end = search->at->event;
	uint64_t events =
		end - PV_MAX(floor, pv_snapshots_before(&player->snapshots, end - 1)->event);
	struct pv_error *error = NULL;
	for (bool affordable = false; !error && !affordable; events /= 4) {
		struct pv_mark *start = NULL;
		if (events)
			start = pv_moment_at_event(end - events);
		else
			PV_TRY(pv_last_moment_of(player, end - 1, &start));
		if (!start)
			return pv_error_no_memory();
		error = search_from(search, start, !events, &affordable);
		pv_moment_release(player, start);
	}
	return error;
}

struct pv_error *pv_search_back(struct pv_probes *probes, struct pv_mark *floor,
				struct pv_found *found)
{
	struct pv_player *player = probes->player;
	struct search search = {probes, player,	     found, pv_moment_hold(player->now),
				false,	FIRST_BUDGET};
	uint64_t lowest =
		floor ? floor->event + 1 : pv_recording_info(player->recording)->first_event;
	struct pv_error *error = NULL;
	bool affordable;
	*found = (struct pv_found){0};
	while (!error && !found->moment && (search.at->parent || search.at->event > lowest))
		error = search.at->parent ? search_leg(&search) : search_events(&search, lowest);
	if (!error && !found->moment && floor)
		error = search_from(&search, floor, true, &affordable);
	pv_moment_release(player, search.at);
	return error;
}
