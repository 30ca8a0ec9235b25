#include "analysis/selection.h"

#include "analysis/dominators.h"
#include "base/random.h"
#include "runtime/contents.h"

enum {
	ORDINAL,
	SIZE
};

/* Goes through instances, passing over whole spans of memory by their counts. */
struct cursor {
	struct pv_instances *instances;
	uint64_t passed;   /* instances */
	uint64_t span_end; /* how many there are before `next_span` */
	size_t next_span;
};

static uint64_t count_in_span(const struct pv_instances *instances, const struct pv_span *span)
{
	const pv_type_counts *counts =
		pv_map_get(&instances->graph->by_span, span->base / PV_MARKS_SPAN);
	uint64_t count = 0;
	for (size_t type = 0; counts && type < counts->count; type++)
		count += instances->wanted[type] ? counts->items[type] : 0;
	return count;
}

/* The instance with that ordinal, which must exist and be later than the last one. */
static struct pv_error *advance(struct cursor *cursor, uint64_t ordinal, struct pv_object *object)
{
	struct pv_instances *instances = cursor->instances;
	const struct pv_marks *live = &instances->graph->live;
	if (instances->texts)
		cursor->passed = instances->visited = ordinal - 1;
	while (!instances->texts && cursor->span_end < ordinal &&
	       cursor->next_span < live->order.count) {
		const struct pv_span *span = live->order.items[cursor->next_span++];
		instances->next = span->base;
		cursor->passed = cursor->span_end;
		cursor->span_end += count_in_span(instances, span);
	}
	for (; cursor->passed < ordinal; cursor->passed++)
		PV_TRY(pv_instances_next(instances, object));
	return NULL;
}

struct pv_error *pv_select_nth(struct pv_instances *instances, uint64_t ordinal,
			       struct pv_object *object)
{
	return advance(&(struct cursor){.instances = instances}, ordinal, object);
}

struct selector {
	const struct pv_criteria *criteria;
	struct pv_graph *graph;
	struct pv_dominators *dominators; /* if they are needed */
	uint64_t *allowed;		  /* nodes; NULL if there is no filter */
	struct pv_best best;
};

static uint64_t sort_score(const struct selector *selector, const struct pv_scored *candidate)
{
	if (selector->criteria->sort == PV_SORT_RETAINED)
		return pv_retained_by_object(selector->dominators, candidate->item).bytes;
	return selector->criteria->sort == PV_SORT_SIZE ? candidate->notes[SIZE] : 0;
}

/* Those that draw the highest random numbers are a uniform sample. */
static void offer(struct selector *selector, const struct pv_object *object, uint64_t ordinal)
{
	const struct pv_criteria *criteria = selector->criteria;
	struct pv_scored candidate = {0, object->address, {ordinal, object->size}};
	candidate.score =
		criteria->random
			? pv_scramble(pv_scramble(criteria->seed) + ordinal * PV_GOLDEN_RATIO)
			: sort_score(selector, &candidate);
	pv_best_offer(&selector->best, candidate);
}

static struct pv_error *gather(struct selector *selector, struct pv_instances *instances,
			       struct pv_tally *total)
{
	const struct pv_criteria *criteria = selector->criteria;
	struct cursor cursor = {.instances = instances};
	uint64_t last = instances->total.objects;
	if (!selector->allowed && !criteria->random && criteria->sort == PV_SORT_ADDRESS)
		last = PV_MIN(last, criteria->limit);
	for (uint64_t ordinal = 1; ordinal <= last; ordinal++) {
		struct pv_object object = {0};
		PV_TRY(advance(&cursor, ordinal, &object));
		if (selector->allowed &&
		    !pv_bits_has(selector->allowed, pv_graph_node(selector->graph, object.address)))
			continue;
		total->objects++;
		total->bytes += object.size;
		offer(selector, &object, ordinal);
	}
	if (!selector->allowed)
		*total = instances->total;
	return NULL;
}

static struct pv_error *prepare(struct selector *selector)
{
	const struct pv_criteria *criteria = selector->criteria;
	if (criteria->retained_by || criteria->sort == PV_SORT_RETAINED)
		PV_TRY(pv_graph_dominators(selector->graph, &selector->dominators));
	if (!criteria->retained_by)
		return NULL;
	pv_node holder = pv_graph_node(selector->graph, criteria->retained_by);
	if (holder != PV_NO_NODE)
		return pv_retained_set(selector->dominators, holder, &selector->allowed);
	selector->allowed = pv_bits_create(selector->graph->live.count);
	return selector->allowed ? NULL : pv_error_no_memory();
}

static struct pv_error *choose(struct selector *selector, struct pv_instances *instances,
			       struct pv_selection *selection)
{
	struct pv_runtime *runtime = selector->graph->runtime;
	PV_TRY(prepare(selector));
	PV_TRY(gather(selector, instances, &selection->total));
	pv_best_finish(&selector->best);
	pv_vec_each(kept, &selector->best.kept)
		kept->score = sort_score(selector, kept);
	if (!pv_best_finish(&selector->best))
		return pv_error_no_memory();
	pv_vec_each(kept, &selector->best.kept) {
		struct pv_chosen chosen = {.ordinal = kept->notes[ORDINAL]};
		PV_TRY(runtime->ops->object_at(runtime, kept->item, &chosen.object));
		chosen.object.size = kept->notes[SIZE];
		if (instances->texts)
			chosen.object.type = PV_TYPE_STRING;
		if (!pv_vec_push(&selection->chosen, chosen))
			return pv_error_no_memory();
	}
	return NULL;
}

struct pv_error *pv_select(struct pv_instances *instances, const struct pv_criteria *criteria,
			   struct pv_selection *selection)
{
	struct selector selector = {.criteria = criteria,
				    .graph = instances->graph,
				    .best = {.limit = criteria->limit}};
	struct pv_error *error = choose(&selector, instances, selection);
	free(selector.allowed);
	pv_vec_deinit(&selector.best.kept);
	return error;
}
