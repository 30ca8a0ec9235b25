#include "analysis/profile.h"

#include <math.h>

#include "analysis/cohort.h"
#include "analysis/trace.h"
#include "symbols/sorted.h"

double pv_sample_chance(const struct pv_sample *sample, double threshold)
{
	return -expm1(-threshold * (double)sample->extent);
}

uint64_t pv_sample_size_at(const struct pv_profile *profile, const struct pv_sample *sample,
			   size_t point)
{
	const struct pv_former_size *former = profile->former_sizes.items;
	uint64_t size = sample->point_size ? sample->point_size : sample->size;
	for (size_t i = pv_vec_count_up_to(&profile->former_sizes, sample->serial);
	     i-- && former[i].serial == sample->serial &&
	     former[i].allocated_bytes > profile->points[point].allocated_bytes;)
		size = former[i].size;
	return size;
}

/* Only its birth shows what an overwritten object was made as. */
static void drop_other_types(const struct pv_profiler *profiler)
{
	struct pv_runtime *runtime = profiler->tracer.runtime;
	pv_vec_each(sample, &profiler->profile->samples) {
		struct pv_type type = {runtime->ops->type_name(runtime, sample->type),
				       runtime->ops->representation(runtime, sample->type)};
		sample->counts &= runtime->ops->match_type(
					  runtime, &type, profiler->options->type) != PV_MATCH_NONE;
	}
}

static struct pv_error *take(const struct pv_profiler *profiler, struct pv_mark *moment,
			     struct pv_turns *turns, pv_lead_vec *leads)
{
	const struct pv_profile_options *options = profiler->options;
	PV_TRY(pv_follow_cohort(profiler, moment, turns));
	if (options->announce && options->allocated)
		options->announce(options->context, profiler->profile->samples.count);
	PV_TRY(pv_catch_births(profiler, turns, leads));
	if (options->allocated && options->type)
		drop_other_types(profiler);
	return pv_follow_leads(profiler, leads);
}

struct pv_error *pv_profile_take(const struct pv_profiler *profiler)
{
	struct pv_timeline *timeline = profiler->tracer.timeline;
	struct pv_turns turns = {0};
	pv_lead_vec leads = {0};
	struct pv_mark *moment;
	PV_TRY(timeline->ops->mark(timeline, &moment));
	struct pv_error *error = take(profiler, moment, &turns, &leads);
	pv_vec_deinit(&leads);
	pv_vec_deinit(&turns.opened);
	return pv_journey_end(timeline, moment, error, false);
}

static void free_birthplace(void *value)
{
	struct pv_birthplace *birthplace = value;
	pv_vec_deinit(&birthplace->stack);
	free(birthplace);
}

void pv_profile_deinit(struct pv_profile *profile)
{
	pv_vec_deinit(&profile->samples);
	pv_vec_deinit(&profile->hops);
	pv_vec_deinit(&profile->former_sizes);
	pv_map_deinit(&profile->birthplaces, free_birthplace);
	pv_vec_each(blame, &profile->traced)
		free(*blame);
	pv_vec_deinit(&profile->traced);
}
