/* The travels of an object whose fence is a set of gates. */
#include "analysis/birth.h"
#include "target/store.h"

struct passage {
	struct pv_runtime *runtime;
	const struct pv_fence *fence;
	pv_addr address;
	enum pv_direction direction;
	struct pv_error *error;
};

static enum pv_tenancy judge(struct passage *passage, const struct pv_stop *hit)
{
	enum pv_tenancy tenancy = PV_TENANT_ABSENT;
	if (!passage->error)
		passage->error = passage->runtime->ops->history->at_gate(
			passage->runtime, passage->fence, passage->address,
			passage->fence->gates.meanings[hit->probe], hit->after, &tenancy);
	return passage->error ? PV_TENANT_ABSENT : tenancy;
}

/* Going forward, a compaction has been judged at its entry. */
static bool is_telling(void *context, const struct pv_stop *hit)
{
	struct passage *passage = context;
	if (hit->probe == passage->fence->gates.count)
		return true;
	enum pv_tenancy tenancy = judge(passage, hit);
	return passage->direction == PV_FORWARD ? tenancy == PV_TENANT_ABSENT
						: tenancy != PV_TENANT_STAYS;
}

static struct pv_error *outcome(struct passage *passage, struct pv_error *error)
{
	struct pv_error *earlier = passage->error;
	passage->error = NULL;
	if (!error)
		return earlier;
	pv_error_free(earlier);
	return error;
}

static struct pv_run gate_run(struct passage *passage)
{
	return (struct pv_run){.direction = passage->direction,
			       .probes = passage->fence->gates.probes,
			       .probe_count = passage->fence->gates.count,
			       .accept = is_telling,
			       .context = passage,
			       .either_side = true};
}

static struct pv_error *back_to_compactor(const struct pv_tracer *tracer,
					  const struct pv_fence *fence, pv_addr address,
					  struct pv_stop *stop)
{
	struct pv_run run = {.direction = PV_BACKWARD, .probes = fence->gates.probes};
	PV_TRY(pv_run_fenced(tracer, fence, run, stop));
	return pv_expect_probe(stop, address);
}

/* Ends at a gate where the address is vacant, at the start, or where `slid_from` has been set. */
static struct pv_error *back_to_vacancy(const struct pv_tracer *tracer, struct passage *passage,
					struct pv_birth *birth, struct pv_stop *stop)
{
	struct pv_timeline *timeline = tracer->timeline;
	const struct pv_run run = gate_run(passage);
	while (!birth->slid_from) {
		pv_addr from;
		PV_TRY(outcome(passage, timeline->ops->run(timeline, &run, stop)));
		if (stop->reason != PV_STOP_PROBE || judge(passage, stop) != PV_TENANT_SLID)
			return outcome(passage, NULL);
		if (!passage->fence->tells_afterwards)
			PV_TRY(back_to_compactor(tracer, passage->fence, birth->address, stop));
		PV_TRY(passage->runtime->ops->history->slid_from(passage->runtime, birth->address,
								 &from));
		birth->slid_from = from == birth->address ? 0 : from;
		if (birth->slid_from && passage->fence->tells_afterwards)
			PV_TRY(back_to_compactor(tracer, passage->fence, birth->address, stop));
	}
	return NULL;
}

/* A hit that changed nothing may be the store, or only a read. */
static bool is_making(void *context, const struct pv_stop *hit)
{
	struct passage *passage = context;
	struct pv_runtime *runtime = passage->runtime;
	struct pv_store store = {passage->address - runtime->header_offset, hit->before,
				 hit->after};
	pv_addr pc = 0;
	if (!runtime->ops->history->is_making(runtime, passage->fence, &hit->thread, &store))
		return false;
	if (store.before != store.after)
		return true;
	passage->error = pv_last_store(runtime->target, &hit->thread.regs, store.address, &pc);
	return passage->error || pc;
}

struct pv_error *pv_birth_by_gates(const struct pv_tracer *tracer, const struct pv_fence *fence,
				   struct pv_birth *birth, struct pv_stop *stop)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_timeline *timeline = tracer->timeline;
	struct passage passage = {runtime, fence, birth->address, PV_BACKWARD, NULL};
	uint64_t latest, collections;
	PV_TRY(runtime->ops->collections(runtime, &latest));
	PV_TRY(back_to_vacancy(tracer, &passage, birth, stop));
	if (birth->slid_from)
		return NULL;
	const struct pv_probe probe =
		pv_probe_word(timeline->cheap_steps ? PV_PROBE_STORE : PV_PROBE_ACCESS,
			      birth->address - runtime->header_offset);
	const struct pv_run run = {
		.probes = &probe, .probe_count = 1, .accept = is_making, .context = &passage};
	PV_TRY(outcome(&passage, timeline->ops->run(timeline, &run, stop)));
	PV_TRY(pv_expect_probe(stop, birth->address));
	PV_TRY(runtime->ops->collections(runtime, &collections));
	birth->past_store = true;
	/* One that was made after the search began is a later occupant. */
	return collections <= latest
		       ? NULL
		       : pv_expect_probe(&(struct pv_stop){.reason = PV_STOP_EDGE}, birth->address);
}

struct pv_error *pv_departure_by_gates(const struct pv_tracer *tracer, const struct pv_fence *fence,
				       pv_addr address, struct pv_stop *stop, pv_addr *to)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct passage passage = {runtime, fence, address, PV_FORWARD, NULL};
	struct pv_fence ahead = *fence;
	ahead.compactor = fence->tells_afterwards ? 0 : fence->compactor;
	for (*to = address; *to == address;) {
		PV_TRY(outcome(&passage, pv_run_fenced(tracer, &ahead, gate_run(&passage), stop)));
		if (stop->reason != PV_STOP_PROBE)
			return NULL;
		if (!pv_at_compactor(fence, stop)) {
			PV_TRY(runtime->ops->history->gone_to(runtime, address, to));
			return *to && fence->tells_afterwards
				       ? back_to_compactor(tracer, fence, address, stop)
				       : NULL;
		}
		PV_TRY(runtime->ops->history->slides_to(runtime, address, to));
	}
	return NULL;
}
