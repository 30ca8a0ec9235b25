/*
 * The timers that count CPU time move only at the scheduler's tick, so this one counts real time,
 * and a tick is dropped unless it found the program running its own code. The gaps are exponential
 * and so have no memory: however long a stop takes, the chance of a sample in the program's next
 * microsecond is the same.
 */
#include "replay/play/sampler.h"

#include <math.h>

#include "base/random.h"
#include "replay/play/rerun.h"

/* A tick that is seen this late came while another process had the CPU. */
#define LATE_NS 500000

struct sampling {
	struct pv_rerun rerun;
	struct pv_time_sampler *sampler;
	uint64_t random;
	uint64_t due_ns;
};

static struct pv_error *set_timer(struct sampling *sampling)
{
	double gap =
		-log(pv_random_share(&sampling->random)) * (double)sampling->sampler->mean_gap_ns;
	PV_TRY(pv_task_set_timer(&sampling->rerun.machine->task, (uint64_t)gap));
	sampling->due_ns = pv_now_ns() + (uint64_t)gap;
	return NULL;
}

static struct pv_error *next(struct pv_rerun *rerun, enum pv_outcome *outcome)
{
	struct sampling *sampling = (struct sampling *)rerun;
	struct pv_task *task = &rerun->machine->task;
	/* The runner takes each tick for a tenth of a second of waiting for a loop to end. */
	rerun->runner.quiet_ticks = 0;
	task->tick_pc = 0;
	PV_TRY(pv_runner_next(&rerun->runner, outcome));
	if (*outcome != PV_OUTCOME_TICK)
		return NULL;
	bool is_fair = task->tick_pc && pv_now_ns() <= sampling->due_ns + LATE_NS;
	/* The pc has been put back if the tick came in a lookout. */
	if (is_fair && task->tick_pc != task->regs.r[PV_RIP]) {
		sampling->sampler->intrusions++;
	} else if (is_fair) {
		struct pv_thread thread = {rerun->machine->thread, task->regs};
		rerun->player->target.epoch++;
		PV_TRY(sampling->sampler->take(sampling->sampler->context, &thread));
	}
	return set_timer(sampling);
}

struct pv_error *pv_sample_time(struct pv_timeline *timeline, struct pv_time_sampler *sampler)
{
	static const struct pv_rerun_ops ops = {.activity = "Sampling", .next = next};
	struct sampling sampling = {.sampler = sampler, .random = pv_scramble(sampler->seed)};
	struct pv_error *error = pv_rerun_init(&sampling.rerun, (struct pv_player *)timeline, &ops);
	if (!error)
		error = set_timer(&sampling);
	if (!error)
		error = pv_rerun_go(&sampling.rerun);
	sampler->falls_short = sampling.rerun.falls_short;
	pv_rerun_deinit(&sampling.rerun);
	return error;
}
