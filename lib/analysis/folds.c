/*
 * A path is first cut into lines: exact repeats and single steps. If it is still long, each run of
 * lines whose types all keep coming back becomes one. A rare type is never hidden, as it is
 * usually the record that says whose data this is.
 */
#include "analysis/folds.h"

#include <string.h>
#include <xxhash.h>

#include "base/large.h"

#define MAX_PERIOD 12
#define MIN_ROUNDS 3
#define SCREENFUL 16
/* A type on this many lines keeps coming back, and a run of this many such lines is folded. */
#define MIN_RECURRENCES 4
#define MIN_RUN 6

struct type {
	const char *name;
	size_t lines, steps;
};

struct folding {
	struct pv_map by_name; /* owns the types */
	struct type **types;   /* of each step */
	size_t end;	       /* the last step, which is never folded */
};

static struct type *find_type(struct folding *folding, const char *name)
{
	uint64_t key = XXH3_64bits(name, strlen(name));
	struct type *type = pv_map_get(&folding->by_name, key);
	if (type)
		return type;
	type = calloc(1, sizeof(*type));
	if (!type || !pv_map_put(&folding->by_name, key, type)) {
		free(type);
		return NULL;
	}
	type->name = name;
	return type;
}

static struct pv_error *name_batch(struct folding *folding, struct pv_runtime *runtime,
				   struct pv_batch *batch, struct type **types)
{
	PV_TRY(runtime->ops->outline(runtime, batch));
	uint64_t previous = 0;
	for (size_t i = 0; i < batch->count; i++) {
		uint64_t key = batch->outlines[i].type;
		if (!batch->outlines[i].size) {
			struct pv_object object;
			PV_TRY(runtime->ops->object_at(runtime, batch->addresses[i], &object));
			key = object.type;
		}
		types[i] = i && key == previous
				   ? types[i - 1]
				   : find_type(folding, runtime->ops->type_name(runtime, key));
		if (!types[i])
			return pv_error_no_memory();
		previous = key;
	}
	return NULL;
}

static struct pv_error *name_types(struct folding *folding, const struct pv_graph *graph,
				   const struct pv_path *path)
{
	struct pv_batch *batch = malloc(sizeof(*batch));
	struct pv_error *error = batch ? NULL : pv_error_no_memory();
	for (size_t i = 0; !error && i < folding->end; i += PV_BATCH_OBJECTS) {
		batch->count = PV_MIN(folding->end - i, PV_BATCH_OBJECTS);
		memcpy(batch->addresses, &path->objects.items[i], batch->count * sizeof(pv_addr));
		error = name_batch(folding, graph->runtime, batch, &folding->types[i]);
		if (!error && i && i % PV_TICK_INTERVAL == 0)
			error = pv_progress_tick(graph->progress, "Folding the path", i,
						 folding->end);
	}
	free(batch);
	return error;
}

/* The longest repeat that starts at `first`, or else that one step, with no period. */
static struct pv_fold line_at(const struct folding *folding, size_t first)
{
	size_t best_length = 1, best_period = 0;
	for (size_t period = 1; period <= MAX_PERIOD; period++) {
		if (best_period && period % best_period == 0 && best_length > MAX_PERIOD)
			continue;
		size_t at = first + period;
		while (at < folding->end && folding->types[at] == folding->types[at - period])
			at++;
		if (at - first < MIN_ROUNDS * period)
			continue;
		size_t length = (at - first) / period * period;
		if (length > best_length) {
			best_length = length;
			best_period = period;
		}
	}
	return (struct pv_fold){.first = first, .length = best_length, .period = best_period};
}

static size_t count_lines(struct folding *folding)
{
	size_t lines = 0;
	for (size_t i = 1; i < folding->end; lines++) {
		struct pv_fold line = line_at(folding, i);
		for (size_t j = 0; j < PV_MAX(line.period, 1); j++)
			folding->types[i + j]->lines++;
		i += line.length;
	}
	return lines;
}

/* Moves `*at` past the lines whose types all recur, and counts them. */
static size_t pass_run(const struct folding *folding, size_t *at)
{
	for (size_t lines = 0;; lines++) {
		if (*at >= folding->end)
			return lines;
		struct pv_fold line = line_at(folding, *at);
		for (size_t j = 0; j < PV_MAX(line.period, 1); j++)
			if (folding->types[*at + j]->lines < MIN_RECURRENCES)
				return lines;
		*at += line.length;
	}
}

static void rank_type(struct pv_fold *fold, struct pv_fold_type type)
{
	fold->type_count++;
	for (size_t i = 0; i < PV_FOLD_TYPES; i++) {
		if (type.steps <= fold->types[i].steps)
			continue;
		struct pv_fold_type displaced = fold->types[i];
		fold->types[i] = type;
		type = displaced;
	}
}

static struct pv_fold mixed(struct folding *folding, size_t first, size_t end)
{
	struct pv_fold fold = {.first = first, .length = end - first};
	for (size_t i = first; i < end; i++)
		folding->types[i]->steps++;
	for (size_t i = first; i < end; i++) {
		struct type *type = folding->types[i];
		if (type->steps)
			rank_type(&fold, (struct pv_fold_type){type->name, type->steps});
		type->steps = 0;
	}
	return fold;
}

static struct pv_error *add_folds(struct folding *folding, pv_fold_vec *folds)
{
	bool is_long = count_lines(folding) > SCREENFUL;
	for (size_t i = 1; i < folding->end;) {
		size_t end = i;
		struct pv_fold fold = is_long && pass_run(folding, &end) >= MIN_RUN
					      ? mixed(folding, i, end)
					      : line_at(folding, i);
		if (fold.length > 1 && !pv_vec_push(folds, fold))
			return pv_error_no_memory();
		i += fold.length;
	}
	return NULL;
}

struct pv_error *pv_path_folds(const struct pv_graph *graph, const struct pv_path *path,
			       pv_fold_vec *folds)
{
	struct folding folding = {.end = path->objects.count - 1};
	folding.types = pv_alloc_large(path->objects.count, sizeof(struct type *));
	struct pv_error *error =
		folding.types ? name_types(&folding, graph, path) : pv_error_no_memory();
	if (!error)
		error = add_folds(&folding, folds);
	pv_map_deinit(&folding.by_name, free);
	free(folding.types);
	return error;
}
