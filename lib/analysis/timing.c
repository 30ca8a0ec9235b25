#include "analysis/timing.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/progress.h"
#include "base/random.h"
#include "timeline/measure.h"

/* A sample disturbs the caches, so a short run is replayed again rather than sampled closer. */
#define LEAST_GAP_NS 150000
/* The total time is worked out from the number of samples, so a few are not enough. */
#define LEAST_TAKEN 1000
#define SURE_REPLAYS 3
#define FURTHER_REPLAYS_NS UINT64_C(2000000000)
/* All samples share this many frames, so that the few deep stacks can have what others leave. */
#define FRAME_BUDGET 16000000
#define LEAST_FRAMES 64

struct sample {
	size_t start, end; /* among the frames */
	bool is_cut_short, is_unreadable;
};

struct taking {
	struct pv_runtime *runtime;
	struct pv_pool *labels;
	uint64_t frames_each, frames_left;
	pv_place_vec stack;
	struct pv_map places; /* one of each */
	PV_VEC(const struct pv_place *) frames;
	PV_VEC(struct sample) samples;
};

PV_PRINTF(2, 3) static const char *add_label(struct taking *taking, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *text = pv_pool_vprintf(taking->labels, format, args);
	va_end(args);
	return text;
}

/* Several functions that have lost their symbols may follow one that has not. */
static bool label(struct taking *taking, struct pv_place *place, bool is_return)
{
	struct pv_symbols *symbols = taking->runtime->symbols;
	struct pv_symbol before, function;
	pv_addr pc = place->pc - is_return;
	if (place->function || !pv_symbols_function(symbols, pc, &function) ||
	    !pv_symbols_before(symbols, pc, &before) || before.address >= function.address)
		return true;
	place->symbol =
		add_label(taking, "%s+0x%" PRIx64, before.name, function.address - before.address);
	return place->symbol;
}

static const struct pv_place *shared_place(struct taking *taking, struct pv_place place,
					   bool is_return)
{
	const char *name = place.function ? place.function : "";
	uint64_t key = XXH3_64bits_withSeed(name, strlen(name), place.pc);
	const struct pv_place *known = pv_map_get(&taking->places, key);
	if (known || !label(taking, &place, is_return) ||
	    !pv_map_remember(&taking->places, key, &place, sizeof(place)))
		return known;
	return pv_map_get(&taking->places, key);
}

static bool is_recursion(const struct pv_place *frame)
{
	return frame->pc == frame[-1].pc && frame->function == frame[-1].function;
}

/* Left in, it would be the only caller of all that it passes calls to. */
static bool is_go_between(struct pv_runtime *runtime, const struct pv_place *frame)
{
	struct pv_symbol function;
	return runtime->ops->is_go_between && frame->in_runtime && frame->function &&
	       pv_symbols_before(runtime->symbols, frame->pc - 1, &function) &&
	       runtime->ops->is_go_between(runtime, &function);
}

/* A runtime may end a stack that it could not follow with a frame of which nothing is known. */
static bool ends_early(const pv_place_vec *stack)
{
	const struct pv_place *last = stack->count ? &stack->items[stack->count - 1] : NULL;
	return !last || (!last->pc && !last->thunk);
}

static struct pv_error *take(void *context, const struct pv_thread *thread)
{
	struct taking *taking = context;
	struct pv_runtime *runtime = taking->runtime;
	pv_place_vec *stack = &taking->stack;
	struct sample sample = {.start = taking->frames.count};
	size_t limit = taking->frames_left += taking->frames_each;
	stack->count = 0;
	sample.is_unreadable = !pv_succeeded(runtime->ops->stack(runtime, thread, limit, stack)) ||
			       ends_early(stack);
	sample.is_cut_short = stack->count >= limit;
	taking->frames_left -= PV_MIN(stack->count, limit);
	if (!stack->count) {
		if (!pv_vec_push(stack, (struct pv_place){0}))
			return pv_error_no_memory();
		runtime->ops->place(runtime, thread->regs.r[PV_RIP], stack->items);
	}
	pv_vec_each(frame, stack) {
		if (frame > stack->items && (is_recursion(frame) || is_go_between(runtime, frame)))
			continue;
		const struct pv_place *place = shared_place(taking, *frame, frame > stack->items);
		if (!place || !pv_vec_push(&taking->frames, place))
			return pv_error_no_memory();
	}
	sample.end = taking->frames.count;
	return pv_vec_push(&taking->samples, sample) ? NULL : pv_error_no_memory();
}

/* Each replay is a fair sample of the whole, so they can be pooled. */
static struct pv_error *replay(struct pv_timeline *timeline,
			       const struct pv_timing_options *options, struct taking *taking,
			       struct pv_timing *timing)
{
	uint64_t deadline = pv_now_ns() + FURTHER_REPLAYS_NS;
	double length_ns = (double)options->guess_ns, samples_per_ns = 0, intrusions = 0;
	uint64_t wanted = PV_MAX(options->samples, LEAST_TAKEN / 4);
	for (uint64_t i = 0; taking->samples.count < wanted; i++) {
		if (i >= SURE_REPLAYS && (!taking->samples.count || pv_now_ns() > deadline))
			break;
		double missing =
			(double)(PV_MAX(options->samples, LEAST_TAKEN) - taking->samples.count);
		double gap_ns = length_ns / (1.5 * missing + 3 * sqrt(missing));
		struct pv_time_sampler sampler = {.mean_gap_ns =
							  PV_MAX((uint64_t)gap_ns, LEAST_GAP_NS),
						  .seed = pv_scramble(options->seed) + i,
						  .take = take,
						  .context = taking};
		PV_TRY(timeline->ops->sample_time(timeline, &sampler));
		samples_per_ns += 1 / (double)sampler.mean_gap_ns;
		length_ns = (double)taking->samples.count / samples_per_ns;
		timing->time_ns = (uint64_t)length_ns;
		intrusions += (double)sampler.intrusions;
		timing->intruded_ns = (uint64_t)(intrusions / samples_per_ns);
		timing->falls_short = sampler.falls_short;
	}
	return NULL;
}

/* Any surplus is left out evenly. */
static struct pv_error *build_graph(struct taking *taking, struct pv_timing *timing)
{
	for (uint64_t i = 0; i < timing->samples; i++) {
		const struct sample *sample =
			&taking->samples.items[(2 * i + 1) * taking->samples.count /
					       (2 * timing->samples)];
		taking->stack.count = 0;
		for (size_t frame = sample->start; frame < sample->end; frame++)
			if (!pv_vec_push(&taking->stack, *taking->frames.items[frame]))
				return pv_error_no_memory();
		PV_TRY(pv_call_graph_add(&timing->graph, &taking->stack,
					 (double)timing->time_ns / (double)timing->samples, true));
		timing->cut_short += sample->is_cut_short;
		timing->unreadable += sample->is_unreadable;
	}
	pv_call_graph_sort(&timing->graph);
	return NULL;
}

struct pv_error *pv_timing_take(struct pv_timeline *timeline, struct pv_runtime *runtime,
				const struct pv_timing_options *options, struct pv_timing *timing)
{
	struct taking taking = {
		.runtime = runtime,
		.labels = &timing->labels,
		.frames_each = PV_MAX(FRAME_BUDGET / 2 / PV_MAX(options->samples, LEAST_TAKEN),
				      LEAST_FRAMES),
		.frames_left = FRAME_BUDGET / 2};
	struct pv_error *error = replay(timeline, options, &taking, timing);
	timing->samples = PV_MIN(taking.samples.count, options->samples);
	if (!error)
		error = build_graph(&taking, timing);
	pv_vec_deinit(&taking.stack);
	pv_vec_deinit(&taking.frames);
	pv_vec_deinit(&taking.samples);
	pv_map_deinit(&taking.places, free);
	return error;
}

void pv_timing_deinit(struct pv_timing *timing)
{
	pv_call_graph_deinit(&timing->graph);
	pv_pool_deinit(&timing->labels);
}
