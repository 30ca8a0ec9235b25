#include "analysis/trace.h"

enum {
	HEADER,
	FENCE,
	COLLECTION_END /* and those after it */
};

struct watch {
	struct pv_runtime *runtime;
	struct pv_fence fence;
	uint64_t header; /* as last seen */
	struct pv_probe_list list;
};

static bool is_departure(void *context, const struct pv_stop *hit)
{
	struct watch *watch = context;
	if (hit->probe == HEADER) {
		watch->header = hit->after;
		return watch->runtime->ops->history->forwarded(watch->runtime, hit->after);
	}
	/* Until the word has first come to hold, it is only catching up with the allocator. */
	return hit->probe != FENCE || (pv_fence_holds(&watch->fence, hit->before) &&
				       !pv_fence_holds(&watch->fence, hit->after));
}

static struct pv_error *run_to(const struct pv_tracer *tracer, struct watch *watch, size_t first,
			       size_t end, struct pv_stop *stop)
{
	struct pv_run run = {.direction = PV_FORWARD,
			     .probes = &watch->list.probes[first],
			     .probe_count = end - first,
			     .accept = first == HEADER ? is_departure : NULL,
			     .context = watch};
	PV_TRY(pv_run_fenced(tracer, &watch->fence, run, stop));
	if (!pv_at_compactor(&watch->fence, stop))
		return NULL;
	return pv_error(PV_ERR_UNSUPPORTED, "A compacting collection comes first, and `follow` "
					    "cannot cross one. `trace` can, from a later moment.");
}

static struct pv_error *examine_departure(const struct pv_tracer *tracer, pv_addr from, pv_addr to,
					  struct pv_fate *fate)
{
	struct pv_birth birth;
	PV_TRY(pv_find_birth(tracer, to, NULL, &birth));
	if (birth.is_copy)
		PV_TRY(pv_examine_move(tracer, &birth, &fate->move));
	if (fate->move.from != from)
		return pv_error(PV_ERR_CANNOT_TELL,
				"The header at 0x%" PRIx64 " came to point to 0x%" PRIx64
				", but that is not a copy of it. Check the address with "
				"`provenance inspect`.",
				from, to);
	fate->kind = PV_FATE_MOVED;
	fate->gc = fate->move.gc;
	return NULL;
}

/* A death is reported at the end of its collection, where the heap can be asked about again. */
static struct pv_error *examine_death(const struct pv_tracer *tracer, struct watch *watch,
				      struct pv_stop *stop, struct pv_fate *fate)
{
	struct pv_runtime *runtime = tracer->runtime;
	enum pv_phase phase;
	PV_TRY(runtime->ops->phase(runtime, &phase));
	if (stop->probe < COLLECTION_END && phase == PV_PHASE_COLLECTING)
		PV_TRY(run_to(tracer, watch, COLLECTION_END, watch->list.count, stop));
	fate->kind = PV_FATE_DIED;
	fate->note = runtime->ops->history->explain_death(runtime, watch->header);
	return runtime->ops->collections(runtime, &fate->gc);
}

static struct pv_error *run_to_end(const struct pv_tracer *tracer)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_probe_list ends = {0};
	struct pv_stop stop;
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_END, &ends));
	return tracer->timeline->ops->run(
		tracer->timeline,
		&(struct pv_run){.probes = ends.probes, .probe_count = ends.count}, &stop);
}

/* The collection that has found it dead may have yet to compact, and is counted only then. */
static struct pv_error *let_compact(const struct pv_tracer *tracer)
{
	struct pv_collection last;
	PV_TRY(tracer->runtime->ops->last_collection(tracer->runtime, &last));
	return last.is_untold ? run_to_end(tracer) : NULL;
}

static struct pv_error *follow_by_gates(const struct pv_tracer *tracer,
					const struct pv_fence *fence, pv_addr address,
					struct pv_fate *fate)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_stop stop;
	pv_addr to;
	*fate = (struct pv_fate){.kind = fence->is_doomed ? PV_FATE_DIED : PV_FATE_STAYED};
	if (fence->is_doomed)
		return runtime->ops->collections(runtime, &fate->gc);
	PV_TRY(pv_departure_by_gates(tracer, fence, address, &stop, &to));
	if (stop.reason != PV_STOP_PROBE)
		return NULL;
	if (!to) {
		if (fence->tells_afterwards)
			PV_TRY(let_compact(tracer));
		fate->kind = PV_FATE_DIED;
		fate->note = runtime->ops->history->explain_death(runtime, fence->header);
		return runtime->ops->collections(runtime, &fate->gc);
	}
	if (!pv_at_compactor(fence, &stop))
		return examine_departure(tracer, address, to, fate);
	*fate = (struct pv_fate){.kind = PV_FATE_MOVED,
				 .move = {.from = address, .to = to, .thread = stop.thread.id}};
	PV_TRY(runtime->ops->collections(runtime, &fate->gc));
	fate->move.gc = ++fate->gc;
	PV_TRY(pv_examine_slide(tracer, &fate->move));
	return run_to_end(tracer);
}

static struct pv_error *follow(const struct pv_tracer *tracer, pv_addr address,
			       struct pv_fate *fate)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct watch watch = {.runtime = runtime};
	struct pv_stop stop;
	pv_addr header = address - runtime->header_offset;
	PV_TRY(pv_target_word(runtime->target, header, &watch.header));
	PV_TRY(runtime->ops->history->fence(runtime, address, &watch.fence));
	if (watch.fence.gates.count)
		return follow_by_gates(tracer, &watch.fence, address, fate);
	if (watch.fence.closes_first)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"The object is in a part of the heap where nothing moves, and `follow` "
			"cannot tell when it is swept. `export --format events` can.");
	pv_probe_list_add(&watch.list, pv_probe_word(PV_PROBE_CHANGE, header), 0);
	pv_probe_list_add(&watch.list, pv_probe_word(PV_PROBE_CHANGE, watch.fence.word), 0);
	PV_TRY(runtime->ops->milestone(runtime, PV_MILESTONE_COLLECTION_END, &watch.list));
	PV_TRY(run_to(tracer, &watch, HEADER,
		      watch.fence.until_next_collection ? watch.list.count : COLLECTION_END,
		      &stop));
	*fate = (struct pv_fate){.kind = PV_FATE_STAYED};
	if (stop.reason != PV_STOP_PROBE)
		return NULL;
	if (stop.probe != HEADER)
		return examine_death(tracer, &watch, &stop, fate);
	return examine_departure(tracer, address,
				 runtime->ops->history->forwarded(runtime, stop.after), fate);
}

struct pv_error *pv_follow(const struct pv_tracer *tracer, pv_addr address, struct pv_fate *fate)
{
	struct pv_mark *origin;
	PV_TRY(tracer->timeline->ops->mark(tracer->timeline, &origin));
	return pv_journey_end(tracer->timeline, origin, follow(tracer, address, fate), true);
}
