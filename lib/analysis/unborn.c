/* Samples of the live objects that no window made, but that show for themselves where they are
 * from.
 */
#include "analysis/cohort.h"
#include "base/random.h"

static struct pv_error *place_sample(const struct pv_profiler *profiler, struct pv_sample *sample)
{
	struct pv_runtime *runtime = profiler->tracer.runtime;
	struct pv_map *birthplaces = &profiler->profile->birthplaces;
	struct pv_place place;
	runtime->ops->turnover->unborn_place(runtime, sample->address, &place);
	if (!place.pc)
		return NULL;
	uint64_t key = pv_scramble(pv_hash_place(&place) + sample->type);
	struct pv_birthplace *known = pv_map_get(birthplaces, key);
	if (!known) {
		known = calloc(1, sizeof(*known));
		if (!known || !pv_map_put(birthplaces, key, known)) {
			free(known);
			return pv_error_no_memory();
		}
		known->type = runtime->ops->type_name(runtime, sample->type);
		if (pv_is_mine(profiler->options->rules, &place))
			known->blame.place = place;
		if (!pv_vec_push(&known->stack, place))
			return pv_error_no_memory();
	}
	sample->birthplace = known;
	sample->blame = known->blame.place.pc ? &known->blame : NULL;
	return NULL;
}

static bool has_unborn(const struct pv_graph *graph, pv_addr address)
{
	struct pv_runtime *runtime = graph->runtime;
	const pv_type_counts *counts = pv_map_get(&graph->by_span, address / PV_MARKS_SPAN);
	for (size_t type = 0; counts && type < counts->count; type++)
		if (counts->items[type] && runtime->ops->turnover->is_unborn(runtime, type))
			return true;
	return false;
}

static struct pv_error *draw_one(struct pv_draw *draw, pv_addr address, pv_sample_vec *drawn)
{
	struct pv_runtime *runtime = draw->profiler->tracer.runtime;
	struct pv_sample sample = {.address = address, .born_at = address, .last_at = address};
	struct pv_object object;
	uint64_t collections;
	if (!pv_succeeded(runtime->ops->object_at(runtime, address, &object)) ||
	    !runtime->ops->turnover->is_unborn(runtime, object.type) ||
	    !pv_draw_is_hit(draw, (double)object.size, &sample.priority))
		return NULL;
	PV_TRY(runtime->ops->collections(runtime, &collections));
	sample.born_after = (uint32_t)collections;
	sample.size = sample.extent = object.size;
	sample.type = object.type;
	sample.serial = draw->serial++;
	PV_TRY(place_sample(draw->profiler, &sample));
	return !sample.birthplace || pv_vec_push(drawn, sample) ? NULL : pv_error_no_memory();
}

struct pv_error *pv_draw_unborn(struct pv_draw *draw, const struct pv_graph *graph,
				pv_sample_vec *drawn)
{
	pv_vec_each(span, &graph->live.order) {
		pv_addr base = (*span)->base;
		for (pv_addr at = has_unborn(graph, base) ? pv_marks_next(&graph->live, base) : 0;
		     at && at - base < PV_MARKS_SPAN;
		     at = pv_marks_next(&graph->live, at + sizeof(pv_addr)))
			PV_TRY(draw_one(draw, at, drawn));
	}
	return NULL;
}
