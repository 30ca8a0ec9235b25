/* The profiler's first replay: draws objects as each window closes, and follows them from there. */
#include "analysis/cohort.h"

#include <math.h>
#include <string.h>

#include "analysis/draw.h"
#include "analysis/texts.h"
#include "symbols/sorted.h"

#define SAMPLES_OVER_TIME 4000
/* With more draws to a byte than this, it pays to wait and see which objects survive. */
#define DENSE_DRAWS (1.0 / 2048)
#define FULL_POINTS 44
#define WALKED_POINTS 16
/* The work is limited by size and not by time, so that the answer is always the same. */
#define WALK_BUDGET_BYTES ((uint64_t)96 << 20)

/* Enough to know a stop again. */
struct fingerprint {
	uint64_t event, collections, probe, stored;
	uint64_t regs[PV_RIP + 1];
};

struct cohort {
	const struct pv_profiler *profiler;
	struct pv_profile *profile;
	struct pv_runtime *runtime;
	const struct pv_turnover_ops *ops;
	struct pv_turns *turns;
	struct pv_turnover *turnover;
	struct pv_draw draw;
	pv_sample_vec tracked[PV_GENERATIONS], departed, fresh;
	pv_extent_vec seen; /* what this window has already been drawn from, by address */
	uint32_t window;    /* 0 before the first */
	uint64_t allocated_bytes, window_bytes;
	uint64_t last_gc, last_full_point, last_walked_point, walked_bytes;
	uint64_t unsettled_point; /* its bit: the dead are still in it, until marking ends */
	struct pv_graph *graph;	  /* of the moment */
	bool is_scouting;	  /* for the first turn after the moment */
	bool is_past;		  /* the moment */
};

/* The samples that are being followed, and then those that have been freed. */
static pv_sample_vec *list_at(struct cohort *cohort, size_t index)
{
	return index < PV_GENERATIONS	 ? &cohort->tracked[index]
	       : index == PV_GENERATIONS ? &cohort->departed
					 : NULL;
}

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

static bool counts(const struct pv_sample *sample)
{
	return sample->counts;
}

static bool is_over_time(const struct pv_sample *sample)
{
	return sample->points;
}

/* Lowers `threshold` until no more than `most` of those that `fits` are below it. */
static struct pv_error *tighten(struct cohort *cohort, bool (*fits)(const struct pv_sample *),
				uint64_t most, double *threshold)
{
	PV_VEC(double) priorities = {0};
	const pv_sample_vec *list;
	bool ok = true;
	for (size_t i = 0; (list = list_at(cohort, i)); i++)
		pv_vec_each(sample, list)
			if (sample->priority < *threshold && fits(sample))
				ok = ok && pv_vec_push(&priorities, sample->priority);
	if (ok && priorities.count > most) {
		qsort(priorities.items, priorities.count, sizeof(double), by_value);
		*threshold = priorities.items[most];
	}
	pv_vec_deinit(&priorities);
	return ok ? NULL : pv_error_no_memory();
}

static bool matters(const struct cohort *cohort, const struct pv_sample *sample)
{
	return (sample->counts && sample->priority < cohort->profile->threshold) ||
	       (sample->points && sample->priority < cohort->profile->points_threshold);
}

static void drop_idle(const struct cohort *cohort, pv_sample_vec *list)
{
	size_t kept = 0;
	pv_vec_each(sample, list)
		if (matters(cohort, sample))
			list->items[kept++] = *sample;
	list->count = kept;
}

/* Keeps memory bounded: what was allocated is thinned as it comes, and so are the dead. */
static struct pv_error *thin_out(struct cohort *cohort)
{
	const struct pv_profile_options *options = cohort->profiler->options;
	struct pv_profile *profile = cohort->profile;
	pv_sample_vec *list;
	size_t count = 0;
	for (size_t i = 0; (list = list_at(cohort, i)); i++)
		count += list->count;
	if (options->allocated && options->samples && count / 2 > options->samples) {
		PV_TRY(tighten(cohort, counts, options->samples, &profile->threshold));
		pv_draw_lower(&cohort->draw, profile->threshold);
		for (size_t i = 0; (list = list_at(cohort, i)); i++)
			drop_idle(cohort, list);
	} else if (!options->allocated && !cohort->is_past &&
		   cohort->departed.count > 4 * SAMPLES_OVER_TIME) {
		PV_TRY(tighten(cohort, is_over_time, SAMPLES_OVER_TIME,
			       &profile->points_threshold));
		drop_idle(cohort, &cohort->departed);
	}
	return NULL;
}

static int by_start(const void *left, const void *right)
{
	const struct pv_extent *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

static int holds(const void *key, const void *member)
{
	const struct pv_extent *extent = member;
	pv_addr address = *(const pv_addr *)key;
	return (address >= extent->end) - (address < extent->start);
}

static struct pv_error *draw_extent(struct cohort *cohort, const struct pv_extent *extent,
				    uint64_t collections)
{
	const pv_extent_vec *seen = &cohort->seen;
	unsigned generation = 0;
	cohort->fresh.count = 0;
	PV_TRY(pv_draw_from(&cohort->draw, cohort->turnover, extent, &cohort->fresh, &generation));
	pv_vec_each(sample, &cohort->fresh) {
		if (seen->count && bsearch(&sample->born_at, seen->items, seen->count,
					   sizeof(*seen->items), holds))
			continue;
		sample->window = cohort->window;
		sample->born_after = (uint32_t)collections;
		sample->counts = cohort->profiler->options->allocated;
		if (!pv_vec_push(&cohort->tracked[PV_MIN(generation, PV_GENERATIONS - 1)], *sample))
			return pv_error_no_memory();
	}
	return NULL;
}

/* The moment may lie in the middle of a window, which is then drawn from in two parts. */
static struct pv_error *draw_young(struct cohort *cohort, const struct pv_turn *turn)
{
	const struct pv_profile_options *options = cohort->profiler->options;
	const pv_extent_vec *young;
	uint64_t collections, bytes = turn->dead_bytes;
	if (!cohort->window || (cohort->is_past && !options->over_time))
		return NULL;
	PV_TRY(cohort->runtime->ops->collections(cohort->runtime, &collections));
	PV_TRY(cohort->ops->young(cohort->turnover, &young));
	pv_vec_each(extent, young) {
		bytes += extent->end - extent->start + extent->external;
		PV_TRY(draw_extent(cohort, extent, collections - turn->is_late));
	}
	cohort->allocated_bytes += bytes - cohort->window_bytes;
	cohort->window_bytes = bytes;
	if (turn->turns & PV_TURN_OPEN)
		return thin_out(cohort);
	if (!pv_vec_reserve(&cohort->seen, young->count))
		return pv_error_no_memory();
	cohort->seen.count = young->count;
	if (young->count) {
		memcpy(cohort->seen.items, young->items, young->count * sizeof(*young->items));
		qsort(cohort->seen.items, young->count, sizeof(*young->items), by_start);
	}
	return thin_out(cohort);
}

static struct pv_error *learn_fate(struct cohort *cohort, struct pv_sample *sample,
				   unsigned *generation, uint64_t gc)
{
	struct pv_whereabouts now = {sample->last_at, *generation, sample->size};
	PV_TRY(cohort->ops->fate(cohort->turnover, &now));
	struct pv_hop hop = {sample->serial, gc, sample->last_at, now.address};
	if (cohort->profiler->options->keep_moves && hop.to && hop.to != hop.from &&
	    !pv_vec_push(&cohort->profile->hops, hop))
		return pv_error_no_memory();
	sample->freed_by = now.address ? 0 : (uint32_t)gc;
	sample->last_at = now.address ? now.address : sample->last_at;
	sample->latest_size = now.size;
	if (!sample->counts)
		sample->size = now.size;
	else if (cohort->ops->sizes_vary && cohort->profiler->options->allocated &&
		 !cohort->is_past)
		sample->size = PV_MAX(sample->size, now.size);
	*generation = PV_MIN(now.generation, PV_GENERATIONS - 1);
	return NULL;
}

/* An object that has grown is drawn by its greatest size, so that it is not likely to be missed. */
static void note_growth(const struct cohort *cohort, struct pv_sample *sample)
{
	if (!cohort->ops->sizes_vary || cohort->profiler->options->allocated || cohort->is_past ||
	    sample->size <= sample->extent)
		return;
	sample->priority *= (double)sample->extent / (double)sample->size;
	sample->extent = sample->size;
}

/* The oldest go first, so that one that is promoted is not asked about twice. */
static struct pv_error *settle(struct cohort *cohort, const struct pv_turn *turn)
{
	for (unsigned from = PV_MIN(turn->oldest, PV_GENERATIONS - 1) + 1;
	     from-- > turn->youngest;) {
		pv_sample_vec *list = &cohort->tracked[from];
		size_t kept = 0;
		pv_vec_each(sample, list) {
			unsigned generation = from;
			PV_TRY(learn_fate(cohort, sample, &generation, turn->gc));
			note_growth(cohort, sample);
			if (sample->freed_by && turn->ends_marking)
				sample->points &= ~cohort->unsettled_point;
			if (sample->freed_by && !matters(cohort, sample))
				continue;
			if (!sample->freed_by && generation <= from)
				list->items[kept++] = *sample;
			else if (!pv_vec_push(sample->freed_by ? &cohort->departed
							       : &cohort->tracked[generation],
					      *sample))
				return pv_error_no_memory();
		}
		list->count = kept;
	}
	return NULL;
}

/* A full collection has just measured every sample. A minor one has left the old alone. */
static struct pv_error *note_size(struct cohort *cohort, struct pv_sample *sample, bool is_measured)
{
	struct pv_object object = {.size = sample->latest_size};
	if (!is_measured)
		PV_TRY(cohort->runtime->ops->object_at(cohort->runtime, sample->last_at, &object));
	struct pv_former_size former = {sample->serial, cohort->allocated_bytes,
					sample->point_size};
	sample->point_size = object.size;
	return !former.size || former.size == object.size ||
			       pv_vec_push(&cohort->profile->former_sizes, former)
		       ? NULL
		       : pv_error_no_memory();
}

/* Without a graph, every sample that is left is live. */
static struct pv_error *add_point(struct cohort *cohort, uint64_t gc, const struct pv_graph *graph)
{
	struct pv_timeline *timeline = cohort->profiler->tracer.timeline;
	struct pv_profile *profile = cohort->profile;
	struct pv_clock clock;
	PV_TRY(timeline->ops->clock(timeline, &clock));
	profile->points[profile->point_count] =
		(struct pv_point){gc, cohort->allocated_bytes, clock.time_ns};
	for (size_t i = 0; i < PV_GENERATIONS; i++) {
		pv_vec_each(sample, &cohort->tracked[i]) {
			if (graph && !pv_marks_has(&graph->live, sample->last_at))
				continue;
			sample->points |= UINT64_C(1) << profile->point_count;
			if (cohort->ops->sizes_vary)
				PV_TRY(note_size(cohort, sample, !graph));
		}
	}
	profile->point_count++;
	return NULL;
}

static void remove_point(struct cohort *cohort, size_t index)
{
	struct pv_profile *profile = cohort->profile;
	uint64_t earlier = (UINT64_C(1) << index) - 1;
	memmove(&profile->points[index], &profile->points[index + 1],
		(--profile->point_count - index) * sizeof(*profile->points));
	profile->moment_point -= profile->moment_point > index;
	if (cohort->unsettled_point > earlier)
		cohort->unsettled_point = cohort->unsettled_point >> 1 & ~earlier;
	for (size_t i = 0; list_at(cohort, i); i++)
		pv_vec_each(sample, list_at(cohort, i))
			sample->points =
				(sample->points & earlier) | (sample->points >> 1 & ~earlier);
}

/* One point is kept for the moment. */
static bool is_due(const struct cohort *cohort, uint64_t gc, uint64_t last, unsigned points)
{
	return cohort->profiler->options->over_time &&
	       cohort->profile->point_count + 1 < PV_MOST_POINTS &&
	       gc >= last + PV_MAX((cohort->last_gc + points - 1) / points, 1);
}

/* A heap that is seldom collected in full is small, and so is cheap to walk. */
static struct pv_error *walk_if_due(struct cohort *cohort, unsigned uncounted)
{
	struct pv_collection last;
	struct pv_graph *graph;
	uint64_t gc;
	PV_TRY(cohort->runtime->ops->collections(cohort->runtime, &gc));
	gc += uncounted;
	if (!is_due(cohort, gc, PV_MAX(cohort->last_walked_point, cohort->last_full_point),
		    WALKED_POINTS))
		return NULL;
	PV_TRY(cohort->runtime->ops->last_collection(cohort->runtime, &last));
	if (cohort->walked_bytes + last.live_bytes > WALK_BUDGET_BYTES)
		return NULL;
	PV_TRY(pv_heap_graph(cohort->profiler->heap, &graph));
	cohort->walked_bytes += graph->total.bytes;
	cohort->last_walked_point = gc;
	return graph->caveat || graph->unreadable ? NULL : add_point(cohort, gc, graph);
}

static struct pv_error *take_turn(struct cohort *cohort, const struct pv_stop *stop)
{
	struct pv_turn turn = {.turns = cohort->turns->probes[stop->probe].turns,
			       .wants_survivors = !cohort->profiler->options->allocated &&
						  cohort->draw.threshold > DENSE_DRAWS};
	bool may_open = turn.turns & PV_TURN_OPEN;
	PV_TRY(cohort->ops->turn(cohort->turnover, stop->probe, &stop->thread, &turn));
	if (turn.turns & PV_TURN_CLOSE)
		PV_TRY(draw_young(cohort, &turn));
	if (turn.heap_is_whole && !turn.is_late && cohort->window)
		PV_TRY(walk_if_due(cohort, 1));
	if (turn.turns & PV_TURN_SETTLE)
		PV_TRY(settle(cohort, &turn));
	if (turn.heap_is_whole && turn.is_late && cohort->window)
		PV_TRY(walk_if_due(cohort, 0));
	if (turn.ends_marking)
		cohort->unsettled_point = 0;
	if ((turn.is_full || turn.begins_marking) && turn.gc != cohort->last_walked_point &&
	    is_due(cohort, turn.gc, cohort->last_full_point, FULL_POINTS)) {
		cohort->last_full_point = turn.gc;
		if (!turn.is_full)
			cohort->unsettled_point = UINT64_C(1) << cohort->profile->point_count;
		PV_TRY(add_point(cohort, turn.gc, NULL));
	}
	if (may_open && !pv_vec_push(&cohort->turns->opened, turn.turns & PV_TURN_OPEN))
		return pv_error_no_memory();
	if (!(turn.turns & PV_TURN_OPEN))
		return NULL;
	cohort->window++;
	cohort->seen.count = cohort->window_bytes = 0;
	return cohort->ops->open(cohort->turnover);
}

static struct pv_error *run_to_turn(struct cohort *cohort, struct pv_stop *stop,
				    struct fingerprint *print)
{
	struct pv_timeline *timeline = cohort->profiler->tracer.timeline;
	struct pv_probe probes[PV_MOST_TURN_PROBES];
	struct pv_clock clock;
	for (size_t i = 0; i < cohort->turns->count; i++)
		probes[i] = cohort->turns->probes[i].probe;
	PV_TRY(timeline->ops->run(timeline,
				  &(struct pv_run){.probes = probes,
						   .probe_count = cohort->turns->count,
						   .is_sweep = true,
						   .comes_back = cohort->is_scouting},
				  stop));
	*print = (struct fingerprint){0};
	if (stop->reason != PV_STOP_PROBE)
		return NULL;
	PV_TRY(timeline->ops->clock(timeline, &clock));
	*print = (struct fingerprint){
		.event = clock.event, .probe = stop->probe, .stored = stop->after};
	memcpy(print->regs, stop->thread.regs.r, sizeof(print->regs));
	/* The runtime may not have got as far as counting. */
	pv_error_free(cohort->runtime->ops->collections(cohort->runtime, &print->collections));
	return NULL;
}

/* Takes every turn before the one that has this fingerprint. */
static struct pv_error *follow_until(struct cohort *cohort, const struct fingerprint *last)
{
	for (;;) {
		struct pv_stop stop;
		struct fingerprint print;
		PV_TRY(run_to_turn(cohort, &stop, &print));
		if (stop.reason != PV_STOP_PROBE || !memcmp(&print, last, sizeof(print)))
			return NULL;
		PV_TRY(take_turn(cohort, &stop));
		PV_TRY(pv_progress_tick(cohort->profiler->progress, "Following objects",
					print.collections, cohort->last_gc));
	}
}

static bool is_asked_for(const struct cohort *cohort, const struct pv_instances *instances,
			 const struct pv_object *object)
{
	const struct pv_profile_options *options = cohort->profiler->options;
	if (options->object || !instances->graph)
		return !options->object || object->address == options->object;
	if (instances->texts)
		return pv_marks_has(&instances->texts->cells, object->address);
	return object->type < instances->graph->by_type.count && instances->wanted[object->type];
}

static struct pv_error *find_live(struct cohort *cohort, const struct pv_graph *graph,
				  const struct pv_instances *instances)
{
	for (size_t i = 0; i < PV_GENERATIONS; i++) {
		pv_vec_each(sample, &cohort->tracked[i]) {
			struct pv_object object;
			if (!pv_marks_has(&graph->live, sample->last_at))
				continue;
			sample->address = sample->last_at;
			bool allocated = cohort->profiler->options->allocated;
			if (allocated && !cohort->ops->sizes_vary)
				continue;
			PV_TRY(cohort->runtime->ops->object_at(cohort->runtime, sample->address,
							       &object));
			if (allocated) {
				sample->size = PV_MAX(sample->size, object.size);
				continue;
			}
			sample->counts = is_asked_for(cohort, instances, &object);
			if (cohort->ops->is_unborn && !sample->birthplace)
				sample->counts &=
					!cohort->ops->is_unborn(cohort->runtime, object.type);
			sample->size = object.size;
			note_growth(cohort, sample);
		}
	}
	return NULL;
}

static struct pv_error *look_at_moment(struct cohort *cohort)
{
	const struct pv_profile_options *options = cohort->profiler->options;
	struct pv_profile *profile = cohort->profile;
	struct pv_instances instances = {0};
	struct pv_graph *graph = cohort->graph;
	uint64_t gc;
	PV_TRY(draw_young(cohort, &(struct pv_turn){0}));
	if (cohort->ops->is_unborn && !options->allocated)
		PV_TRY(pv_draw_unborn(&cohort->draw, graph, &cohort->tracked[0]));
	if (options->type)
		PV_TRY(pv_instances_init(&instances, graph, options->type));
	struct pv_error *error = find_live(cohort, graph, &instances);
	pv_instances_deinit(&instances);
	PV_TRY(error);
	if (options->samples)
		PV_TRY(tighten(cohort, counts, options->samples, &profile->threshold));
	if (options->allocated && !options->type && !cohort->ops->sizes_vary)
		profile->total.bytes = cohort->allocated_bytes;
	cohort->is_past = true;
	PV_TRY(cohort->runtime->ops->collections(cohort->runtime, &gc));
	if (!options->over_time)
		return NULL;
	/* The collection that has just ended may have been given a point already. */
	if (profile->point_count &&
	    profile->points[profile->point_count - 1].allocated_bytes == cohort->allocated_bytes)
		remove_point(cohort, profile->point_count - 1);
	profile->moment_point = profile->point_count;
	return add_point(cohort, gc, graph);
}

static int by_serial(const void *left, const void *right)
{
	const struct pv_sample *a = left, *b = right;
	return (a->serial > b->serial) - (a->serial < b->serial);
}

static int by_serial_and_time(const void *left, const void *right)
{
	const struct pv_former_size *a = left, *b = right;
	return a->serial != b->serial ? PV_COMPARE(a->serial, b->serial)
				      : PV_COMPARE(a->allocated_bytes, b->allocated_bytes);
}

static struct pv_error *hand_over(struct cohort *cohort)
{
	struct pv_profile *profile = cohort->profile;
	const pv_sample_vec *list;
	if (cohort->unsettled_point)
		remove_point(cohort, (size_t)__builtin_ctzll(cohort->unsettled_point));
	PV_TRY(tighten(cohort, is_over_time, SAMPLES_OVER_TIME, &profile->points_threshold));
	for (size_t i = 0; (list = list_at(cohort, i)); i++) {
		pv_vec_each(sample, list) {
			if (!matters(cohort, sample))
				continue;
			sample->counts &= sample->priority < profile->threshold;
			sample->points =
				sample->priority < profile->points_threshold ? sample->points : 0;
			if (!pv_vec_push(&profile->samples, *sample))
				return pv_error_no_memory();
		}
	}
	pv_vec_sort(&profile->former_sizes, by_serial_and_time);
	if (profile->samples.count)
		qsort(profile->samples.items, profile->samples.count, sizeof(struct pv_sample),
		      by_serial);
	return NULL;
}

/* A run cannot be told to stop at a mark. So it stops at the first turn after it, and goes back. */
static struct pv_error *follow(struct cohort *cohort, struct pv_mark *moment)
{
	struct pv_timeline *timeline = cohort->profiler->tracer.timeline;
	const struct pv_profile_options *options = cohort->profiler->options;
	struct fingerprint next;
	struct pv_stop stop;
	PV_TRY(cohort->runtime->ops->collections(cohort->runtime, &cohort->last_gc));
	cohort->last_gc = PV_MAX(cohort->last_gc, options->last_gc);
	PV_TRY(pv_draw_init(&cohort->draw));
	PV_TRY(pv_heap_take_graph(cohort->profiler->heap, &cohort->graph));
	cohort->profile->threshold = cohort->profile->points_threshold = cohort->draw.threshold;
	if (options->announce && !options->allocated)
		options->announce(options->context, cohort->profile->total.objects);
	PV_TRY(cohort->ops->probes(cohort->runtime, cohort->turns->probes, &cohort->turns->count));
	cohort->is_scouting = true;
	PV_TRY(run_to_turn(cohort, &stop, &next));
	cohort->is_scouting = false;
	PV_TRY(timeline->ops->seek(timeline, cohort->profiler->start));
	PV_TRY(follow_until(cohort, &next));
	PV_TRY(timeline->ops->seek(timeline, moment));
	PV_TRY(look_at_moment(cohort));
	if (options->last_gc)
		PV_TRY(follow_until(cohort, &(struct fingerprint){0}));
	return hand_over(cohort);
}

struct pv_error *pv_follow_cohort(const struct pv_profiler *profiler, struct pv_mark *moment,
				  struct pv_turns *turns)
{
	struct pv_runtime *runtime = profiler->tracer.runtime;
	struct cohort cohort = {.profiler = profiler,
				.profile = profiler->profile,
				.runtime = runtime,
				.ops = runtime->ops->turnover,
				.turns = turns,
				.draw = {.profiler = profiler}};
	PV_TRY(cohort.ops->create(runtime, &cohort.turnover));
	struct pv_error *error = follow(&cohort, moment);
	cohort.ops->destroy(cohort.turnover);
	pv_graph_destroy(cohort.graph);
	pv_draw_deinit(&cohort.draw);
	for (size_t i = 0; list_at(&cohort, i); i++)
		pv_vec_deinit(list_at(&cohort, i));
	pv_vec_deinit(&cohort.fresh);
	pv_vec_deinit(&cohort.seen);
	return error;
}
