#include "query/formats/profile.h"

#include <string.h>

#include "query/sampling.h"
#include "render/write.h"

#define ONLY_FOR_SAMPLES "allocated samples exact seed mine thunks"

static bool has_program_frames(const pv_place_vec *frames)
{
	pv_vec_each(frame, frames)
		if (frame->pc && !frame->in_runtime)
			return true;
	return false;
}

/* The frames from the outermost in to `first`. As in `calls`, the runtime's are a last resort. */
static uint32_t add_frames(struct pv_stacks *stacks, const struct pv_birthplace *birthplace,
			   size_t first)
{
	const pv_place_vec *frames = &birthplace->stack;
	bool with_runtime = !has_program_frames(frames);
	uint32_t stack = 0;
	if (birthplace->stack_cut_short)
		stack = pv_stacks_call(stacks, 0, pv_stacks_label(stacks, "(outer frames)"));
	for (size_t i = frames->count; i-- > first;) {
		const struct pv_place *frame = &frames->items[i];
		if (frame->pc && (with_runtime || !frame->in_runtime))
			stack = pv_stacks_call(stacks, stack, pv_stacks_place(stacks, frame));
	}
	return stack;
}

static bool is_same_function(const struct pv_place *a, const struct pv_place *b)
{
	return a->function && b->function ? !strcmp(a->function, b->function) : a->pc == b->pc;
}

/* The blame takes the place of the library code that worked for it, and of its own frame. */
static uint32_t add_blame(struct pv_stacks *stacks, const struct pv_blame_rules *rules,
			  const struct pv_sample *sample)
{
	const pv_place_vec *frames = &sample->birthplace->stack;
	const struct pv_place *blame = &sample->blame->place;
	size_t first = 0;
	while (first < frames->count && !pv_is_mine(rules, &frames->items[first]))
		first++;
	first += first < frames->count && is_same_function(&frames->items[first], blame);
	uint32_t callers = add_frames(stacks, sample->birthplace, first);
	return pv_stacks_call(stacks, callers, pv_stacks_place(stacks, blame));
}

static void add_samples(const struct pv_sampling *sampling, enum pv_grouping grouping,
			enum pv_population population, struct pv_stacks *stacks)
{
	pv_vec_each(sample, &sampling->profile.samples) {
		const struct pv_birthplace *birthplace = sample->birthplace;
		uint32_t stack = 0;
		if (!sample->counts)
			continue;
		if (birthplace && grouping == PV_BY_BLAME && sample->blame)
			stack = add_blame(stacks, &sampling->rules, sample);
		else if (birthplace)
			stack = add_frames(stacks, birthplace, 0);
		if (!stack)
			stack = pv_stacks_call(stacks, 0,
					       pv_stacks_label(stacks, "(allocation not found)"));
		double bytes = pv_sites_weight(&sampling->sites, &sampling->profile, sample);
		pv_stacks_add(stacks, stack, birthplace ? birthplace->type : NULL, population,
			      (struct pv_amount){bytes / (double)sample->size, bytes});
	}
}

static struct pv_error *add_population(struct pv_export *export, enum pv_grouping grouping,
				       enum pv_population population, struct pv_stacks *stacks)
{
	struct pv_sampling sampling = {
		.options = {.allocated = population == PV_ALLOCATED, .needs_stacks = true}};
	struct pv_text *content = &export->content;
	struct pv_error *error =
		pv_sampling_take(export->session, export->request, grouping, &sampling);
	if (!error) {
		add_samples(&sampling, grouping, population, stacks);
		stacks->has[population] = true;
		pv_text_printf(content, "%s%s bytes (%s", content->length ? " and " : "",
			       population == PV_LIVE ? "live" : "allocated",
			       sampling.is_exact ? "exact, " : "estimated from ");
		pv_write_counted(content, sampling.sites.samples, "object");
		pv_text_printf(content, ")");
	}
	pv_sampling_deinit(&sampling);
	return error;
}

static struct pv_error *add_allocations(struct pv_export *export, enum pv_grouping grouping,
					bool both, struct pv_stacks *stacks)
{
	const struct pv_request *request = export->request;
	bool allocated = pv_request_option(request, "allocated");
	if (!allocated)
		PV_TRY(add_population(export, grouping, PV_LIVE, stacks));
	/* To trace all that was ever allocated may take hours, so that has to be asked for. */
	if (allocated || (both && !pv_request_option(request, "exact")))
		PV_TRY(add_population(export, grouping, PV_ALLOCATED, stacks));
	pv_text_printf(&export->content, " by %s",
		       grouping == PV_BY_BLAME ? "the line to blame" : "allocating stack");
	return NULL;
}

/* An option that only a sample has a use for asks for one, and gets the reason if there is none. */
static const char *default_grouping(struct pv_export *export)
{
	if (pv_session_has_moments(export->session) ||
	    !pv_succeeded(pv_export_refuse(export, ONLY_FOR_SAMPLES, "")))
		return "blame";
	pv_session_warn(export->session,
			"These stacks show what retains the heap, and not who allocated it. That "
			"needs a recording: provenance record -o DIR -- PROGRAM ARGS");
	return "retainer";
}

struct pv_error *pv_export_stacks(struct pv_export *export, bool both, struct pv_stacks *stacks)
{
	const char *by = pv_request_option(export->request, "by");
	PV_TRY(pv_stacks_init(stacks));
	by = by ? by : default_grouping(export);
	if (!strcmp(by, "retainer")) {
		PV_TRY(pv_export_refuse(export, ONLY_FOR_SAMPLES, "--by retainer"));
		PV_TRY(pv_add_retainer_stacks(export, stacks));
	} else if (!strcmp(by, "blame") || !strcmp(by, "pc")) {
		PV_TRY(add_allocations(export, strcmp(by, "pc") ? PV_BY_BLAME : PV_BY_PC, both,
				       stacks));
	} else {
		return pv_error(PV_ERR_USAGE,
				"For this format, --by takes blame, pc or retainer, not \"%s\".",
				by);
	}
	const char *type = pv_request_option(export->request, "type");
	if (type)
		pv_text_printf(&export->content, ", only of %s", type);
	pv_stacks_round(stacks);
	return pv_stacks_check(stacks);
}
