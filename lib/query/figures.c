#include "query/figures.h"

#include <string.h>

static json_t *time_json(int64_t ns)
{
	return ns < 0 ? json_null() : json_integer(ns);
}

static int64_t time_before(const struct pv_collection *collection,
			   const struct pv_collection *previous)
{
	int64_t since_ns = previous ? previous->end_ns : collection->number == 1 ? 0 : -1;
	if (since_ns < 0 || collection->end_ns < 0)
		return -1;
	return collection->end_ns - collection->elapsed_ns - since_ns;
}

json_t *pv_collection_json(const struct pv_collection *collection,
			   const struct pv_collection *previous)
{
	uint64_t unmovable = PV_MIN(collection->unmovable_bytes, collection->live_bytes);
	/* One collection alone may show only the sum up to it. */
	bool lacks_amount =
		collection->allocated_so_far && !collection->allocated_bytes && !previous;
	return json_pack("{so so sb sb so so so so so so so so so so}", "gc",
			 pv_json_count(collection->number), "generation",
			 pv_json_count(collection->generation), "major", collection->is_major,
			 "compaction", collection->is_compaction, "live_bytes",
			 pv_json_count(collection->live_bytes), "allocated_bytes",
			 lacks_amount ? json_null() : pv_json_count(collection->allocated_bytes),
			 "copied_bytes", pv_json_count(collection->copied_bytes), "movable_bytes",
			 pv_json_count(collection->live_bytes - unmovable), "unmovable_bytes",
			 pv_json_count(unmovable), "heap_bytes",
			 pv_json_count(collection->heap_bytes), "cpu_ns",
			 time_json(collection->cpu_ns), "elapsed_ns",
			 time_json(collection->elapsed_ns), "mutator_elapsed_ns",
			 time_json(time_before(collection, previous)), "end_ns",
			 time_json(collection->end_ns));
}

static json_t *times_json(const struct pv_times *times)
{
	return json_pack("{so so so so}", "user_ns", time_json(times->user_ns), "system_ns",
			 time_json(times->system_ns), "cpu_ns", time_json(times->cpu_ns),
			 "elapsed_ns", time_json(times->elapsed_ns));
}

static json_t *generations_json(const struct pv_totals *totals)
{
	json_t *list = json_array();
	for (size_t i = 0; i < totals->generation_count; i++) {
		const struct pv_generation_totals *sums = &totals->generations[i];
		json_t *row = json_pack("{so so so so so}", "generation", pv_json_count(i),
					"collections", pv_json_count(sums->collections), "cpu_ns",
					time_json(sums->cpu_ns), "elapsed_ns",
					time_json(sums->elapsed_ns), "max_pause_ns",
					time_json(sums->longest_ns));
		if (json_array_append_new(list, row)) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}

static json_t *counters_json(const struct pv_totals *totals)
{
	json_t *object = json_object();
	for (size_t i = 0; i < PV_MAX_COUNTERS && *totals->counters[i].name; i++) {
		const struct pv_counter *counter = &totals->counters[i];
		if (json_object_setn_new(
			    object, counter->name, strnlen(counter->name, sizeof(counter->name)),
			    totals->sources[i] ? json_null() : pv_json_count(counter->value))) {
			json_decref(object);
			return NULL;
		}
	}
	return object;
}

json_t *pv_totals_json(const struct pv_session_totals *totals)
{
	const struct pv_totals *own = &totals->runtime;
	return json_pack(
		"{so so so so so so so s{so so so so}}", "collections",
		pv_json_count(own->collections), "allocated_bytes",
		pv_json_count(own->allocated_bytes), "copied_bytes",
		own->lacks_sums ? json_null() : pv_json_count(own->copied_bytes), "max_live_bytes",
		own->lacks_max_live ? json_null() : pv_json_count(own->max_live_bytes),
		"max_heap_bytes",
		own->lacks_sums ? json_null() : pv_json_count(own->max_heap_bytes), "generations",
		generations_json(own), "counters", counters_json(own), "time", "mutator",
		times_json(&own->mutator), "collector", times_json(&own->collector), "total",
		times_json(&own->total), "process", times_json(&totals->process));
}
