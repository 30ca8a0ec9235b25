/* The report's figures from `stats`: where the heap's memory goes, and the collections. */
#include "query/report.h"
#include "render/stats.h"

/* A long history is cut into this many stretches, and a few of each one's collections are kept. */
#define STRETCHES 500
#define MOST_ROWS 1500

static struct pv_error *copy_keys(const json_t *from, const char *const *keys, json_t *to)
{
	for (; *keys; keys++)
		PV_TRY(pv_json_add(to, json_pack("{sO?}", *keys, json_object_get(from, *keys))));
	return NULL;
}

struct pv_error *pv_report_memory(struct pv_report *report, json_t *part)
{
	static const char *const keys[] = {"heap_bytes",  "external_bytes", "allocated_bytes",
					   "collections", "generations",    NULL};
	const char *key;
	json_t *stats, *bytes;
	struct pv_graph *graph;
	PV_TRY(pv_report_graph(report, &graph));
	struct pv_error *error = pv_report_ask(report, (const char *[]){"stats", NULL}, &stats);
	if (error) {
		json_decref(stats);
		return error;
	}
	report->stats = stats;
	PV_TRY(copy_keys(stats, keys, part));
	PV_TRY(pv_json_add(part, json_pack("{s[]}", "parts")));
	json_object_foreach(json_object_get(stats, "memory"), key, bytes)
		if (json_integer_value(bytes) > 0)
			PV_TRY(pv_json_append(json_object_get(part, "parts"),
					      json_pack("{ss ss? sO}", "name", key, "meaning",
							pv_stats_part_meaning(key), "bytes",
							bytes)));
	return NULL;
}

static int64_t figure(const json_t *history, size_t index, const char *key)
{
	return json_integer_value(json_object_get(json_array_get(history, index), key));
}

/* The collections of a stretch that a chart would miss most: its fullest, slowest and last major.
 */
static void choose(const json_t *history, size_t first, size_t end, size_t chosen[3])
{
	chosen[0] = chosen[1] = first;
	chosen[2] = SIZE_MAX;
	for (size_t i = first; i < end; i++) {
		if (figure(history, i, "live_bytes") >= figure(history, chosen[0], "live_bytes"))
			chosen[0] = i;
		if (figure(history, i, "elapsed_ns") > figure(history, chosen[1], "elapsed_ns"))
			chosen[1] = i;
		if (json_is_true(json_object_get(json_array_get(history, i), "major")))
			chosen[2] = i;
	}
}

static struct pv_error *add_rows(const json_t *history, json_t *rows)
{
	static const char *const keys[] = {"gc",	 "generation", "major",
					   "compaction", "live_bytes", "copied_bytes",
					   "heap_bytes", "elapsed_ns", NULL};
	size_t count = json_array_size(history), stretches = count > MOST_ROWS ? STRETCHES : count;
	for (size_t stretch = 0; stretch < stretches; stretch++) {
		size_t first = stretch * count / stretches, end = (stretch + 1) * count / stretches;
		size_t chosen[3];
		choose(history, first, end, chosen);
		for (size_t i = first; i < end; i++) {
			if (i != chosen[0] && i != chosen[1] && i != chosen[2])
				continue;
			json_t *row = json_object();
			PV_TRY(pv_json_append(rows, row));
			PV_TRY(copy_keys(json_array_get(history, i), keys, row));
		}
	}
	return NULL;
}

struct pv_error *pv_report_collections(struct pv_report *report, json_t *part)
{
	static const char *const keys[] = {"collections", "allocated_bytes", "generations", NULL};
	const json_t *history = json_object_get(report->stats, "history");
	struct pv_timeline *timeline;
	PV_TRY(pv_session_timeline(report->session, &timeline));
	if (!json_is_array(history))
		return pv_error(PV_ERR_UNSUPPORTED,
				report->stats ? "This needs the whole recording. Give its "
						"directory to `provenance report`, outside GDB."
					      : "This needs `stats`, which failed.");
	PV_TRY(copy_keys(json_object_get(report->stats, "run"), keys, part));
	PV_TRY(pv_json_add(part, json_pack("{s[]}", "rows")));
	json_t *rows = json_object_get(part, "rows");
	PV_TRY(add_rows(history, rows));
	return pv_report_omit(
		report, json_array_size(history) - json_array_size(rows), "collection",
		"each short stretch of the run keeps its fullest, its slowest and its "
		"last major one");
}
