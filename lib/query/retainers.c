/* `retainers OBJECT`: why it is alive. */
#include "analysis/retainers.h"
#include "query/heap.h"
#include "render/heap.h"

/* A longer path gives only the first round of each repeat, as a step costs about a kilobyte. */
#define MAX_LISTED_STEPS 20000

static const char *const reasons[] = {
	[PV_REASON_REACHABLE] = "reachable",
	[PV_REASON_GARBAGE] = "garbage",
	[PV_REASON_PINNED_BLOCK] = "pinned-block",
	[PV_REASON_COMPACT_REGION] = "compact-region",
	[PV_REASON_STATIC] = "static",
};

struct writer {
	struct pv_runtime *runtime;
	const struct pv_path *path;
	json_t *steps;
	bool conservative; /* of the pointer to the next step */
	bool lacks_lines;
};

static struct pv_error *add_step(struct writer *writer, size_t index)
{
	struct pv_runtime *runtime = writer->runtime;
	struct pv_step step;
	struct pv_place place;
	PV_TRY(pv_path_step(runtime, writer->path, index, &step));
	const struct pv_edge *onward = step.onward.target ? &step.onward : NULL;
	const char *field = runtime->ops->name_field(runtime, &step.object, onward, &place);
	json_t *description = json_pack(
		"{so so so so so sb}", "address", pv_json_address(step.object.address), "type",
		pv_json_string(runtime->ops->type_name(runtime, step.object.type)), "size",
		pv_json_count(step.object.size), "field", pv_json_string(field), "place",
		pv_json_place(&place), "conservative", writer->conservative);
	writer->conservative = step.onward.kind == PV_EDGE_CONSERVATIVE;
	writer->lacks_lines |= place.pc && !place.line;
	return pv_json_append(writer->steps, description);
}

static struct pv_error *annotate(struct writer *writer, size_t from_end, json_t *keys)
{
	return pv_json_add(json_array_get(writer->steps, json_array_size(writer->steps) - from_end),
			   keys);
}

/* Adds the steps from `*next` up to `end`. */
static struct pv_error *add_steps(struct writer *writer, size_t *next, size_t end)
{
	for (; *next < end; ++*next)
		PV_TRY(add_step(writer, *next));
	return NULL;
}

static struct pv_error *skip_to(struct writer *writer, size_t *next, size_t end)
{
	size_t omitted = end - *next;
	*next = end;
	return annotate(writer, 1, json_pack("{so}", "omitted", pv_json_count(omitted)));
}

static struct pv_error *add_path_steps(struct writer *writer, const pv_repeat_vec *repeats)
{
	size_t next = 0, count = writer->path->objects.count;
	pv_vec_each(repeat, repeats) {
		if (json_array_size(writer->steps) + repeat->first - next > MAX_LISTED_STEPS)
			break;
		PV_TRY(add_steps(writer, &next, repeat->first + repeat->period));
		PV_TRY(annotate(writer, repeat->period,
				json_pack("{s{so so}}", "repeat", "period",
					  pv_json_count(repeat->period), "length",
					  pv_json_count(repeat->length))));
		if (count > MAX_LISTED_STEPS)
			PV_TRY(skip_to(writer, &next, repeat->first + repeat->length));
	}
	/* Even a long path that never repeats has to fit in memory. */
	if (count - next > MAX_LISTED_STEPS) {
		PV_TRY(add_steps(writer, &next, next + MAX_LISTED_STEPS / 2));
		PV_TRY(skip_to(writer, &next, count - MAX_LISTED_STEPS / 2));
	}
	return add_steps(writer, &next, count);
}

static struct pv_error *add_path(struct pv_session *session, const struct pv_graph *graph,
				 const struct pv_path *path, json_t *paths)
{
	struct pv_runtime *runtime = graph->runtime;
	struct pv_step first;
	struct pv_root root;
	PV_TRY(pv_path_step(runtime, path, 0, &first));
	runtime->ops->name_root(runtime, &path->start, first.onward.target ? &first.onward : NULL,
				&root);
	json_t *description = json_pack("{so so s[]}", "root", pv_json_root(&root), "length",
					pv_json_count(path->objects.count), "steps");
	PV_TRY(pv_json_append(paths, description));
	struct writer writer = {
		.runtime = runtime,
		.path = path,
		.steps = json_object_get(description, "steps"),
		.conservative = path->start.rank == PV_RANK_CONSERVATIVE,
	};
	pv_repeat_vec repeats = {0};
	struct pv_error *error = pv_path_repeats(graph, path, &repeats);
	if (!error)
		error = add_path_steps(&writer, &repeats);
	pv_vec_deinit(&repeats);
	if (writer.lacks_lines && runtime->no_lines_advice)
		pv_session_warn(session, "%s", runtime->no_lines_advice);
	return error;
}

static struct pv_error *report(struct pv_session *session, const struct pv_graph *graph,
			       const struct pv_retention *retention, json_t *document)
{
	PV_TRY(pv_json_add(document, json_pack("{sb ss s[] sn}", "live", retention->live, "reason",
					       reasons[retention->reason], "paths", "neighbour")));
	json_t *owner = document;
	if (retention->neighbour.address) {
		PV_TRY(pv_json_add(document, json_pack("{s{s[]}}", "neighbour", "paths")));
		owner = json_object_get(document, "neighbour");
		PV_TRY(pv_query_describe(graph->runtime, &retention->neighbour, PV_SHORT_PREVIEW,
					 owner));
	}
	if (!retention->path.objects.count)
		return NULL;
	return add_path(session, graph, &retention->path, json_object_get(owner, "paths"));
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document)
{
	struct pv_object object;
	struct pv_graph *graph;
	PV_TRY(pv_session_object(session, pv_request_operand(request), &object));
	PV_TRY(pv_query_graph(session, &graph));
	PV_TRY(pv_query_describe(graph->runtime, &object, PV_SHORT_PREVIEW, document));
	struct pv_retention retention;
	struct pv_error *error = pv_retention_find(graph, &object, &retention);
	if (!error)
		error = report(session, graph, &retention, document);
	pv_retention_deinit(&retention);
	return error;
}

const struct pv_query pv_query_retainers = {
	.name = "retainers",
	.operand = "OBJECT",
	.summary = "Says why an object is alive: the shortest path to it from a root",
	.example = "Module@1",
	.answer = answer,
	.write_text = pv_write_retainers,
};
