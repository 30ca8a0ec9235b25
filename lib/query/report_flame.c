/* The report's flame graphs: of all that was allocated, and of what is still live. */
#include <string.h>
#include <xxhash.h>

#include "query/report.h"
#include "render/sites.h"

#define MOST_BOXES 2000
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
	bool is_inverted; /* from the type outward, which also suits stacks that were cut short */
	PV_VEC(struct box *) boxes;
	struct pv_map by_key;
};

static uint64_t hash(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, text ? strlen(text) : 0, seed);
}

/* Code with no name is known by its module if that says enough, or by the symbol that it follows.
 */
static const char *name_of(const struct pv_place *place)
{
	if (place->function)
		return place->function;
	return place->module && strchr(place->module, '.') ? place->module : place->symbol;
}

static uint64_t function_key(const struct pv_place *place)
{
	const char *name = name_of(place);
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
	return (frame->pc || frame->function) && (!frame->in_runtime || frame->is_builtin);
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
	const struct box cut = {.kind = UNKNOWN, .name = "(outer frames not known)"};
	struct box *at = NULL;
	if (!birthplace || !birthplace->stack.count)
		return descend(flame, &at, (struct box){.kind = UNKNOWN, .name = "(not found)"},
			       bytes);
	const pv_place_vec *stack = &birthplace->stack;
	const struct box type = {.kind = TYPE,
				 .name = birthplace->type ? birthplace->type : "(unknown type)"};
	const struct box *outer = birthplace->stack_cut_short ? &cut : NULL;
	const struct box *first = flame->is_inverted ? &type : outer,
			 *last = flame->is_inverted ? outer : &type;
	/* What the runtime makes for itself has no frame of the program's. */
	bool is_runtimes = true, ok = !first || descend(flame, &at, *first, bytes);
	pv_vec_each(frame, stack)
		is_runtimes &= !is_programs(frame);
	for (size_t n = 0; ok && n < stack->count; n++) {
		size_t i = flame->is_inverted ? n : stack->count - 1 - n;
		const struct pv_place *frame = &stack->items[i];
		enum kind kind = pv_is_mine(flame->rules, frame) ? OWN_CODE : CODE;
		if (is_runtimes ? i == 0 : has_box(stack, i))
			ok = descend(flame, &at, (struct box){.kind = kind, .place = *frame},
				     bytes);
	}
	return ok && (!last || descend(flame, &at, *last, bytes));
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
	const char *name = name_of(&place);
	if (place.function || place.file || !name) {
		place.pc = name ? 0 : place.pc;
		return pv_report_place(&place);
	}
	char *words =
		pv_format(name == place.symbol ? "after %s (unnamed)" : "%s (unnamed code)", name);
	json_t *made = words ? pv_report_string(words) : NULL;
	free(words);
	return made;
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
			      struct flame *flame, json_t *list)
{
	const struct pv_profile *profile = &sampling->profile;
	pv_vec_each(sample, &profile->samples) {
		PV_TRY(pv_progress_tick(pv_session_progress(report->session), ACTIVITY, 0, 0));
		if (sample->counts &&
		    !add_sample(flame, sample->birthplace,
				pv_sites_weight(&sampling->sites, profile, sample)))
			return pv_error_no_memory();
	}
	if (flame->boxes.count)
		qsort(flame->boxes.items, flame->boxes.count, sizeof(void *), largest_first);
	for (size_t i = 0; i < PV_MIN(flame->boxes.count, MOST_BOXES); i++) {
		flame->boxes.items[i]->number = i;
		PV_TRY(pv_json_append(list, box_json(flame->boxes.items[i])));
	}
	return NULL;
}

/* Both ways up. Adds the number of boxes that did not fit to `omitted`. */
static struct pv_error *add_graphs(struct pv_report *report, const struct pv_sampling *sampling,
				   json_t *part, uint64_t *omitted)
{
	static const char *const lists[] = {"from_callers", "from_types"};
	const char *key = sampling->options.allocated ? "allocated" : "live";
	PV_TRY(pv_json_add(part, json_pack("{s{s[] s[]}}", key, lists[0], lists[1])));
	json_t *graphs = json_object_get(part, key);
	struct pv_error *error = pv_sampling_describe(sampling, graphs);
	for (size_t i = 0; !error && i < PV_COUNT(lists); i++) {
		struct flame flame = {.rules = &sampling->rules, .is_inverted = i};
		error = build(report, sampling, &flame, json_object_get(graphs, lists[i]));
		*omitted += flame.boxes.count - PV_MIN(flame.boxes.count, MOST_BOXES);
		pv_vec_each(box, &flame.boxes)
			free(*box);
		pv_vec_deinit(&flame.boxes);
		pv_map_deinit(&flame.by_key, NULL);
	}
	return error;
}

struct pv_error *pv_report_flame(struct pv_report *report, json_t *part)
{
	struct pv_sampling all = {.options = {.allocated = true, .needs_stacks = true}};
	uint64_t omitted = 0;
	struct pv_error *error = pv_sampling_take(report->session, report->request, PV_BY_PC, &all);
	if (!error)
		error = add_graphs(report, &all, part, &omitted);
	pv_sampling_deinit(&all);
	PV_TRY(error);
	if (report->has_sites)
		PV_TRY(add_graphs(report, &report->live, part, &omitted));
	return pv_report_omit(report, omitted, "narrow frame",
			      "the flame graphs have gaps in their place");
}
