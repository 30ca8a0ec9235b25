/* `export --format events`: the collections, and the births, moves and deaths of chosen objects. */
#include "query/export.h"
#include "query/figures.h"
#include "query/sampling.h"
#include "render/sites.h"

enum kind {
	MOVE,
	DEATH,
	BIRTH /* after the collection */
};

struct event {
	uint64_t gc;
	enum kind kind;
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
			ok = ok && pv_vec_push(events, (struct event){sample->born_after, BIRTH,
								      sample, NULL});
		if (sample->counts && sample->freed_by)
			ok = ok && pv_vec_push(events, (struct event){sample->freed_by, DEATH,
								      sample, NULL});
	}
	for (size_t i = 0; profile->samples.count && i < profile->hops.count; i++) {
		const struct pv_hop *hop = &profile->hops.items[i];
		const struct pv_sample *sample =
			bsearch(&hop->serial, profile->samples.items, profile->samples.count,
				sizeof(*sample), has_serial);
		if (sample && sample->counts)
			ok = ok && pv_vec_push(events, (struct event){hop->gc, MOVE, sample, hop});
	}
	if (ok && events->count)
		qsort(events->items, events->count, sizeof(*events->items), in_order);
	return ok;
}

static json_t *birth_json(const struct pv_sampling *sampling, const struct pv_sample *sample)
{
	return json_pack(
		"{so so so so so so sb so}", "address", pv_json_address(sample->born_at), "type",
		pv_json_string(sample->birthplace ? sample->birthplace->type : NULL), "size",
		pv_json_count(sample->size), "weight",
		pv_json_estimate(pv_sites_weight(&sampling->sites, &sampling->profile, sample)),
		"allocation", pv_json_place(pv_sample_place(sample, PV_BY_PC)), "blame",
		pv_json_place(sample->blame ? &sample->blame->place : NULL), "inferred",
		sample->is_inferred, "at_moment", pv_json_address(sample->address));
}

static json_t *event_json(const struct pv_sampling *sampling, const struct event *event)
{
	static const char *const names[] = {[MOVE] = "move", [DEATH] = "death", [BIRTH] = "birth"};
	json_t *common = json_pack(
		"{ss so so}", "event", names[event->kind], "gc", pv_json_count(event->gc), "object",
		pv_json_count((uint64_t)(event->sample - sampling->profile.samples.items) + 1));
	if (event->kind == BIRTH)
		return pv_json_joined(common, birth_json(sampling, event->sample));
	if (event->kind == DEATH)
		return pv_json_joined(common, json_pack("{so}", "address",
							pv_json_address(event->sample->last_at)));
	return pv_json_joined(common,
			      json_pack("{so so}", "from", pv_json_address(event->hop->from), "to",
					pv_json_address(event->hop->to)));
}

struct writer {
	struct pv_sink *sink;
	const struct pv_sampling *sampling;
	event_vec events;
	size_t next;
};

/* Those before that point in the order. */
static struct pv_error *write_until(struct writer *writer, uint64_t gc, enum kind kind)
{
	for (; writer->next < writer->events.count; writer->next++) {
		const struct event *event = &writer->events.items[writer->next];
		if (event->gc > gc || (event->gc == gc && event->kind >= kind))
			break;
		PV_TRY(pv_sink_json(writer->sink, event_json(writer->sampling, event)));
	}
	return NULL;
}

static struct pv_error *write_all(struct writer *writer, const pv_collection_vec *history)
{
	if (!gather(&writer->sampling->profile, &writer->events))
		return pv_error_no_memory();
	pv_vec_each(collection, history) {
		bool is_timed = collection->end_ns >= 0 && collection->elapsed_ns >= 0;
		PV_TRY(write_until(writer, collection->number, MOVE));
		PV_TRY(pv_sink_json(writer->sink,
				    json_pack("{ss so so so}", "event", "gc_start", "gc",
					      pv_json_count(collection->number), "generation",
					      pv_json_count(collection->generation), "start_ns",
					      is_timed ? json_integer(collection->end_ns -
								      collection->elapsed_ns)
						       : json_null())));
		PV_TRY(write_until(writer, collection->number, BIRTH));
		PV_TRY(pv_sink_json(
			writer->sink,
			pv_json_joined(json_pack("{ss}", "event", "gc_end"),
				       pv_collection_json(collection, collection > history->items
									      ? collection - 1
									      : NULL))));
	}
	return write_until(writer, UINT64_MAX, MOVE);
}

static struct pv_error *choose_object(struct pv_export *export, struct pv_sampling *sampling)
{
	const char *text = pv_request_option(export->request, "object");
	struct pv_object object;
	if (!text)
		return NULL;
	if (sampling->options.allocated || pv_request_option(export->request, "type") ||
	    pv_request_option(export->request, "samples"))
		return pv_error(PV_ERR_USAGE, "--object chooses one object. Leave out --allocated, "
					      "--type and --samples.");
	PV_TRY(pv_session_object(export->session, text, &object));
	sampling->options.object = object.address;
	return NULL;
}

struct pv_error *pv_export_events(struct pv_export *export)
{
	struct pv_sampling sampling = {
		.options = {.allocated = pv_request_option(export->request, "allocated"),
			    .keep_moves = true}};
	struct writer writer = {.sink = &export->sink, .sampling = &sampling};
	const pv_collection_vec *history;
	PV_TRY(choose_object(export, &sampling));
	PV_TRY(pv_sampling_to_the_end(export->session, &sampling));
	PV_TRY(pv_session_history(export->session, &history));
	struct pv_error *error =
		pv_sampling_take(export->session, export->request, PV_BY_BLAME, &sampling);
	if (!error)
		error = write_all(&writer, history);
	pv_vec_deinit(&writer.events);
	pv_sampling_deinit(&sampling);
	return error;
}
