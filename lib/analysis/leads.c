/*
 * What a library's thunk builds is blamed on whoever made the thunk, and finding that out takes a
 * trace. So among samples that have the same stack only some are traced. The others are given the
 * blame of the nearest in time, and say so.
 */
#include <string.h>

#include "analysis/cohort.h"

#define MOST_TRACES 24
/* Shares of all the sampled bytes: to be traced at all, and at more than one sample. */
#define WORTH_ONE 0.005
#define WORTH_MORE 0.05
#define THUNKS_FOR_A_CHECK 20000

struct group {
	struct pv_lead *first;
	size_t count;
	double bytes;
};

struct inquest {
	const struct pv_profiler *profiler;
	unsigned traces;
};

static int by_birthplace(const void *left, const void *right)
{
	const struct pv_sample *a = ((const struct pv_lead *)left)->sample,
			       *b = ((const struct pv_lead *)right)->sample;
	if (a->birthplace != b->birthplace)
		return a->birthplace < b->birthplace ? -1 : 1;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	if (a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	return a->first->sample->serial < b->first->sample->serial ? -1 : 1;
}

/* A lead that has been traced gives up its mark. */
static struct pv_error *trace(struct inquest *inquest, struct pv_lead *lead, bool is_check)
{
	const struct pv_profiler *profiler = inquest->profiler;
	struct pv_timeline *timeline = profiler->tracer.timeline;
	struct pv_blame_rules rules = *profiler->options->rules;
	struct pv_birth birth = {
		.address = lead->sample->born_at, .header = lead->header, .past_store = true};
	if (!lead->mark || inquest->traces == MOST_TRACES)
		return NULL;
	PV_TRY(pv_progress_tick(profiler->progress, "Following thunks", inquest->traces++,
				MOST_TRACES));
	PV_TRY(timeline->ops->seek(timeline, lead->mark));
	timeline->ops->release(timeline, lead->mark);
	lead->mark = NULL;
	PV_TRY(pv_target_thread(timeline->target, &birth.thread));
	struct pv_blame *blame = calloc(1, sizeof(*blame));
	if (!blame || !pv_vec_push(&profiler->profile->traced, blame)) {
		free(blame);
		return pv_error_no_memory();
	}
	rules.most_thunks =
		is_check ? PV_MIN(rules.most_thunks, THUNKS_FOR_A_CHECK) : rules.most_thunks;
	PV_TRY(pv_find_blame(&profiler->tracer, &birth, &rules, blame));
	lead->is_settled = pv_succeeded(blame->why_not);
	blame->why_not = NULL;
	lead->sample->blame = blame->place.pc ? blame : NULL;
	return NULL;
}

static bool agree(const struct pv_lead *a, const struct pv_lead *b)
{
	const struct pv_blame *x = a->sample->blame, *y = b->sample->blame;
	return !a->is_settled || !b->is_settled || (x && y ? x->place.pc == y->place.pc : x == y);
}

static struct pv_lead *marked_near(struct pv_lead *lead, const struct pv_lead *floor)
{
	while (lead > floor && !lead->mark && !lead->is_settled)
		lead--;
	return lead;
}

/* The first has the shortest chain behind it. Where two disagree, it looks between them. */
static struct pv_error *investigate(struct inquest *inquest, const struct group *group,
				    bool thoroughly)
{
	struct pv_lead *first = group->first, *last = first + group->count - 1;
	PV_TRY(trace(inquest, first, false));
	if (!thoroughly)
		return NULL;
	PV_TRY(trace(inquest, marked_near(first + group->count / 2, first), true));
	PV_TRY(trace(inquest, marked_near(last, first), true));
	for (unsigned before = 0; before != inquest->traces;) {
		struct pv_lead *previous = first;
		before = inquest->traces;
		for (struct pv_lead *lead = first + 1; lead <= last; lead++) {
			if (!lead->is_settled)
				continue;
			if (!agree(previous, lead))
				PV_TRY(trace(
					inquest,
					marked_near(previous + (lead - previous) / 2, previous),
					true));
			previous = lead;
		}
	}
	return NULL;
}

static void infer(const struct group *group)
{
	struct pv_lead *end = group->first + group->count, *before = NULL, *after = group->first;
	for (struct pv_lead *lead = group->first; lead < end; lead++) {
		while (after < end && (after < lead || !after->is_settled))
			after++;
		if (lead->is_settled) {
			before = lead;
			continue;
		}
		const struct pv_lead *nearest =
			after < end && (!before || after - lead < lead - before) ? after : before;
		lead->sample->blame = nearest ? nearest->sample->blame : NULL;
		lead->sample->is_inferred = true;
	}
}

static double weight_of(const struct pv_profile *profile, const struct pv_sample *sample)
{
	return (double)sample->size / pv_sample_chance(sample, sample->counts
								       ? profile->threshold
								       : profile->points_threshold);
}

struct pv_error *pv_follow_leads(const struct pv_profiler *profiler, pv_lead_vec *leads)
{
	struct inquest inquest = {profiler, 0};
	PV_VEC(struct group) groups = {0};
	struct pv_error *error = NULL;
	double total = 0;
	if (!leads->count)
		return NULL;
	if (!pv_vec_reserve(&groups, leads->count))
		return pv_error_no_memory();
	pv_vec_each(sample, &profiler->profile->samples)
		total += weight_of(profiler->profile, sample);
	qsort(leads->items, leads->count, sizeof(*leads->items), by_birthplace);
	pv_vec_each(lead, leads) {
		if (lead == leads->items || lead->sample->birthplace != lead[-1].sample->birthplace)
			groups.items[groups.count++] = (struct group){.first = lead};
		groups.items[groups.count - 1].count++;
		groups.items[groups.count - 1].bytes += weight_of(profiler->profile, lead->sample);
	}
	qsort(groups.items, groups.count, sizeof(*groups.items), heaviest_first);
	pv_vec_each(lead, leads)
		if (!error && leads->count <= MOST_TRACES && !profiler->options->samples)
			error = trace(&inquest, lead, false);
	for (int thoroughly = 0; thoroughly < 2; thoroughly++)
		pv_vec_each(group, &groups)
			if (!error && group->bytes >= total * (thoroughly ? WORTH_MORE : WORTH_ONE))
				error = investigate(&inquest, group, thoroughly);
	pv_vec_each(group, &groups)
		infer(group);
	pv_vec_deinit(&groups);
	return error;
}
