/* `export --format events`: the collections, and the births, moves and deaths of chosen objects. */
#include "query/export_events.h"

#include "query/export.h"
#include "query/figures.h"
#include "query/sampling.h"
#include "render/sites.h"

struct event {
	uint64_t gc;
	enum pv_heap_event_kind kind;
	const struct pv_sample *sample;
	const struct pv_hop *hop;
};
typedef PV_VEC(struct event) event_vec;

static int in_order(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	if (a->gc != b->gc)
		return a->gc < b->gc ? -1 : 1;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->sample != b->sample)
		return a->sample < b->sample ? -1 : 1;
	return (a->hop > b->hop) - (a->hop < b->hop);
}

static int has_serial(const void *key, const void *member)
{
	uint64_t wanted = *(const uint64_t *)key,
		 serial = ((const struct pv_sample *)member)->serial;
	return (wanted > serial) - (wanted < serial);
}

static bool gather(const struct pv_profile *profile, event_vec *events)
{
	bool ok = true;
	pv_vec_each(sample, &profile->samples) {
		if (sample->counts)
			ok = ok && pv_vec_push(events, (struct event){sample->born_after,
								      PV_HEAP_BIRTH, sample, NULL});
		if (sample->counts && sample->freed_by)
			ok = ok && pv_vec_push(events, (struct event){sample->freed_by,
								      PV_HEAP_DEATH, sample, NULL});
	}
	for (size_t i = 0; profile->samples.count && i < profile->hops.count; i++) {
		const struct pv_hop *hop = &profile->hops.items[i];
		const struct pv_sample *sample =
			bsearch(&hop->serial, profile->samples.items, profile->samples.count,
				sizeof(*sample), has_serial);
		if (sample && sample->counts)
			ok = ok && pv_vec_push(events,
					       (struct event){hop->gc, PV_HEAP_MOVE, sample, hop});
	}
	if (ok && events->count)
		qsort(events->items, events->count, sizeof(*events->items), in_order);
	return ok;
}

static struct pv_event_birth birth_of(const struct pv_sampling *sampling,
				      const struct pv_sample *sample)
{
	return (struct pv_event_birth){
		.type = sample->birthplace ? sample->birthplace->type : NULL,
		.size = sample->size,
		.weight = pv_sites_weight(&sampling->sites, &sampling->profile, sample),
		.allocation = pv_sample_place(sample, PV_BY_PC),
		.blame = sample->blame ? &sample->blame->place : NULL,
		.is_inferred = sample->is_inferred,
		.at_moment = sample->address};
}

struct teller {
	struct pv_event_visitor *visitor;
	struct pv_sampling sampling;
	event_vec events;
	size_t next;
};

static struct pv_error *tell(struct teller *teller, const struct pv_heap_event *event)
{
	return teller->visitor->stopped ? NULL : teller->visitor->visit(teller->visitor, event);
}

static struct pv_error *tell_of_object(struct teller *teller, const struct event *event)
{
	const struct pv_sample *sample = event->sample;
	struct pv_heap_event told = {
		.kind = event->kind,
		.gc = event->gc,
		.object = (uint64_t)(sample - teller->sampling.profile.samples.items) + 1};
	if (event->kind == PV_HEAP_BIRTH) {
		told.to = sample->born_at;
		told.birth = birth_of(&teller->sampling, sample);
	} else if (event->kind == PV_HEAP_DEATH) {
		told.from = sample->last_at;
	} else {
		told.from = event->hop->from;
		told.to = event->hop->to;
	}
	return tell(teller, &told);
}

/* Those before that point in the order. */
static struct pv_error *tell_until(struct teller *teller, uint64_t gc, enum pv_heap_event_kind kind)
{
	for (; teller->next < teller->events.count && !teller->visitor->stopped; teller->next++) {
		const struct event *event = &teller->events.items[teller->next];
		if (event->gc > gc || (event->gc == gc && event->kind >= kind))
			break;
		PV_TRY(tell_of_object(teller, event));
	}
	return NULL;
}

static struct pv_error *tell_all(struct teller *teller, const pv_collection_vec *history)
{
	if (!gather(&teller->sampling.profile, &teller->events))
		return pv_error_no_memory();
	pv_vec_each(collection, history) {
		struct pv_heap_event event = {
			.kind = PV_HEAP_GC_START,
			.gc = collection->number,
			.collection = collection,
			.previous = collection > history->items ? collection - 1 : NULL};
		PV_TRY(tell_until(teller, event.gc, event.kind));
		PV_TRY(tell(teller, &event));
		event.kind = PV_HEAP_GC_END;
		PV_TRY(tell_until(teller, event.gc, event.kind));
		PV_TRY(tell(teller, &event));
	}
	return tell_until(teller, UINT64_MAX, PV_HEAP_GC_START);
}

static struct pv_error *choose_object(struct pv_session *session, const struct pv_request *request,
				      struct pv_sampling *sampling)
{
	const char *text = pv_request_option(request, "object");
	struct pv_object object;
	if (!text)
		return NULL;
	if (sampling->options.allocated || pv_request_option(request, "type") ||
	    pv_request_option(request, "samples"))
		return pv_error(PV_ERR_USAGE, "--object chooses one object. Leave out --allocated, "
					      "--type and --samples.");
	PV_TRY(pv_session_object(session, text, &object));
	sampling->options.object = object.address;
	return NULL;
}

struct pv_error *pv_visit_events(struct pv_session *session, const struct pv_request *request,
				 struct pv_event_visitor *visitor)
{
	struct teller teller = {
		.visitor = visitor,
		.sampling.options = {.allocated = pv_request_option(request, "allocated"),
				     .keep_moves = true}};
	const pv_collection_vec *history;
	PV_TRY(choose_object(session, request, &teller.sampling));
	PV_TRY(pv_sampling_to_the_end(session, &teller.sampling));
	PV_TRY(pv_session_history(session, &history));
	struct pv_error *error = pv_sampling_take(session, request, PV_BY_BLAME, &teller.sampling);
	if (!error)
		error = tell_all(&teller, history);
	pv_vec_deinit(&teller.events);
	pv_sampling_deinit(&teller.sampling);
	return error;
}

static json_t *birth_json(pv_addr address, const struct pv_event_birth *birth)
{
	return json_pack("{so so so so so so sb so}", "address", pv_json_address(address), "type",
			 pv_json_string(birth->type), "size", pv_json_count(birth->size), "weight",
			 pv_json_estimate(birth->weight), "allocation",
			 pv_json_place(birth->allocation), "blame", pv_json_place(birth->blame),
			 "inferred", birth->is_inferred, "at_moment",
			 pv_json_address(birth->at_moment));
}

static json_t *start_json(const struct pv_collection *collection)
{
	bool is_timed = collection->end_ns >= 0 && collection->elapsed_ns >= 0;
	return json_pack("{so so}", "generation", pv_json_count(collection->generation), "start_ns",
			 is_timed ? json_integer(collection->end_ns - collection->elapsed_ns)
				  : json_null());
}

static json_t *details_json(const struct pv_heap_event *event)
{
	switch (event->kind) {
	case PV_HEAP_GC_START:
		return start_json(event->collection);
	case PV_HEAP_GC_END:
		return pv_collection_json(event->collection, event->previous);
	case PV_HEAP_BIRTH:
		return birth_json(event->to, &event->birth);
	case PV_HEAP_DEATH:
		return json_pack("{so}", "address", pv_json_address(event->from));
	default:
		return json_pack("{so so}", "from", pv_json_address(event->from), "to",
				 pv_json_address(event->to));
	}
}

struct writer {
	struct pv_event_visitor visitor;
	struct pv_sink *sink;
};

static struct pv_error *write_event(struct pv_event_visitor *visitor,
				    const struct pv_heap_event *event)
{
	static const char *const names[] = {[PV_HEAP_GC_START] = "gc_start",
					    [PV_HEAP_MOVE] = "move",
					    [PV_HEAP_DEATH] = "death",
					    [PV_HEAP_GC_END] = "gc_end",
					    [PV_HEAP_BIRTH] = "birth"};
	json_t *record =
		json_pack("{ss so}", "event", names[event->kind], "gc", pv_json_count(event->gc));
	if (event->object)
		record = pv_json_joined(record,
					json_pack("{so}", "object", pv_json_count(event->object)));
	return pv_sink_json(((struct writer *)visitor)->sink,
			    pv_json_joined(record, details_json(event)));
}

struct pv_error *pv_export_events(struct pv_export *export)
{
	struct writer writer = {.visitor = {.visit = write_event}, .sink = &export->sink};
	return pv_visit_events(export->session, export->request, &writer.visitor);
}
