#include "analysis/census.h"

#include <ctype.h>
#include <string.h>

#include "analysis/texts.h"
#include "base/spelling.h"

#define MAX_EDITS 2
#define TICK_INTERVAL 8192
#define MAX_SUGGESTIONS 5
#define MAX_COMPARED 64

static int by_name(const void *left, const void *right)
{
	const struct pv_census_row *a = left, *b = right;
	return strcmp(a->type, b->type);
}

static int largest_first(const void *left, const void *right)
{
	const struct pv_census_row *a = left, *b = right;
	if (a->tally.bytes != b->tally.bytes)
		return a->tally.bytes > b->tally.bytes ? -1 : 1;
	return by_name(left, right);
}

static int by_name_then_size(const void *left, const void *right)
{
	int order = by_name(left, right);
	return order ? order : largest_first(left, right);
}

static void add_tally(struct pv_tally *sum, const struct pv_tally *part)
{
	sum->objects += part->objects;
	sum->bytes += part->bytes;
}

void pv_census_sort(pv_census *census)
{
	if (!census->count)
		return;
	qsort(census->items, census->count, sizeof(*census->items), by_name_then_size);
	size_t last = 0;
	for (size_t i = 1; i < census->count; i++) {
		if (by_name(&census->items[last], &census->items[i]) == 0)
			add_tally(&census->items[last].tally, &census->items[i].tally);
		else
			census->items[++last] = census->items[i];
	}
	census->count = last + 1;
	qsort(census->items, census->count, sizeof(*census->items), largest_first);
}

struct pv_error *pv_census_take(struct pv_graph *graph, bool by_representation, pv_census *census)
{
	struct pv_runtime *runtime = graph->runtime;
	struct pv_texts *texts = NULL;
	if (!by_representation)
		PV_TRY(pv_texts_of(graph, &texts));
	if (texts && texts->cell_total.objects) {
		struct pv_census_row row = {runtime->ops->type_name(runtime, PV_TYPE_STRING),
					    texts->cell_total, PV_TYPE_STRING};
		if (!pv_vec_push(census, row))
			return pv_error_no_memory();
	}
	for (size_t type = 0; type < graph->by_type.count; type++) {
		struct pv_census_row row = {.tally = graph->by_type.items[type], .key = type};
		if (texts && type == texts->cell_type) {
			row.tally.objects -= texts->cell_total.objects;
			row.tally.bytes -= texts->cell_total.bytes;
		}
		if (!row.tally.objects)
			continue;
		row.type = by_representation ? runtime->ops->representation(runtime, type)
					     : runtime->ops->type_name(runtime, type);
		if (!pv_vec_push(census, row))
			return pv_error_no_memory();
	}
	pv_census_sort(census);
	return NULL;
}

/* The fewest edits that turn `text` into some part of `name`, ignoring case. */
static size_t edits_to_part(const char *text, const char *name)
{
	size_t length = strnlen(text, MAX_COMPARED), edits[MAX_COMPARED + 1], best = length;
	for (size_t i = 0; i <= length; i++)
		edits[i] = i;
	for (; *name; name++) {
		size_t diagonal = 0;
		for (size_t i = 1; i <= length; i++) {
			bool same = tolower((unsigned char)text[i - 1]) ==
				    tolower((unsigned char)*name);
			size_t here = PV_MIN(diagonal + !same, PV_MIN(edits[i], edits[i - 1]) + 1);
			diagonal = edits[i];
			edits[i] = here;
		}
		best = PV_MIN(best, edits[length]);
	}
	return best;
}

/* Most short words are nearly part of some long name, so one has to be near a whole name's end. */
static bool is_near(const char *text, const char *name, size_t edits)
{
	const char *dot = strrchr(name, '.');
	if (edits <= (strlen(text) - 1) / 4 && edits_to_part(text, name) == edits)
		return true;
	return pv_edit_distance(text, dot ? dot + 1 : name) == edits && edits < strlen(text) - 1;
}

static struct pv_error *unknown_type(struct pv_graph *graph, const char *text)
{
	pv_census census = {0};
	struct pv_text near = {0};
	pv_error_free(pv_census_take(graph, false, &census));
	size_t count = 0;
	for (size_t edits = 0; *text && edits <= MAX_EDITS && !count; edits++) {
		pv_vec_each(row, &census)
			if (count < MAX_SUGGESTIONS && is_near(text, row->type, edits))
				pv_text_printf(&near, "%s%s", count++ ? ", " : " Did you mean ",
					       row->type);
	}
	struct pv_error *error =
		pv_error(PV_ERR_UNKNOWN_TYPE,
			 "There is no type %s.%s%s `provenance census` lists the live ones.", text,
			 near.data ? near.data : "", near.data ? "?" : "");
	pv_text_deinit(&near);
	pv_vec_deinit(&census);
	return error;
}

static struct pv_error *ambiguous_type(const pv_census *candidates, const char *text)
{
	struct pv_text names = {0};
	pv_vec_each(row, candidates)
		pv_text_printf(&names, "%s%s", names.length ? ", " : "", row->type);
	struct pv_error *error =
		pv_error(PV_ERR_AMBIGUOUS, "%s could be any of %s. Give the name in full.", text,
			 names.data ? names.data : "several types");
	pv_text_deinit(&names);
	return error;
}

/* Marks the live types that fit in just that way, and appends a row for each. */
static struct pv_error *want(struct pv_instances *instances, const char *text, enum pv_match fit,
			     pv_census *rows)
{
	const struct pv_graph *graph = instances->graph;
	struct pv_runtime *runtime = graph->runtime;
	for (size_t key = 0; key < graph->by_type.count; key++) {
		const struct pv_tally *tally = &graph->by_type.items[key];
		if (!tally->objects)
			continue;
		struct pv_type type = {runtime->ops->type_name(runtime, key),
				       runtime->ops->representation(runtime, key)};
		if (runtime->ops->match_type(runtime, &type, text) != fit)
			continue;
		instances->wanted[key] = true;
		add_tally(&instances->total, tally);
		if (!pv_vec_push(rows, (struct pv_census_row){type.name, *tally, key}))
			return pv_error_no_memory();
	}
	pv_census_sort(rows);
	return NULL;
}

static struct pv_error *want_strings(struct pv_instances *instances)
{
	struct pv_texts *texts;
	PV_TRY(pv_texts_of(instances->graph, &texts));
	PV_TRY(pv_texts_find_strings(texts));
	instances->texts = texts;
	instances->total = (struct pv_tally){texts->strings.count, texts->cell_total.bytes};
	return NULL;
}

static struct pv_error *choose_types(struct pv_instances *instances, const char *text,
				     pv_census *rows)
{
	struct pv_runtime *runtime = instances->graph->runtime;
	struct pv_type string = {.name = runtime->ops->type_name(runtime, PV_TYPE_STRING)};
	if (string.name && runtime->ops->match_type(runtime, &string, text) == PV_MATCH_FULL) {
		instances->name = string.name;
		return want_strings(instances);
	}
	PV_TRY(want(instances, text, PV_MATCH_FULL, rows));
	if (!rows->count) {
		PV_TRY(want(instances, text, PV_MATCH_MEMBER, rows));
		size_t members = rows->count;
		PV_TRY(want(instances, text, PV_MATCH_SHORT, rows));
		if (rows->count > PV_MAX(members, 1))
			return ambiguous_type(rows, text);
	}
	if (!rows->count && !runtime->ops->has_type(runtime, text))
		return unknown_type(instances->graph, text);
	instances->name = rows->count == 1 ? rows->items[0].type : NULL;
	return NULL;
}

struct pv_error *pv_instances_init(struct pv_instances *instances, struct pv_graph *graph,
				   const char *type)
{
	*instances = (struct pv_instances){.graph = graph};
	instances->wanted = calloc(graph->by_type.count + 1, sizeof(bool));
	if (!instances->wanted)
		return pv_error_no_memory();
	pv_census rows = {0};
	struct pv_error *error = choose_types(instances, type, &rows);
	pv_vec_deinit(&rows);
	if (error)
		pv_instances_deinit(instances);
	return error;
}

void pv_instances_deinit(struct pv_instances *instances)
{
	free(instances->wanted);
	instances->wanted = NULL;
}

static struct pv_error *next_string(struct pv_instances *instances, struct pv_object *object)
{
	struct pv_runtime *runtime = instances->graph->runtime;
	const struct pv_string *string = &instances->texts->strings.items[instances->visited++];
	PV_TRY(runtime->ops->object_at(runtime, string->first, object));
	object->size = string->size;
	object->type = PV_TYPE_STRING;
	return NULL;
}

struct pv_error *pv_instances_next(struct pv_instances *instances, struct pv_object *object)
{
	if (instances->texts && instances->visited < instances->total.objects)
		return next_string(instances, object);
	struct pv_graph *graph = instances->graph;
	pv_addr address;
	while ((address = pv_marks_next(&graph->live, PV_MAX(instances->next, 8)))) {
		instances->next = address + 8;
		if (++instances->visited % TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Listing objects",
						instances->visited, graph->total.objects));
		struct pv_error *error =
			graph->runtime->ops->object_at(graph->runtime, address, object);
		if (error && error->code != PV_ERR_NOT_OBJECT)
			return error;
		if (pv_succeeded(error) && object->storage != PV_STORAGE_STATIC &&
		    object->type < graph->by_type.count && instances->wanted[object->type])
			return NULL;
	}
	return pv_error(
		PV_ERR_BAD_HEAP,
		"The heap changed while it was being read. Stop every thread and try again.");
}
