#include "analysis/dead.h"

static struct pv_error *count(struct pv_runtime *runtime, pv_addr address, pv_census *by_type)
{
	struct pv_object object;
	PV_TRY(runtime->ops->object_at(runtime, address, &object));
	while (by_type->count <= object.type)
		if (!pv_vec_push(by_type, (struct pv_census_row){.key = by_type->count}))
			return pv_error_no_memory();
	by_type->items[object.type].tally.objects++;
	by_type->items[object.type].tally.bytes += object.size;
	return NULL;
}

struct pv_error *pv_dead_take(struct pv_graph *graph, bool by_representation, pv_census *census)
{
	struct pv_runtime *runtime = graph->runtime;
	pv_addr address = 0;
	size_t kept = 0;
	for (uint64_t done = 1;; done++) {
		PV_TRY(runtime->ops->next_occupant(runtime, address, &address));
		if (!address)
			break;
		if (!pv_marks_has(&graph->live, address))
			PV_TRY(count(runtime, address, census));
		if (done % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Counting the dead", done, 0));
	}
	pv_vec_each(row, census) {
		row->type = by_representation ? runtime->ops->representation(runtime, row->key)
					      : runtime->ops->type_name(runtime, row->key);
		if (row->tally.objects)
			census->items[kept++] = *row;
	}
	census->count = kept;
	pv_census_sort(census);
	return NULL;
}
