#include "analysis/subject.h"

#include "target/store.h"

static struct pv_error *is_about_to_be_made(struct pv_runtime *runtime,
					    const struct pv_thread *thread, enum pv_phase phase,
					    pv_addr address, bool *about)
{
	pv_addr written = 0;
	*about = pv_succeeded(pv_next_store(runtime->target, &thread->regs, &written)) && address &&
		 written == address - runtime->header_offset;
	/* The collector also writes to the header of an object that it is taking away. */
	if (*about && phase == PV_PHASE_COLLECTING)
		return runtime->ops->history->is_copy(runtime, address, about);
	return NULL;
}

/* Whether the address has been used since its fence last opened. Gates cannot tell. */
static struct pv_error *is_in_use(const struct pv_tracer *tracer, pv_addr address,
				  struct pv_mark **origin, bool *used)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_timeline *timeline = tracer->timeline;
	struct pv_fence fence;
	struct pv_stop stop;
	uint64_t value;
	PV_TRY(runtime->ops->history->fence(runtime, address, &fence));
	if (fence.gates.count)
		return NULL;
	PV_TRY(pv_target_word(runtime->target, fence.word, &value));
	*used = pv_fence_holds(&fence, value);
	if (*used)
		return NULL;
	const struct pv_probe probes[] = {pv_probe_word(PV_PROBE_ACCESS, address),
					  pv_probe_word(PV_PROBE_CHANGE, fence.word)};
	const struct pv_run run = {.direction = PV_BACKWARD,
				   .probes = probes,
				   .probe_count = PV_COUNT(probes),
				   .either_side = true};
	PV_TRY(timeline->ops->mark(timeline, origin));
	PV_TRY(timeline->ops->run(timeline, &run, &stop));
	*used = stop.reason == PV_STOP_PROBE && stop.probe == 0;
	return timeline->ops->seek(timeline, *origin);
}

static struct pv_error *find_while_collecting(const struct pv_tracer *tracer, pv_addr address,
					      struct pv_object *object, struct pv_mark **origin)
{
	struct pv_runtime *runtime = tracer->runtime;
	uint64_t header;
	bool used = true;
	PV_TRY(pv_target_word(runtime->target, address - runtime->header_offset, &header));
	const struct pv_history_ops *history = runtime->ops->history;
	pv_addr copy = history->forwarded ? history->forwarded(runtime, header) : 0;
	if (copy && pv_succeeded(runtime->ops->object_at(runtime, copy, object)))
		return pv_error(PV_ERR_NOT_OBJECT,
				"The collector has taken the object at 0x%" PRIx64 " to 0x%" PRIx64
				". Ask about that address.",
				address, copy);
	PV_TRY(runtime->ops->object_at(runtime, address, object));
	if (object->storage != PV_STORAGE_STATIC)
		PV_TRY(is_in_use(tracer, address, origin, &used));
	if (used)
		return NULL;
	return pv_error(PV_ERR_NOT_OBJECT,
			"0x%" PRIx64 " is in free space, not an object. Go to the end of this "
			"collection, and list live ones with `provenance objects TYPE`.",
			address);
}

struct pv_error *pv_find_subject(const struct pv_tracer *tracer, struct pv_heap *heap,
				 uint64_t pointer, struct pv_object *object,
				 struct pv_mark **origin, bool *unchecked)
{
	struct pv_runtime *runtime = tracer->runtime;
	struct pv_timeline *timeline = tracer->timeline;
	pv_addr address = runtime->ops->history->untag(pointer);
	struct pv_thread thread;
	struct pv_stop stop;
	enum pv_phase phase;
	bool about;
	PV_TRY(runtime->ops->phase(runtime, &phase));
	PV_TRY(pv_target_thread(runtime->target, &thread));
	PV_TRY(is_about_to_be_made(runtime, &thread, phase, address, &about));
	if (about) {
		PV_TRY(timeline->ops->mark(timeline, origin));
		PV_TRY(timeline->ops->run(timeline, &(struct pv_run){.step_thread = thread.id},
					  &stop));
		if (pv_succeeded(runtime->ops->object_at(runtime, address, object)))
			return NULL;
		PV_TRY(timeline->ops->seek(timeline, *origin));
		timeline->ops->release(timeline, *origin);
		*origin = NULL;
	}
	if (phase != PV_PHASE_COLLECTING)
		return pv_heap_resolve(heap, pointer, object);
	PV_TRY(find_while_collecting(tracer, address, object, origin));
	*unchecked = !*origin && object->storage != PV_STORAGE_STATIC;
	return NULL;
}
