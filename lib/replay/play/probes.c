#include "replay/play/probes.h"

#include <string.h>

#include "replay/play/effects.h"

static struct pv_error *add_data_traps(struct pv_runner *runner, const struct pv_probe *probe,
				       struct pv_probe_state *state)
{
	struct pv_trap trap = {probe->kind == PV_PROBE_ACCESS ? PV_TRAP_ACCESS : PV_TRAP_WRITE,
			       probe->address, 0};
	for (unsigned left = probe->size; left; left -= trap.size) {
		if (state->trap_count == PV_DEBUG_REGISTERS)
			return pv_error(PV_ERR_UNSUPPORTED,
					"Cannot watch %u bytes at 0x%" PRIx64
					": the CPU watches %d aligned words at most.",
					probe->size, probe->address, PV_DEBUG_REGISTERS);
		trap.address += trap.size;
		for (trap.size = sizeof(uint64_t); trap.size > left || trap.address % trap.size;)
			trap.size /= 2;
		PV_TRY(pv_runner_add(runner, trap, &state->traps[state->trap_count++]));
	}
	return NULL;
}

struct pv_error *pv_probes_init(struct pv_probes *probes, struct pv_player *player,
				const struct pv_run *run)
{
	*probes = (struct pv_probes){.player = player, .run = run};
	probes->states = calloc(run->probe_count + 1, sizeof(*probes->states));
	if (!probes->states)
		return pv_error_no_memory();
	for (size_t i = 0; i < run->probe_count; i++) {
		const struct pv_probe *probe = &run->probes[i];
		struct pv_probe_state *state = &probes->states[i];
		if (probe->kind != PV_PROBE_CODE)
			PV_TRY(add_data_traps(&probes->runner, probe, state));
		else
			PV_TRY(pv_runner_add(&probes->runner,
					     (struct pv_trap){PV_TRAP_CODE, probe->address, 0},
					     &state->traps[state->trap_count++]));
	}
	probes->trap_count = probes->runner.traps.count;
	return NULL;
}

void pv_probes_deinit(struct pv_probes *probes)
{
	pv_runner_deinit(&probes->runner);
	pv_moment_release(probes->player, probes->base);
	free(probes->states);
}

struct pv_stop pv_stop_here(const struct pv_player *player, enum pv_stop_reason reason)
{
	const struct pv_machine *worker = player->worker;
	return (struct pv_stop){.reason = reason,
				.thread = {worker->thread, worker->task.regs},
				.signal = reason == PV_STOP_SIGNAL ? worker->signal : 0};
}

/* Reads a data probe's bytes afresh, and says if they changed. No memory reads as zeros. */
static bool refresh(struct pv_probes *probes, size_t index, struct pv_stop *stop)
{
	const struct pv_probe *probe = &probes->run->probes[index];
	uint8_t *kept = probes->states[index].value;
	uint8_t value[PV_MOST_WATCHED_BYTES] = {0};
	pv_task_read(&probes->player->worker->task, probe->address, value, probe->size);
	bool changed = memcmp(kept, value, sizeof(value)) != 0;
	memcpy(&stop->before, kept, sizeof(stop->before));
	memcpy(&stop->after, value, sizeof(stop->after));
	memcpy(kept, value, sizeof(value));
	return changed;
}

struct pv_error *pv_probes_start(struct pv_probes *probes, struct pv_mark *moment)
{
	struct pv_stop ignored;
	PV_TRY(pv_moment_assign(probes->player, &probes->base, pv_moment_hold(moment)));
	PV_TRY(pv_player_run_from(probes->player, moment, &probes->runner));
	for (size_t i = 0; i < probes->run->probe_count; i++)
		if (probes->run->probes[i].kind != PV_PROBE_CODE)
			refresh(probes, i, &ignored);
	return NULL;
}

/* Takes note of a probe that may have been hit. */
static void consider(struct pv_probes *probes, size_t index, struct pv_hits *hits)
{
	const struct pv_run *run = probes->run;
	const struct pv_probe *probe = &run->probes[index];
	const struct pv_condition *condition = &probe->condition;
	struct pv_stop stop = pv_stop_here(probes->player, PV_STOP_PROBE);
	bool is_code = probe->kind == PV_PROBE_CODE;
	stop.probe = index;
	if (!is_code && !refresh(probes, index, &stop) && probe->kind == PV_PROBE_CHANGE)
		return;
	if (is_code && condition->enabled &&
	    (stop.thread.regs.r[condition->reg] < condition->low ||
	     stop.thread.regs.r[condition->reg] > condition->high))
		return;
	/* The instruction runs in the thread's next event, whose start is the hit. */
	if (is_code && pv_machine_is_at_preemption(probes->player->worker))
		return;
	bool *has = is_code ? &hits->has_code : &hits->has_data;
	probes->player->target.epoch++;
	if (*has)
		return;
	probes->player->judging = probes;
	*has = !run->accept || run->accept(run->context, &stop);
	probes->player->judging = NULL;
	*(is_code ? &hits->code : &hits->data) = stop;
}

void pv_probes_judge(struct pv_probes *probes, struct pv_hits *hits)
{
	hits->has_code = hits->has_data = false;
	for (size_t i = 0; i < probes->run->probe_count; i++) {
		const struct pv_probe_state *state = &probes->states[i];
		bool fired = false;
		for (size_t piece = 0; piece < state->trap_count; piece++)
			fired |= probes->runner.traps.items[state->traps[piece]].fired;
		if (fired)
			consider(probes, i, hits);
	}
}

static bool kernel_touched(const struct pv_event *event, const struct pv_probe *probe)
{
	for (size_t i = 0; i < event->effect_count; i++)
		if ((probe->kind == PV_PROBE_CHANGE || event->effects[i].kind == PV_EFFECT_WRITE) &&
		    pv_effect_touches(&event->effects[i], probe->address, probe->size))
			return true;
	return false;
}

struct pv_error *pv_probes_advance(struct pv_probes *probes, struct pv_hits *hits)
{
	const struct pv_machine *worker = probes->player->worker;
	const struct pv_event *event;
	hits->has_code = hits->has_data = false;
	PV_TRY(pv_player_advance(probes->player, &probes->runner));
	PV_TRY(pv_moment_assign(probes->player, &probes->base, pv_moment_at_event(worker->event)));
	PV_TRY(pv_recording_event(worker->recording, worker->event, &event));
	for (size_t i = 0; i < probes->run->probe_count; i++) {
		const struct pv_probe *probe = &probes->run->probes[i];
		if (probe->kind != PV_PROBE_CODE
			    ? kernel_touched(event, probe)
			    : pv_event_runs(worker->kind) &&
				      probe->address == worker->task.regs.r[PV_RIP])
			consider(probes, i, hits);
	}
	if (worker->kind == PV_EVENT_SIGNAL &&
	    probes->run->signals >> ((worker->signal - 1) & 63) & 1) {
		hits->has_code = true;
		hits->code = pv_stop_here(probes->player, PV_STOP_SIGNAL);
	}
	return NULL;
}

/* Of the traps that have just fired, the one that is cheapest to count again. */
static const struct pv_armed *coldest_trap(const struct pv_probes *probes)
{
	const struct pv_armed *coldest = NULL;
	pv_vec_each(armed, &probes->runner.traps)
		if (armed->fired &&
		    (!coldest || armed->count < coldest->count ||
		     (armed->count == coldest->count && armed->trap.kind == PV_TRAP_STEP)))
			coldest = armed;
	return coldest;
}

struct pv_mark *pv_probes_moment(const struct pv_probes *probes)
{
	const struct pv_armed *coldest = coldest_trap(probes);
	struct pv_mark *base = probes->base;
	if (!coldest)
		return pv_moment_hold(base);
	if (base->parent && !base->snapshot && pv_trap_equal(&base->trap, &coldest->trap))
		return pv_moment_after(base->parent, coldest->trap, base->count + coldest->count);
	return pv_moment_after(base, coldest->trap, coldest->count);
}
