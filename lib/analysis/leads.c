/*
 * What a library's thunk builds is blamed on whoever made the thunk, and finding that out takes a
 * trace. So among samples that have the same stack only some are traced. The others are given the
 * blame of the nearest in time, and say so. Stacks that are too rare for that, as under a recursive
 * consumer, are taken together if they agree as far as the thunk.
 */
#include <xxhash.h>

#include "analysis/cohort.h"

#define MOST_TRACES 24
/* Shares of all the sampled bytes: to be traced at all, and at more than one sample. */
#define WORTH_ONE 0.005
#define WORTH_MORE 0.05
#define THUNKS_FOR_A_CHECK 20000
#define CERTAIN 0.999

struct group {
	struct pv_lead *first;
	size_t count;
	double bytes;
};

typedef PV_VEC(struct group) group_vec;

struct inquest {
	const struct pv_profiler *profiler;
	unsigned traces;
};

static int by_group(const void *left, const void *right)
{
	const struct pv_lead *a = left, *b = right;
	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return (a->sample->serial > b->sample->serial) - (a->sample->serial < b->sample->serial);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	if (a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	return a->first->sample->serial < b->first->sample->serial ? -1 : 1;
}

struct pv_error *pv_note_lead(const struct pv_tracer *tracer, const struct pv_stop *stop,
			      struct pv_lead *lead)
{
	struct pv_clock clock;
	PV_TRY(tracer->timeline->ops->clock(tracer->timeline, &clock));
	lead->event = clock.event;
	lead->regs_hash = XXH3_64bits(stop->thread.regs.r, (PV_RIP + 1) * sizeof(uint64_t));
	return tracer->runtime->ops->collections(tracer->runtime, &lead->collections);
}

static struct pv_error *return_to(const struct pv_tracer *tracer, const struct pv_lead *lead,
				  struct pv_birth *birth)
{
	struct pv_timeline *timeline = tracer->timeline;
	pv_addr address = lead->sample->born_at;
	const struct pv_probe probe =
		pv_probe_word(PV_PROBE_STORE, address - tracer->runtime->header_offset);
	struct pv_lead here = {0};
	struct pv_stop stop = {0};
	PV_TRY(timeline->ops->seek_event(timeline, lead->event));
	while (here.regs_hash != lead->regs_hash || here.collections != lead->collections) {
		PV_TRY(timeline->ops->run(
			timeline, &(struct pv_run){.probes = &probe, .probe_count = 1}, &stop));
		PV_TRY(pv_note_lead(tracer, &stop, &here));
		if (stop.reason != PV_STOP_PROBE || here.event != lead->event)
			return pv_error(PV_ERR_DIVERGED,
					"The allocation at 0x%" PRIx64
					" did not replay the same way twice. Record again.",
					address);
	}
	*birth = (struct pv_birth){.address = address,
				   .header = stop.after,
				   .thread = stop.thread,
				   .past_store = true};
	return NULL;
}

static struct pv_error *trace(struct inquest *inquest, struct pv_lead *lead, bool is_check)
{
	const struct pv_profiler *profiler = inquest->profiler;
	struct pv_blame_rules rules = *profiler->options->rules;
	struct pv_birth birth;
	if (lead->is_tried || inquest->traces == MOST_TRACES)
		return NULL;
	lead->is_tried = true;
	PV_TRY(pv_progress_tick(profiler->progress, "Following thunks", inquest->traces++,
				MOST_TRACES));
	PV_TRY(return_to(&profiler->tracer, lead, &birth));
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

/* The first has the shortest chain behind it. Where two disagree, it looks between them. */
static struct pv_error *investigate(struct inquest *inquest, const struct group *group,
				    bool thoroughly)
{
	struct pv_lead *first = group->first, *last = first + group->count - 1;
	PV_TRY(trace(inquest, first, false));
	if (!thoroughly)
		return NULL;
	PV_TRY(trace(inquest, first + group->count / 2, true));
	PV_TRY(trace(inquest, last, true));
	for (unsigned before = 0; before != inquest->traces;) {
		struct pv_lead *previous = first;
		before = inquest->traces;
		for (struct pv_lead *lead = first + 1; lead <= last; lead++) {
			if (!lead->is_settled)
				continue;
			if (!agree(previous, lead))
				PV_TRY(trace(inquest, previous + (lead - previous) / 2, true));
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
		lead->sample->is_inferred = nearest;
		lead->sample->is_untraced = !nearest;
	}
}

static double chance_of(const struct pv_profile *profile, const struct pv_sample *sample)
{
	return pv_sample_chance(sample,
				sample->counts ? profile->threshold : profile->points_threshold);
}

static double weight_of(const struct pv_profile *profile, const struct pv_sample *sample)
{
	return (double)sample->size / chance_of(profile, sample);
}

static uint64_t hash_up_to_thunk(const struct pv_birthplace *birthplace)
{
	uint64_t hash = 0;
	pv_vec_each(frame, &birthplace->stack) {
		hash = XXH3_64bits_withSeed(&frame->pc, sizeof(frame->pc), hash);
		if (frame->thunk)
			break;
	}
	return hash;
}

/* `groups` has room for one to each lead. */
static void form_groups(const struct pv_profile *profile, pv_lead_vec *leads, group_vec *groups)
{
	groups->count = 0;
	qsort(leads->items, leads->count, sizeof(*leads->items), by_group);
	pv_vec_each(lead, leads) {
		if (lead == leads->items || lead->group != lead[-1].group)
			groups->items[groups->count++] = (struct group){.first = lead};
		groups->items[groups->count - 1].count++;
		groups->items[groups->count - 1].bytes += weight_of(profile, lead->sample);
	}
	qsort(groups->items, groups->count, sizeof(*groups->items), heaviest_first);
}

static void group_leads(const struct pv_profile *profile, double least_bytes, pv_lead_vec *leads,
			group_vec *groups)
{
	pv_vec_each(lead, leads)
		lead->group = (uintptr_t)lead->sample->birthplace;
	form_groups(profile, leads, groups);
	pv_vec_each(group, groups)
		for (size_t i = 0; group->bytes < least_bytes && i < group->count; i++)
			group->first[i].group =
				hash_up_to_thunk(group->first[i].sample->birthplace);
	form_groups(profile, leads, groups);
}

struct pv_error *pv_follow_leads(const struct pv_profiler *profiler, pv_lead_vec *leads)
{
	struct inquest inquest = {profiler, 0};
	group_vec groups = {0};
	struct pv_error *error = NULL;
	double total = 0;
	if (!leads->count)
		return NULL;
	if (!pv_vec_reserve(&groups, leads->count))
		return pv_error_no_memory();
	pv_vec_each(sample, &profiler->profile->samples)
		total += weight_of(profiler->profile, sample);
	group_leads(profiler->profile, total * WORTH_ONE, leads, &groups);
	pv_vec_each(lead, leads)
		if (!error && leads->count <= MOST_TRACES && !profiler->options->samples)
			error = trace(&inquest, lead, false);
	for (int thoroughly = 0; thoroughly < 2; thoroughly++)
		pv_vec_each(group, &groups)
			if (!error && group->bytes >= total * (thoroughly ? WORTH_MORE : WORTH_ONE))
				error = investigate(&inquest, group, thoroughly);
	/* No interval allows for an object that was sure to be drawn, so its site would fall short.
	 */
	pv_vec_each(group, &groups)
		if (!error && chance_of(profiler->profile, group->first->sample) > CERTAIN)
			error = trace(&inquest, group->first, true);
	pv_vec_each(group, &groups)
		infer(group);
	pv_vec_deinit(&groups);
	return error;
}
