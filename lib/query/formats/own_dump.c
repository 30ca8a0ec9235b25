/* The heap dump of the target's own runtime. Finding each object's allocation takes --exact. */
#include <string.h>

#include "analysis/walk.h"
#include "query/export.h"
#include "query/heap.h"
#include "query/sampling.h"
#include "runtime/dump.h"

static struct pv_error *write_objects(struct pv_export *export, const struct pv_map *samples)
{
	struct pv_graph *graph;
	PV_TRY(pv_query_graph(export->session, &graph));
	struct pv_runtime *runtime = graph->runtime;
	PV_TRY(runtime->ops->dump->roots(runtime, &export->sink.text));
	for (pv_addr address = 0; (address = pv_marks_next(&graph->live, address + 8));) {
		const struct pv_sample *sample = pv_map_get(samples, address);
		struct pv_dump_origin origin = {0};
		if (sample)
			origin = (struct pv_dump_origin){&sample->birthplace->stack,
							 sample->born_after};
		PV_TRY(pv_forgive_damage(runtime->ops->dump->object(
			runtime, address, sample ? &origin : NULL, &export->sink.text)));
		PV_TRY(pv_sink_next(&export->sink));
		if (export->sink.records % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Writing objects",
						export->sink.records, graph->live.count));
	}
	if (!runtime->hides_values)
		pv_session_warn(export->session,
				"The file holds strings from the heap, which may be "
				"private. --no-values leaves them out.");
	return NULL;
}

struct pv_error *pv_export_own_dump(struct pv_export *export)
{
	const char *format = pv_request_option(export->request, "format");
	struct pv_sampling sampling = {.options.needs_stacks = true};
	struct pv_map samples = {0};
	struct pv_runtime *runtime;
	struct pv_error *error = NULL;
	PV_TRY(pv_session_runtime(export->session, &runtime));
	if (!runtime->ops->dump || strcmp(runtime->ops->dump->format, format) != 0)
		return pv_error(PV_ERR_UNSUPPORTED,
				"%s is not a format of %s. For the same graph, use jsonl or "
				"heapsnapshot.",
				format, runtime->name);
	if (pv_request_option(export->request, "exact"))
		error = pv_sampling_take(export->session, export->request, PV_BY_PC, &sampling);
	pv_vec_each(sample, &sampling.profile.samples)
		if (!error && sample->address && sample->birthplace &&
		    !pv_map_put(&samples, sample->address, sample))
			error = pv_error_no_memory();
	error = error ? error : write_objects(export, &samples);
	pv_text_printf(&export->content, "the live objects%s",
		       samples.count ? ", with their allocations" : "");
	pv_map_deinit(&samples, NULL);
	pv_sampling_deinit(&sampling);
	return error;
}
