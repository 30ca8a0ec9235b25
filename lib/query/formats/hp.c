/* `export --format hp`: the live heap over time, counted by type or estimated by site. */
#include <math.h>
#include <string.h>

#include "analysis/census.h"
#include "query/formats/hp_file.h"
#include "query/formats/labels.h"
#include "query/heap.h"
#include "query/sampling.h"
#include "runtime/totals.h"
#include "session/tour.h"

struct censuses {
	struct pv_tourist tourist;
	struct pv_hp_file file;
	json_t *moments;
	uint64_t last_bytes;
};

static struct pv_error *write_census(struct pv_hp_file *file, struct pv_graph *graph,
				     uint64_t position)
{
	pv_census census = {0};
	struct pv_error *error = pv_census_take(graph, false, &census);
	pv_hp_begin_sample(file, position);
	for (size_t i = 0; !error && i < census.count; i++)
		error = pv_hp_band(file, census.items[i].type, census.items[i].tally.bytes);
	pv_vec_deinit(&census);
	return error ? error : pv_hp_end_sample(file);
}

static struct pv_error *write_snapshot(struct censuses *censuses, const char *moment)
{
	struct pv_hp_file *file = &censuses->file;
	struct pv_graph *graph;
	PV_TRY(pv_query_graph(file->export->session, &graph));
	pv_text_printf(&file->export->content, "live bytes by type, at one moment");
	PV_TRY(pv_hp_begin(file));
	PV_TRY(write_census(file, graph, 0));
	PV_TRY(write_census(file, graph, 1));
	return pv_json_append(censuses->moments, pv_json_string(moment));
}

/* The moment itself may be in the middle of a collection. */
static struct pv_error *can_be_walked(struct pv_session *session, bool *can)
{
	struct pv_heap *heap;
	struct pv_graph *graph;
	PV_TRY(pv_session_heap(session, &heap));
	struct pv_error *error = pv_heap_graph(heap, &graph);
	*can = !error && !graph->caveat && !graph->unreadable;
	if (error && error->code != PV_ERR_HEAP_UNAVAILABLE && error->code != PV_ERR_BAD_HEAP)
		return error;
	pv_error_free(error);
	return NULL;
}

static struct pv_error *visit(struct pv_tourist *tourist, const struct pv_sight *sight)
{
	struct censuses *censuses = (struct censuses *)tourist;
	struct pv_hp_file *file = &censuses->file;
	struct pv_session *session = file->export->session;
	struct pv_graph *graph;
	struct pv_totals totals;
	bool can;
	if (file->axis == PV_HP_SNAPSHOT)
		return write_snapshot(censuses, sight->moment);
	PV_TRY(can_be_walked(session, &can));
	if (!can) {
		pv_session_warn(session,
				"Not all of the heap can be read at %s, so it has no sample.",
				sight->moment ? sight->moment : "this moment");
		return NULL;
	}
	PV_TRY(pv_query_graph(session, &graph));
	PV_TRY(graph->runtime->ops->totals(graph->runtime, &totals));
	uint64_t position =
		file->axis == PV_HP_NANOSECONDS ? sight->time_ns : totals.allocated_bytes;
	if (position <= file->position && graph->total.bytes == censuses->last_bytes)
		return NULL;
	censuses->last_bytes = graph->total.bytes;
	PV_TRY(write_census(file, graph, position));
	return pv_json_append(censuses->moments, pv_json_string(sight->moment));
}

static const char *why_flat(const struct pv_tour *tour)
{
	if (!tour->is_recorded)
		return "One over time needs a recording: provenance record -o DIR -- PROGRAM ARGS";
	if (tour->ends_at_exit)
		return "No collection came before `exit`, which is the heap shown. The program may "
		       "have dropped its data by then: choose another moment with --at.";
	return "No collection had ended by then.";
}

static struct pv_error *write_tour(struct censuses *censuses, const struct pv_tour *tour)
{
	struct pv_export *export = censuses->file.export;
	censuses->file.axis = tour->is_timed ? PV_HP_NANOSECONDS : PV_HP_BYTES_ALLOCATED;
	if (tour->collections.count) {
		pv_text_printf(&export->content, "live bytes by type, over time");
		PV_TRY(pv_hp_begin(&censuses->file));
	} else {
		censuses->file.axis = PV_HP_SNAPSHOT;
		pv_session_warn(export->session, "The profile is of one moment, and so is flat. %s",
				why_flat(tour));
	}
	PV_TRY(pv_tour_run(export->session, tour, &censuses->tourist));
	if (json_array_size(censuses->moments))
		return NULL;
	return pv_error(PV_ERR_CANNOT_TELL,
			"The heap cannot be read at any of the collections that were tried. "
			"`provenance census --at gc:N` says why.");
}

static struct pv_error *write_types(struct pv_export *export)
{
	struct pv_tour tour = {0};
	uint64_t most = 0;
	PV_TRY(pv_export_refuse(export, "type exact seed mine thunks", "a profile --by type"));
	PV_TRY(pv_request_number(export->request, "samples", &most));
	if (!most && pv_request_option(export->request, "samples"))
		return pv_error(PV_ERR_USAGE, "--samples needs a number from 1 up.");
	PV_TRY(pv_json_add(export->document, json_pack("{s[]}", "moments")));
	struct censuses censuses = {.tourist = {visit},
				    .file = {.export = export},
				    .moments = json_object_get(export->document, "moments")};
	struct pv_error *error = pv_tour_plan(export->session, most, &tour);
	if (!error)
		error = write_tour(&censuses, &tour);
	pv_vec_deinit(&tour.collections);
	return error;
}

static struct pv_error *write_site(struct pv_hp_file *file, const struct pv_site *site,
				   enum pv_grouping grouping, size_t point)
{
	struct pv_text name = {0};
	if (site->over_time[point] <= 0)
		return NULL;
	if (site->place)
		pv_label_site(&name, site->place);
	else
		pv_text_printf(&name, "(allocation not found)");
	/* A reader merges bands of one name, and these sites may share all the rest. */
	if (site->place && (grouping == PV_BY_PC || (!site->place->function && !site->place->line)))
		pv_text_printf(&name, "@0x%" PRIx64, site->place->pc);
	struct pv_error *error =
		name.failed
			? pv_error_no_memory()
			: pv_hp_band(file, name.data, (uint64_t)llround(site->over_time[point]));
	pv_text_deinit(&name);
	return error;
}

/* The recorder's clock moves only at events, and a busy program may have none for long. */
static enum pv_hp_axis axis_of(const struct pv_profile *profile)
{
	if (profile->point_count < 2)
		return PV_HP_SNAPSHOT;
	for (size_t i = 1; i < profile->point_count; i++)
		if (profile->points[i].time_ns <= profile->points[i - 1].time_ns)
			return PV_HP_BYTES_ALLOCATED;
	return PV_HP_NANOSECONDS;
}

static struct pv_error *write_sites(struct pv_export *export, enum pv_grouping grouping,
				    struct pv_sampling *sampling)
{
	const struct pv_profile *profile = &sampling->profile;
	const char *type = pv_request_option(export->request, "type");
	PV_TRY(pv_sampling_take(export->session, export->request, grouping, sampling));
	struct pv_hp_file file = {.export = export, .axis = axis_of(profile)};
	bool is_snapshot = file.axis == PV_HP_SNAPSHOT;
	pv_text_printf(&export->content, "estimated live bytes%s%s by site, %s", type ? " of " : "",
		       type ? type : "", is_snapshot ? "at one moment" : "over time");
	PV_TRY(pv_hp_begin(&file));
	for (size_t i = 0; i < PV_MAX(profile->point_count, 2); i++) {
		const struct pv_point *point = &profile->points[i];
		uint64_t position =
			file.axis == PV_HP_NANOSECONDS ? point->time_ns : point->allocated_bytes;
		pv_hp_begin_sample(&file, is_snapshot ? i : position);
		pv_vec_each(site, &sampling->sites.all)
			PV_TRY(write_site(&file, site, grouping, is_snapshot ? 0 : i));
		PV_TRY(pv_hp_end_sample(&file));
	}
	return NULL;
}

bool pv_export_hp_spans_run(const struct pv_request *request)
{
	const char *by = pv_request_option(request, "by");
	return !by || !strcmp(by, "type");
}

struct pv_error *pv_export_hp(struct pv_export *export)
{
	const char *by = pv_request_option(export->request, "by");
	if (pv_export_hp_spans_run(export->request))
		return write_types(export);
	if (strcmp(by, "blame") != 0 && strcmp(by, "pc") != 0)
		return pv_error(PV_ERR_USAGE,
				"For this format, --by takes type, blame or pc, not \"%s\".", by);
	struct pv_sampling sampling = {.options = {.over_time = true}};
	struct pv_error *error =
		write_sites(export, strcmp(by, "pc") ? PV_BY_BLAME : PV_BY_PC, &sampling);
	pv_sampling_deinit(&sampling);
	return error;
}
