/* The report's flame graphs: of all that was allocated, and of what is still live. */
#include <string.h>
#include <xxhash.h>

#include "query/report.h"
#include "render/sites.h"

#define MOST_BOXES 2500
#define ACTIVITY "Merging stacks"

enum kind {
	CODE,
	OWN_CODE,
	TYPE,
	UNKNOWN
};

static const char *const kind_names[] = {
	[CODE] = "code", [OWN_CODE] = "own", [TYPE] = "type", [UNKNOWN] = "unknown"};

struct box {
	struct box *parent;
	enum kind kind;
	const char *name;      /* unless it is code */
	struct pv_place place; /* if it is */
	double bytes;
	uint64_t samples;
	size_t number; /* in order of making, from 1; later, in the list */
};

struct flame {
	const struct pv_blame_rules *rules;
	PV_VEC(struct box *) boxes;
	struct pv_map by_key;
};

static uint64_t hash(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, text ? strlen(text) : 0, seed);
}

/* Code with no name is told apart by the symbol that it follows. */
static uint64_t function_key(const struct pv_place *place)
{
	const char *name = place->function ? place->function : place->symbol;
	return hash(place->file, hash(name, name ? !place->function : place->pc));
}

/* Moves `*at` to its child that is like `like`, and adds the sample to that. */
static bool descend(struct flame *flame, struct box **at, struct box like, double bytes)
{
	uint64_t parts[] = {*at ? (*at)->number : 0, like.kind, like.place.line,
			    like.name ? hash(like.name, 0) : function_key(&like.place)};
	uint64_t key = XXH3_64bits(parts, sizeof(parts));
	struct box *box = pv_map_get(&flame->by_key, key);
	if (!box) {
		box = malloc(sizeof(*box));
		if (!box || !pv_vec_push(&flame->boxes, box)) {
			free(box);
			return false;
		}
		*box = like;
		box->parent = *at;
		box->number = flame->boxes.count;
		if (!pv_map_put(&flame->by_key, key, box))
			return false;
	}
	box->bytes += bytes;
	box->samples++;
	*at = box;
	return true;
}

static bool is_programs(const struct pv_place *frame)
{
	return (frame->pc || frame->function) && !frame->in_runtime;
}

/* Of a function that calls itself, only the innermost frame has a box. */
static bool has_box(const pv_place_vec *stack, size_t index)
{
	const struct pv_place *frame = &stack->items[index];
	if (!is_programs(frame))
		return false;
	while (index--)
		if (is_programs(&stack->items[index]))
			return function_key(&stack->items[index]) != function_key(frame);
	return true;
}

static bool add_sample(struct flame *flame, const struct pv_birthplace *birthplace, double bytes)
{
	struct box *at = NULL;
	if (!birthplace || !birthplace->stack.count)
		return descend(flame, &at, (struct box){.kind = UNKNOWN, .name = "(not found)"},
			       bytes);
	const pv_place_vec *stack = &birthplace->stack;
	bool ok = !birthplace->stack_cut_short ||
		  descend(flame, &at,
			  (struct box){.kind = UNKNOWN, .name = "(outer frames not known)"}, bytes);
	for (size_t i = stack->count; ok && i-- > 0;) {
		const struct pv_place *frame = &stack->items[i];
		enum kind kind = pv_is_mine(flame->rules, frame) ? OWN_CODE : CODE;
		/* What the runtime makes for itself has no other frame. */
		if (has_box(stack, i) || (!i && !at))
			ok = descend(flame, &at, (struct box){.kind = kind, .place = *frame}, bytes);
	}
	const char *type = birthplace->type ? birthplace->type : "(unknown type)";
	return ok && descend(flame, &at, (struct box){.kind = TYPE, .name = type}, bytes);
}

/* A box is no larger than its parent, and was made after it, so it also comes after it here. */
static int largest_first(const void *left, const void *right)
{
	const struct box *a = *(struct box *const *)left, *b = *(struct box *const *)right;
	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? 1 : -1;
	return a->number < b->number ? -1 : 1;
}

/* A box stands for every instruction of its line, or of its function. */
static json_t *code_name(struct pv_place place)
{
	if (place.function || place.file || !place.symbol) {
		place.pc = place.function || place.symbol ? 0 : place.pc;
		return pv_report_place(&place);
	}
	char *words = pv_format("(unnamed, near %s)", place.symbol);
	json_t *name = words ? pv_report_string(words) : NULL;
	free(words);
	return name;
}

static json_t *box_json(const struct box *box)
{
	return json_pack("{so ss so so so}", "name",
			 box->name ? pv_report_string(box->name) : code_name(box->place), "kind",
			 kind_names[box->kind], "parent",
			 box->parent ? pv_json_count(box->parent->number) : json_null(), "bytes",
			 pv_json_estimate(box->bytes), "samples", pv_json_count(box->samples));
}

static struct pv_error *build(struct pv_report *report, const struct pv_sampling *sampling,
			      struct flame *flame, json_t *graph)
{
	const struct pv_profile *profile = &sampling->profile;
	pv_vec_each(sample, &profile->samples) {
		PV_TRY(pv_progress_tick(pv_session_progress(report->session), ACTIVITY, 0, 0));
		if (sample->counts && !add_sample(flame, sample->birthplace,
						  pv_sites_weight(&sampling->sites, profile, sample)))
			return pv_error_no_memory();
	}
	if (flame->boxes.count)
		qsort(flame->boxes.items, flame->boxes.count, sizeof(void *), largest_first);
	size_t listed = PV_MIN(flame->boxes.count, MOST_BOXES);
	PV_TRY(pv_sampling_describe(sampling, graph));
	PV_TRY(pv_json_add(graph, json_pack("{s[]}", "boxes")));
	for (size_t i = 0; i < listed; i++) {
		flame->boxes.items[i]->number = i;
		PV_TRY(pv_json_append(json_object_get(graph, "boxes"),
				      box_json(flame->boxes.items[i])));
	}
	return pv_report_omit(report, flame->boxes.count - listed, "narrow frame",
			      sampling->options.allocated
				      ? "the flame graph of all allocation has gaps in their place"
				      : "the flame graph of the live heap has gaps in their place");
}

static struct pv_error *add_graph(struct pv_report *report, const struct pv_sampling *sampling,
				  const char *key, json_t *part)
{
	struct flame flame = {.rules = &sampling->rules};
	PV_TRY(pv_json_add(part, json_pack("{s{}}", key)));
	struct pv_error *error = build(report, sampling, &flame, json_object_get(part, key));
	pv_vec_each(box, &flame.boxes)
		free(*box);
	pv_vec_deinit(&flame.boxes);
	pv_map_deinit(&flame.by_key, NULL);
	return error;
}

struct pv_error *pv_report_flame(struct pv_report *report, json_t *part)
{
	struct pv_sampling all = {.options = {.allocated = true, .needs_stacks = true}};
	struct pv_error *error = pv_sampling_take(report->session, report->request, PV_BY_PC, &all);
	if (!error)
		error = add_graph(report, &all, "allocated", part);
	pv_sampling_deinit(&all);
	return error || !report->has_sites ? error : add_graph(report, &report->live, "live", part);
}
