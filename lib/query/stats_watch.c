#include "query/stats_watch.h"

#include "render/write.h"
#include "session/history.h"

#define NO_LIMIT UINT64_MAX
#define DEFAULT_LOOKS 20
/* By default the process runs for at least this many times as long as the last look took. */
#define RUNNING_SHARE 3

struct watch {
	struct pv_session *session;
	pv_stats_look *look;
	json_t *document;
	uint64_t duration_ns, interval_ns, limit;
	pv_weight_vec weights;
	uint64_t allocated_bytes; /* at the last look */
};

static struct pv_error *read_options(const struct pv_request *request, struct watch *watch)
{
	bool is_process = pv_session_is_process(watch->session);
	PV_TRY(pv_request_seconds(request, "watch", &watch->duration_ns));
	PV_TRY(pv_request_seconds(request, "interval", &watch->interval_ns));
	PV_TRY(pv_request_size(request, "max-growth", &watch->limit));
	if (watch->duration_ns && !is_process)
		return pv_error(
			PV_ERR_USAGE,
			"--watch is for a running process, as in `provenance stats pid:N "
			"--watch 10`. A recording has a row for every collection without it.");
	if (watch->interval_ns && !watch->duration_ns)
		return pv_error(PV_ERR_USAGE, "--interval is for a watch. Add --watch SECONDS.");
	if (watch->limit == NO_LIMIT || watch->duration_ns ||
	    pv_session_has_moments(watch->session))
		return NULL;
	if (is_process)
		return pv_error(PV_ERR_USAGE, "--max-growth has to see a process over time. Add "
					      "--watch SECONDS.");
	return pv_error(
		PV_ERR_NO_RECORDING,
		"--max-growth compares collections, and this target has only its present "
		"moment. Give it a recording from `provenance record`, or pid:N and --watch.");
}

/* A process that has neither collected nor shown any allocation is no further evidence. */
static struct pv_error *add_row(struct watch *watch, uint64_t elapsed_ns)
{
	static const char *const keys[] = {"collections", "allocated_bytes", "copied_bytes",
					   "live_bytes", "heap_bytes"};
	json_t *row = json_pack("{so}", "elapsed_ns", pv_json_count(elapsed_ns));
	PV_TRY(pv_json_append(json_object_get(json_object_get(watch->document, "watch"), "rows"),
			      row));
	for (size_t i = 0; i < PV_COUNT(keys); i++)
		if (json_object_set(row, keys[i], json_object_get(watch->document, keys[i])))
			return pv_error_no_memory();
	struct pv_weight weight = {.gc = pv_json_get_count(row, "collections"),
				   .live_bytes = pv_json_get_count(row, "live_bytes")};
	struct pv_runtime *runtime;
	PV_TRY(pv_session_runtime(watch->session, &runtime));
	PV_TRY(pv_growth_weigh_permanent(runtime, &weight));
	uint64_t before = watch->allocated_bytes;
	watch->allocated_bytes = pv_json_get_count(row, "allocated_bytes");
	if (watch->weights.count && before == watch->allocated_bytes &&
	    watch->weights.items[watch->weights.count - 1].gc == weight.gc)
		return NULL;
	return pv_vec_push(&watch->weights, weight) ? NULL : pv_error_no_memory();
}

static struct pv_error *let_run(const struct watch *watch, uint64_t ns)
{
	struct pv_text activity = {0};
	pv_text_printf(&activity, "Watching: ");
	pv_write_size(&activity, pv_json_get_count(watch->document, "live_bytes"));
	pv_text_printf(&activity, " live after ");
	pv_write_counted(&activity, pv_json_get_count(watch->document, "collections"),
			 "collection");
	struct pv_error *error = activity.failed
					 ? pv_error_no_memory()
					 : pv_session_let_run(watch->session, ns, activity.data);
	pv_text_deinit(&activity);
	return error;
}

/* The document keeps the last look that was whole. */
static struct pv_error *look_again(const struct watch *watch)
{
	json_t *figures = json_object();
	struct pv_error *error =
		figures ? watch->look(watch->session, figures) : pv_error_no_memory();
	if (!error)
		return pv_json_add(watch->document, figures);
	json_decref(figures);
	return error;
}

static struct pv_error *look_repeatedly(struct watch *watch)
{
	uint64_t start_ns = pv_now_ns();
	for (uint64_t at_ns = 0;; at_ns = pv_now_ns() - start_ns) {
		PV_TRY(look_again(watch));
		PV_TRY(add_row(watch, at_ns));
		uint64_t now_ns = pv_now_ns() - start_ns;
		if (now_ns >= watch->duration_ns)
			return NULL;
		uint64_t pause_ns = watch->interval_ns;
		if (!pause_ns)
			pause_ns = PV_MAX(watch->duration_ns / DEFAULT_LOOKS,
					  (now_ns - at_ns) * RUNNING_SHARE);
		PV_TRY(let_run(watch, PV_MIN(pause_ns, watch->duration_ns - now_ns)));
	}
}

/* Ctrl-C and the end of the process end the watch, and leave an answer. */
static struct pv_error *watch_process(struct watch *watch)
{
	PV_TRY(pv_json_add(watch->document, json_pack("{s{s[]}}", "watch", "rows")));
	struct pv_error *error = look_repeatedly(watch);
	const char *ending = "time";
	if (error && watch->weights.count && error->code == PV_ERR_CANCELLED)
		ending = "cancelled";
	else if (error && watch->weights.count && pv_session_has_ended(watch->session, error))
		ending = "exit";
	else if (error)
		return error;
	pv_error_free(error);
	return pv_json_add(json_object_get(watch->document, "watch"),
			   json_pack("{ss}", "ended_by", ending));
}

static json_t *weight_json(const struct pv_weight *weight)
{
	return json_pack("{so so}", "gc", pv_json_count(weight->gc), "live_bytes",
			 pv_json_count(weight->live_bytes));
}

static struct pv_error *add_growth(struct watch *watch)
{
	const pv_collection_vec *history;
	struct pv_growth growth;
	PV_TRY(pv_session_history(watch->session, &history));
	if (history) {
		PV_TRY(pv_growth_choose(history, &watch->weights));
		PV_TRY(pv_session_weigh(watch->session, &watch->weights));
	} else if (pv_session_is_partial(watch->session)) {
		return pv_error(PV_ERR_CANNOT_TELL,
				"Not all of the heap could be read at every look, so "
				"its growth cannot be told. Try again, or use a recording.");
	}
	uint64_t permanent = pv_growth_add_permanent(&watch->weights);
	PV_TRY(pv_growth_measure(&watch->weights, &growth));
	if (permanent && growth.to.permanent_bytes > growth.from.permanent_bytes)
		pv_session_warn(watch->session,
				"%" PRIu64
				" bytes of the growth are interned symbols and the like, "
				"which are never freed, and which no other query counts.",
				growth.to.permanent_bytes - growth.from.permanent_bytes);
	json_t *measured = json_array();
	PV_TRY(pv_json_add(watch->document,
			   json_pack("{s{so so sb so so so so}}", "growth", "bytes",
				     pv_json_count(growth.bytes), "limit_bytes",
				     pv_json_count(watch->limit), "exceeded",
				     growth.bytes > watch->limit, "from", weight_json(&growth.from),
				     "to", weight_json(&growth.to), "warm_up",
				     pv_json_count(growth.warm_up), "measured", measured)));
	pv_vec_each(weight, &watch->weights)
		PV_TRY(pv_json_append(measured, weight_json(weight)));
	return NULL;
}

struct pv_error *pv_stats_watch(struct pv_session *session, const struct pv_request *request,
				pv_stats_look *look, json_t *document)
{
	struct watch watch = {
		.session = session, .look = look, .document = document, .limit = NO_LIMIT};
	PV_TRY(read_options(request, &watch));
	PV_TRY(pv_json_add(document, json_pack("{sn sn}", "watch", "growth")));
	struct pv_error *error =
		watch.duration_ns ? watch_process(&watch) : look(session, document);
	if (!error && watch.limit != NO_LIMIT)
		error = add_growth(&watch);
	pv_vec_deinit(&watch.weights);
	return error;
}
