#include "query/path.h"

#include "analysis/folds.h"
#include "render/json.h"

/* A longer path gives only the first round of each fold, as a step costs about a kilobyte. */
#define MAX_LISTED_STEPS 20000

struct writer {
	struct pv_runtime *runtime;
	const struct pv_path *path;
	json_t *steps;
	size_t next;
	bool conservative; /* of the pointer to the next step */
	bool lacks_lines;
	bool for_text; /* which shows only the first round of any fold */
};

static struct pv_error *read_step(struct writer *writer, size_t index, struct pv_step *step,
				  const char **field, struct pv_place *place)
{
	struct pv_runtime *runtime = writer->runtime;
	PV_TRY(pv_path_step(runtime, writer->path, index, step));
	*field = runtime->ops->name_field(runtime, &step->object,
					  step->onward.target ? &step->onward : NULL, place);
	return NULL;
}

static struct pv_error *add_step(struct writer *writer)
{
	struct pv_runtime *runtime = writer->runtime;
	struct pv_step step;
	struct pv_place place;
	const char *field;
	PV_TRY(read_step(writer, writer->next++, &step, &field, &place));
	const char *name =
		runtime->ops->name_object ? runtime->ops->name_object(runtime, &step.object) : NULL;
	json_t *description = json_pack(
		"{so so so so so sb so*}", "address", pv_json_address(step.object.address), "type",
		pv_json_string(runtime->ops->type_name(runtime, step.object.type)), "size",
		pv_json_count(step.object.size), "field", pv_json_string(field), "place",
		pv_json_place(&place), "conservative", writer->conservative, "name",
		name ? pv_json_string(name) : NULL);
	writer->conservative = step.onward.kind == PV_EDGE_CONSERVATIVE;
	writer->lacks_lines |= place.pc && !place.line;
	return pv_json_append(writer->steps, description);
}

static struct pv_error *add_steps(struct writer *writer, size_t end)
{
	while (writer->next < end)
		PV_TRY(add_step(writer));
	return NULL;
}

static json_t *last_step(const struct writer *writer)
{
	return json_array_get(writer->steps, json_array_size(writer->steps) - 1);
}

static struct pv_error *skip_to(struct writer *writer, size_t end)
{
	size_t omitted = end - writer->next;
	writer->next = end;
	return pv_json_add(last_step(writer), json_pack("{so}", "omitted", pv_json_count(omitted)));
}

/* Says on the step just added that a fold starts there. */
static struct pv_error *describe_fold(struct writer *writer, const struct pv_fold *fold)
{
	struct pv_step last;
	struct pv_place place;
	const char *field, *key = fold->period ? "repeat" : "mixed";
	PV_TRY(read_step(writer, fold->first + fold->length - 1, &last, &field, &place));
	PV_TRY(pv_json_add(last_step(writer),
			   json_pack("{s{so so}}", key, "length", pv_json_count(fold->length),
				     "last_field", pv_json_string(field))));
	json_t *description = json_object_get(last_step(writer), key);
	if (fold->period)
		return pv_json_add(description,
				   json_pack("{so}", "period", pv_json_count(fold->period)));
	PV_TRY(pv_json_add(description, json_pack("{so s[]}", "type_count",
						  pv_json_count(fold->type_count), "types")));
	for (size_t i = 0; i < PV_MIN(fold->type_count, PV_FOLD_TYPES); i++)
		PV_TRY(pv_json_append(json_object_get(description, "types"),
				      json_pack("{so so}", "type",
						pv_json_string(fold->types[i].name), "steps",
						pv_json_count(fold->types[i].steps))));
	return NULL;
}

static struct pv_error *add_path_steps(struct writer *writer, const pv_fold_vec *folds)
{
	size_t count = writer->path->objects.count;
	pv_vec_each(fold, folds) {
		if (count > MAX_LISTED_STEPS &&
		    json_array_size(writer->steps) + fold->first - writer->next > MAX_LISTED_STEPS)
			break;
		PV_TRY(add_steps(writer, fold->first + 1));
		PV_TRY(describe_fold(writer, fold));
		PV_TRY(add_steps(writer, fold->first + fold->period));
		if (count > MAX_LISTED_STEPS || writer->for_text)
			PV_TRY(skip_to(writer, fold->first + fold->length));
	}
	/* Even a long path that never repeats has to fit in memory. */
	if (count - writer->next > MAX_LISTED_STEPS) {
		PV_TRY(add_steps(writer, writer->next + MAX_LISTED_STEPS / 2));
		PV_TRY(skip_to(writer, count - MAX_LISTED_STEPS / 2));
	}
	return add_steps(writer, count);
}

struct pv_error *pv_query_describe_path(struct pv_session *session,
					const struct pv_request *request,
					const struct pv_graph *graph, const struct pv_path *path,
					json_t *description)
{
	struct pv_runtime *runtime = graph->runtime;
	struct pv_step first;
	struct pv_root root;
	PV_TRY(pv_path_step(runtime, path, 0, &first));
	runtime->ops->name_root(runtime, &path->start, first.onward.target ? &first.onward : NULL,
				&root);
	PV_TRY(pv_json_add(description,
			   json_pack("{so so s[]}", "root", pv_json_root(&root), "length",
				     pv_json_count(path->objects.count), "steps")));
	struct writer writer = {
		.runtime = runtime,
		.path = path,
		.for_text = !pv_request_option(request, "json"),
		.steps = json_object_get(description, "steps"),
		.conservative = path->start.rank == PV_RANK_CONSERVATIVE,
	};
	pv_fold_vec folds = {0};
	struct pv_error *error = pv_path_folds(graph, path, &folds);
	if (!error)
		error = add_path_steps(&writer, &folds);
	pv_vec_deinit(&folds);
	if (writer.lacks_lines && runtime->lines_advice)
		pv_session_warn(session, "%s", runtime->lines_advice);
	return error;
}
