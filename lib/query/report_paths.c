/* Why a finding's objects are alive: their commonest paths, with a line for each step or fold. */
#include <math.h>

#include "query/path.h"
#include "query/report.h"
#include "render/heap.h"

#define MOST_PATHS 4
/* Of a longer path, both ends are kept. */
#define MOST_LINES 14
#define MOST_FOLD_TYPES 4

static json_t *key_string(const json_t *object, const char *key)
{
	return pv_report_string(pv_json_get_string(object, key));
}

static json_t *fold_line(const struct pv_report *report, const json_t *steps, size_t first,
			 const json_t *fold)
{
	const json_t *mixed = json_object_get(fold, "types");
	uint64_t period = pv_json_get_count(fold, "period");
	size_t count = period ? period : json_array_size(mixed);
	json_t *types = json_array();
	for (size_t i = 0; i < PV_MIN(count, MOST_FOLD_TYPES); i++)
		pv_json_extend(&types, key_string(period ? json_array_get(steps, first + i)
							 : json_array_get(mixed, i),
						  "type"));
	return json_pack("{so so so so so}", "types", types, "type_count",
			 pv_json_count(period ? period : pv_json_get_count(fold, "type_count")),
			 "length", pv_json_count(pv_json_get_count(fold, "length")), "period",
			 pv_json_count(period), "field",
			 pv_report_name(report, pv_json_get_string(fold, "last_field")));
}

static json_t *line_at(const struct pv_report *report, const json_t *steps, size_t index)
{
	const json_t *step = json_array_get(steps, index), *fold = json_object_get(step, "repeat");
	fold = fold ? fold : json_object_get(step, "mixed");
	/* The root has the first step's place. */
	const json_t *place = index ? json_object_get(step, "place") : NULL;
	json_t *line =
		fold ? fold_line(report, steps, index, fold)
		     : json_pack("{so so so so}", "type", key_string(step, "type"), "name",
				 pv_report_name(report, pv_json_get_string(step, "name")), "field",
				 pv_report_name(report, pv_json_get_string(step, "field")), "place",
				 pv_report_json_place(place));
	return pv_json_joined(line,
			      json_pack("{sO sO}", "address", json_object_get(step, "address"),
					"conservative", json_object_get(step, "conservative")));
}

static json_t *lines_of(const struct pv_report *report, const json_t *steps)
{
	json_t *lines = json_array();
	size_t count = 0;
	uint64_t hidden = 0;
	for (size_t i = 0; i < json_array_size(steps); count++)
		pv_path_pass_line(steps, &i);
	for (size_t i = 0, line = 0; i < json_array_size(steps); line++) {
		if (count > MOST_LINES + 1 && line >= MOST_LINES / 2 &&
		    line + MOST_LINES / 2 < count) {
			hidden += pv_path_pass_line(steps, &i);
			continue;
		}
		if (hidden)
			pv_json_extend(&lines, json_pack("{so}", "hidden", pv_json_count(hidden)));
		hidden = 0;
		pv_json_extend(&lines, line_at(report, steps, i));
		pv_path_pass_line(steps, &i);
	}
	return lines;
}

/* As `retainers` has it for text, with only the first round of each fold. */
static struct pv_error *describe(struct pv_report *report, struct pv_graph *graph, pv_addr object,
				 json_t *description)
{
	struct pv_request *for_text;
	struct pv_path path = {0};
	PV_TRY(pv_request_parse(PV_FRONT_SHELL, 1, (const char *[]){"roots"}, &for_text));
	struct pv_error *error = pv_path_find(graph, object, &path);
	if (!error)
		error = pv_query_describe_path(report->session, for_text, graph, &path,
					       description);
	pv_vec_deinit(&path.objects);
	pv_request_destroy(for_text);
	return error;
}

static json_t *path_json(const struct pv_report *report, const struct pv_merged_path *merged,
			 const json_t *described)
{
	return json_pack("{so so so so so so so so}", "bytes", pv_json_count(merged->tally.bytes),
			 "objects", pv_json_count(merged->tally.objects), "roots",
			 pv_json_count(merged->roots), "shortest", pv_json_count(merged->shortest),
			 "longest", pv_json_count(merged->longest), "example",
			 pv_json_address(merged->example), "root",
			 pv_report_root(report, json_object_get(described, "root")), "lines",
			 lines_of(report, json_object_get(described, "steps")));
}

/* `root_place`, unless it is NULL, is given a reference to that of the first path. */
static struct pv_error *add_paths(struct pv_report *report, struct pv_graph *graph,
				  const pv_merged_path_vec *paths, json_t *finding,
				  json_t **root_place)
{
	uint64_t bytes = 0;
	pv_vec_each(path, paths)
		bytes += path->tally.bytes;
	PV_TRY(pv_json_add(finding,
			   json_pack("{s[] so so}", "paths", "ways", pv_json_count(paths->count),
				     "path_bytes", pv_json_count(bytes))));
	struct pv_error *error = NULL;
	for (size_t i = 0; !error && i < PV_MIN(paths->count, MOST_PATHS); i++) {
		json_t *described = json_object();
		error = described ? describe(report, graph, paths->items[i].example, described)
				  : pv_error_no_memory();
		if (!error)
			error = pv_json_append(json_object_get(finding, "paths"),
					       path_json(report, &paths->items[i], described));
		if (!i && root_place)
			*root_place = json_incref(
				json_object_get(json_object_get(described, "root"), "place"));
		json_decref(described);
	}
	return error;
}

/* Takes the error. The finding is worth having without its paths. */
static struct pv_error *do_without(struct pv_report *report, struct pv_error *error,
				   json_t *finding)
{
	if (!error || error->code == PV_ERR_CANCELLED || error->code == PV_ERR_NO_MEMORY)
		return error;
	pv_session_partial(report->session, "A finding lacks its paths. %s", error->message);
	json_t *keys =
		json_pack("{s[] so}", "paths", "no_paths", pv_report_sentence(error->message));
	pv_error_free(error);
	return pv_json_add(finding, keys);
}

/* One example may be held in a rare way, so the paths of all the site's samples are merged. */
struct pv_error *pv_report_site_paths(struct pv_report *report, const struct pv_site *site,
				      json_t *finding)
{
	const struct pv_sampling *live = &report->live;
	PV_VEC(struct pv_weighed) samples = {0};
	pv_merged_path_vec paths = {0};
	struct pv_graph *graph;
	struct pv_error *error = pv_report_graph(report, &graph);
	pv_vec_each(sample, &live->profile.samples) {
		if (error || !sample->counts || !sample->address ||
		    !pv_site_has(site, sample, PV_BY_BLAME))
			continue;
		double bytes = pv_sites_weight(&live->sites, &live->profile, sample);
		if (!pv_vec_push(&samples,
				 (struct pv_weighed){sample->address, (uint64_t)llround(bytes)}))
			error = pv_error_no_memory();
	}
	if (!error)
		error = pv_paths_merge_some(graph, samples.items, samples.count, &paths);
	if (!error)
		error = add_paths(report, graph, &paths, finding, NULL);
	pv_vec_deinit(&samples);
	pv_vec_deinit(&paths);
	return do_without(report, error, finding);
}

static struct pv_error *merge_type(struct pv_report *report, const char *type,
				   struct pv_graph **graph, pv_merged_path_vec *paths)
{
	struct pv_instances instances;
	PV_TRY(pv_report_graph(report, graph));
	PV_TRY(pv_instances_init(&instances, *graph, type));
	struct pv_error *error = pv_paths_merge(&instances, paths);
	pv_instances_deinit(&instances);
	return error;
}

struct pv_error *pv_report_type_paths(struct pv_report *report, const char *type, json_t *finding,
				      json_t **root_place)
{
	pv_merged_path_vec paths = {0};
	struct pv_graph *graph;
	struct pv_error *error = merge_type(report, type, &graph, &paths);
	if (!error)
		error = add_paths(report, graph, &paths, finding, root_place);
	pv_vec_deinit(&paths);
	return do_without(report, error, finding);
}
