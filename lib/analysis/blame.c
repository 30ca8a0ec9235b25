#include "analysis/blame.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/lineage.h"
#include "base/text.h"

#define SHORT_CHAIN 8
/* What tracing one thunk costs, in thunks skipped. */
#define TRACE_WEIGHT 200
#define SLOW_TRACE_WEIGHT 10000
#define FIRST_FRAMES 4
#define DEMAND_FRAMES 4096
#define MOST_FRAMES 131072

struct inquiry {
	const struct pv_tracer *tracer;
	const struct pv_blame_rules *rules;
	struct pv_blame *blame;
	pv_place_vec stack;
	struct pv_lineage lineage;
	size_t first_frames;
};

/* A pattern may also give just the module of a function, or a part of a file's path. */
static bool fits(const char *pattern, int length, const struct pv_place *place)
{
	const struct {
		const char *before, *after, *text;
	} forms[] = {{"", "", place->function},
		     {"", ".*", place->function},
		     {"", "", place->module},
		     {"", ".*", place->module},
		     {"", "", place->file},
		     {"*/", "", place->file},
		     {"", "/*", place->file},
		     {"", "*", length && pattern[length - 1] == '/' ? place->file : NULL}};
	bool fit = false;
	for (size_t i = 0; i < PV_COUNT(forms) && !fit; i++) {
		char *glob = forms[i].text ? pv_format("%s%.*s%s", forms[i].before, length, pattern,
						       forms[i].after)
					   : NULL;
		fit = glob && fnmatch(glob, forms[i].text, 0) == 0;
		free(glob);
	}
	return fit;
}

bool pv_is_mine(const struct pv_blame_rules *rules, const struct pv_place *place)
{
	if (!rules->mine)
		return place->is_users;
	for (const char *pattern = rules->mine; *pattern; pattern += *pattern == ',') {
		int length = (int)strcspn(pattern, ",");
		if (fits(pattern, length, place))
			return true;
		pattern += length;
	}
	return false;
}

/* The first frame that is the user's or is a thunk, or NULL. A stack may be very deep. */
static struct pv_error *deciding_frame(struct inquiry *inquiry, const struct pv_thread *thread,
				       const struct pv_place **deciding)
{
	struct pv_runtime *runtime = inquiry->tracer->runtime;
	*deciding = NULL;
	for (size_t limit = PV_MAX(inquiry->first_frames, FIRST_FRAMES);; limit *= 8) {
		limit = PV_MIN(limit, MOST_FRAMES);
		inquiry->stack.count = 0;
		PV_TRY(runtime->ops->stack(runtime, thread, limit, &inquiry->stack));
		pv_vec_each(frame, &inquiry->stack)
			if (!*deciding && (frame->thunk || pv_is_mine(inquiry->rules, frame)))
				*deciding = frame;
		if (*deciding || inquiry->stack.count < limit || limit == MOST_FRAMES)
			break;
	}
	return NULL;
}

static bool same_line(const struct pv_place *a, const struct pv_place *b)
{
	if (a->line || b->line)
		return a->line == b->line && !strcmp(a->file, b->file);
	return a->function && b->function && !strcmp(a->function, b->function);
}

/* The line that built a value also forces its own inner thunks, so any other is a better answer. */
static void note_forcer(const struct inquiry *inquiry, const pv_place_vec *stack)
{
	struct pv_blame *blame = inquiry->blame;
	bool lazy = false;
	pv_vec_each(frame, stack) {
		if (lazy && pv_is_mine(inquiry->rules, frame)) {
			bool is_other = !same_line(frame, &blame->place);
			if (is_other || (!blame->forced_by.pc && !frame->thunk))
				blame->forced_by = *frame;
			if (is_other)
				return;
		}
		lazy |= frame->thunk != 0;
	}
}

/* The outermost library function before `frame` is the nearest to what the user called. */
static void note_via(struct inquiry *inquiry, const struct pv_place *frame)
{
	for (const struct pv_place *inner = inquiry->stack.items; inner <= frame; inner++)
		if (inner->function && !inner->in_runtime && !pv_is_mine(inquiry->rules, inner))
			inquiry->blame->via = *inner;
}

/*
 * A line stands for a whole stretch of code, and a thunk's code has a stretch of its own. So that
 * is the better place, unless it is only that of a helper that was inlined into the thunk.
 */
static void prefer_own_line(struct inquiry *inquiry, const struct pv_birth *birth)
{
	struct pv_runtime *runtime = inquiry->tracer->runtime;
	struct pv_place *blamed = &inquiry->blame->place;
	const struct pv_history_ops *history = runtime->ops->history;
	pv_addr code = history->lazy_code ? history->lazy_code(runtime, birth->header) : 0;
	struct pv_place own = {0};
	if (code)
		runtime->ops->place(runtime, code, &own);
	if (own.line && pv_is_mine(inquiry->rules, &own) &&
	    (!blamed->function || (own.function && !strcmp(own.function, blamed->function))))
		*blamed = own;
}

/* Blames a place in this stack, or else gives the thunk to ask about next, if there is one. */
static struct pv_error *judge(struct inquiry *inquiry, const struct pv_birth *birth, pv_addr *thunk)
{
	struct pv_runtime *runtime = inquiry->tracer->runtime;
	const struct pv_place *frame;
	*thunk = 0;
	PV_TRY(deciding_frame(inquiry, &birth->thread, &frame));
	/* Past a global's own code is only whoever first needed it. */
	if (frame && runtime->ops->history->is_for_global &&
	    runtime->ops->history->is_for_global(runtime, birth->header)) {
		const struct pv_place *code = inquiry->stack.items;
		while (code < frame && code->in_runtime)
			code++;
		frame = pv_is_mine(inquiry->rules, code) ? code : NULL;
	}
	if (frame)
		note_via(inquiry, frame);
	if (frame && pv_is_mine(inquiry->rules, frame))
		inquiry->blame->place = *frame;
	prefer_own_line(inquiry, birth);
	if (frame && !inquiry->blame->place.pc)
		*thunk = frame->thunk;
	return NULL;
}

static pv_addr library_thunk(void *context, const struct pv_thread *thread)
{
	struct inquiry *inquiry = context;
	const struct pv_place *frame;
	if (!pv_succeeded(deciding_frame(inquiry, thread, &frame)) || !frame ||
	    pv_is_mine(inquiry->rules, frame))
		return 0;
	return frame->thunk;
}

static struct pv_error *inquire(struct inquiry *inquiry, struct pv_birth birth)
{
	struct pv_blame *blame = inquiry->blame;
	bool is_quick = inquiry->tracer->timeline->cheap_steps;
	uint64_t weight = is_quick ? TRACE_WEIGHT : SLOW_TRACE_WEIGHT;
	for (uint64_t traces = 0;; traces++, blame->thunks++) {
		pv_addr thunk;
		PV_TRY(judge(inquiry, &birth, &thunk));
		if (!thunk)
			return NULL;
		if (blame->thunks + traces * weight >= inquiry->rules->most_thunks)
			return pv_error(PV_ERR_CANNOT_TELL,
					"It comes from a chain of over %" PRIu64
					" library thunks, such as a long lazy list. "
					"Trace an earlier element, or raise --thunks from %" PRIu64
					".",
					blame->thunks, inquiry->rules->most_thunks);
		if (is_quick && traces >= SHORT_CHAIN)
			PV_TRY(pv_lineage_skip(&inquiry->lineage, &birth, &thunk, &blame->thunks));
		PV_TRY(pv_back_to_allocation(inquiry->tracer, thunk, NULL, NULL, &birth));
	}
}

struct pv_error *pv_find_blame(const struct pv_tracer *tracer, const struct pv_birth *birth,
			       const struct pv_blame_rules *rules, struct pv_blame *blame)
{
	struct inquiry inquiry = {tracer, rules, blame,
				  .lineage = {tracer, library_thunk, &inquiry}};
	*blame = (struct pv_blame){0};
	struct pv_runtime *runtime = tracer->runtime;
	pv_place_vec demand = {0};
	struct pv_error *error =
		runtime->ops->stack(runtime, &birth->thread, DEMAND_FRAMES, &demand);
	if (!error)
		error = inquire(&inquiry, *birth);
	note_forcer(&inquiry, &demand);
	pv_vec_deinit(&demand);
	pv_vec_deinit(&inquiry.stack);
	pv_vec_deinit(&inquiry.lineage.makers);
	if (!error || (error->code != PV_ERR_CANNOT_TELL && error->code != PV_ERR_UNSUPPORTED))
		return error;
	blame->why_not = error;
	return NULL;
}

struct pv_error *pv_judge_birth(const struct pv_tracer *tracer, const struct pv_birth *birth,
				const struct pv_blame_rules *rules, size_t frames,
				struct pv_verdict *verdict)
{
	struct pv_blame blame = {0};
	struct inquiry inquiry = {tracer, rules, &blame, verdict->stack, .first_frames = frames};
	struct pv_error *error = judge(&inquiry, birth, &verdict->thunk);
	verdict->stack = inquiry.stack;
	verdict->place = blame.place;
	verdict->via = blame.via;
	return error;
}
