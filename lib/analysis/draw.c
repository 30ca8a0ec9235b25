#include "analysis/draw.h"

#include <math.h>
#include <string.h>

#include "analysis/texts.h"
#include "base/random.h"

/* So that more than enough are nearly always left at the moment. */
#define MARGIN(samples) ((samples) + 4 * sqrt(samples) + 8)
#define RAISE 1.1
#define MOST_RAISES 40

enum {
	UNSEEN,
	WANTED,
	UNWANTED
};

void pv_draw_lower(struct pv_draw *draw, double threshold)
{
	draw->threshold = threshold;
	draw->gap = -log(pv_random_share(&draw->random)) / threshold;
}

static struct pv_error *learn_type(struct pv_draw *draw, struct pv_graph *graph)
{
	const struct pv_profile_options *options = draw->profiler->options;
	struct pv_profile *profile = draw->profiler->profile;
	struct pv_instances instances;
	PV_TRY(pv_instances_init(&instances, graph, options->type));
	profile->type = instances.name;
	profile->total = instances.texts ? instances.texts->cell_total : instances.total;
	bool ok = true, is_text = instances.texts;
	for (uint64_t type = 0; ok && type < graph->by_type.count; type++)
		if (is_text ? type == instances.texts->cell_type : instances.wanted[type])
			ok = pv_vec_push(&draw->live_types, type);
	pv_instances_deinit(&instances);
	if (is_text && options->allocated)
		return pv_error(PV_ERR_CANNOT_TELL,
				"A %s is made of list cells, and a new one does not show what it "
				"will hold. Use --type '(:)', or leave out --allocated.",
				profile->type);
	return ok ? NULL : pv_error_no_memory();
}

static struct pv_error *learn_population(struct pv_draw *draw)
{
	const struct pv_profile_options *options = draw->profiler->options;
	struct pv_runtime *runtime = draw->profiler->tracer.runtime;
	struct pv_profile *profile = draw->profiler->profile;
	struct pv_graph *graph;
	struct pv_object object;
	PV_TRY(pv_heap_graph(draw->profiler->heap, &graph));
	profile->total = graph->total;
	draw->is_by_type = options->type || options->object;
	if (!options->object)
		return options->type ? learn_type(draw, graph) : NULL;
	PV_TRY(runtime->ops->object_at(runtime, options->object, &object));
	profile->total = (struct pv_tally){1, object.size};
	return pv_vec_push(&draw->live_types, object.type) ? NULL : pv_error_no_memory();
}

/* A large object is one sample however many hits it takes, so the rest need a higher rate. */
static struct pv_error *choose_threshold(struct pv_draw *draw, double *threshold)
{
	const struct pv_tally *total = &draw->profiler->profile->total;
	double wanted = MARGIN((double)draw->profiler->options->samples), expected = 0;
	struct pv_graph *graph;
	PV_TRY(pv_heap_graph(draw->profiler->heap, &graph));
	*threshold = wanted / (double)total->bytes;
	for (unsigned round = 0; round < MOST_RAISES && expected < wanted; round++) {
		*threshold *= RAISE;
		expected = 0;
		for (size_t i = 0;
		     i < (draw->is_by_type ? draw->live_types.count : graph->by_type.count); i++) {
			struct pv_tally part =
				graph->by_type
					.items[draw->is_by_type ? draw->live_types.items[i] : i];
			if (part.objects)
				expected -= (double)part.objects *
					    expm1(-*threshold * (double)part.bytes /
						  (double)part.objects);
		}
	}
	return NULL;
}

struct pv_error *pv_draw_init(struct pv_draw *draw)
{
	const struct pv_profile_options *options = draw->profiler->options;
	struct pv_runtime *runtime = draw->profiler->tracer.runtime;
	const struct pv_turnover_ops *ops = runtime->ops->turnover;
	struct pv_tally *total = &draw->profiler->profile->total;
	draw->random = pv_scramble(options->seed);
	PV_TRY(learn_population(draw));
	if (options->allocated) {
		*total = (struct pv_tally){0};
		draw->takes_overwritten = options->type && ops->is_lazy_type &&
					  ops->is_lazy_type(runtime, options->type);
	}
	double threshold = INFINITY;
	if (options->samples && total->objects > options->samples && !ops->sizes_vary)
		PV_TRY(choose_threshold(draw, &threshold));
	pv_draw_lower(draw, threshold);
	return NULL;
}

void pv_draw_deinit(struct pv_draw *draw)
{
	pv_vec_deinit(&draw->live_types);
	pv_vec_deinit(&draw->verdicts);
	pv_vec_deinit(&draw->newborns);
}

static struct pv_error *judge_type(struct pv_draw *draw, uint64_t key, bool *wanted)
{
	const struct pv_profile_options *options = draw->profiler->options;
	struct pv_runtime *runtime = draw->profiler->tracer.runtime;
	*wanted = false;
	if (!options->allocated) {
		pv_vec_each(later, &draw->live_types)
			*wanted =
				*wanted || runtime->ops->turnover->may_become(runtime, key, *later);
		return NULL;
	}
	struct pv_type type = {runtime->ops->type_name(runtime, key),
			       runtime->ops->representation(runtime, key)};
	enum pv_match match = runtime->ops->match_type(runtime, &type, options->type);
	const char *other = draw->abbreviated ? draw->abbreviated : draw->profiler->profile->type;
	*wanted = match != PV_MATCH_NONE;
	if (match != PV_MATCH_SHORT)
		return NULL;
	draw->abbreviated = type.name;
	if (!other || !strcmp(other, type.name))
		return NULL;
	return pv_error(PV_ERR_AMBIGUOUS, "%s could be %s or %s. Give the name in full.",
			options->type, other, type.name);
}

struct pv_error *pv_draw_wants(struct pv_draw *draw, uint64_t type, bool *wanted)
{
	*wanted = true;
	if (!draw->is_by_type)
		return NULL;
	while (draw->verdicts.count <= type)
		if (!pv_vec_push(&draw->verdicts, UNSEEN))
			return pv_error_no_memory();
	if (draw->verdicts.items[type] == UNSEEN) {
		PV_TRY(judge_type(draw, type, wanted));
		draw->verdicts.items[type] = *wanted ? WANTED : UNWANTED;
	}
	*wanted = draw->verdicts.items[type] == WANTED;
	return NULL;
}

/* Hits fall on the bytes at the threshold's rate, so an object with none has a higher priority. */
bool pv_draw_is_hit(struct pv_draw *draw, double size, double *priority)
{
	if (draw->gap >= size) {
		draw->gap -= size;
		return false;
	}
	*priority = -log1p(pv_random_share(&draw->random) * expm1(-draw->threshold * size)) / size;
	if (isfinite(draw->threshold))
		pv_draw_lower(draw, draw->threshold);
	return true;
}

struct pv_error *pv_draw_from(struct pv_draw *draw, struct pv_turnover *turnover,
			      const struct pv_extent *extent, pv_sample_vec *drawn,
			      unsigned *generation)
{
	const struct pv_turnover_ops *ops = draw->profiler->tracer.runtime->ops->turnover;
	double size = (double)(extent->end - extent->start + extent->external);
	if (!ops->sizes_vary && draw->gap >= size) {
		draw->gap -= size;
		return NULL;
	}
	draw->newborns.count = 0;
	PV_TRY(ops->newborns(turnover, extent, &draw->newborns));
	pv_vec_each(newborn, &draw->newborns) {
		bool wanted = newborn->overwritten && draw->takes_overwritten;
		double priority;
		if (!wanted)
			PV_TRY(pv_draw_wants(draw, newborn->type, &wanted));
		if (!wanted) {
			/* A hit on it is spent, or only extents with an early hit would be read. */
			if (isfinite(draw->threshold))
				pv_draw_is_hit(draw, (double)newborn->size, &priority);
			continue;
		}
		if (!pv_draw_is_hit(draw, (double)newborn->size, &priority))
			continue;
		struct pv_sample sample = {.born_at = newborn->address,
					   .last_at = newborn->address,
					   .size = newborn->size,
					   .extent = newborn->size,
					   .type = newborn->type,
					   .serial = draw->serial++,
					   .priority = priority,
					   .lane = extent->lane};
		*generation = newborn->generation;
		if (!pv_vec_push(drawn, sample))
			return pv_error_no_memory();
	}
	return NULL;
}
