/* `export --format dot`: asks `retainers` and `trace`, and draws their answers. */
#include "analysis/census.h"
#include "query/formats/drawing.h"
#include "query/heap.h"

#define TYPES_DRAWN 3
#define PATHS_OF_EACH "3"
#define PATHS_OF_ONE "10"
#define MOST_WORDS 8

/* Passes on those of the export's options that are in `options`, which ends with NULL. */
static struct pv_error *ask(const struct pv_export *export, const char *query, const char *operand,
			    const char *const *options, const char *limit, json_t *answer)
{
	const char *words[MOST_WORDS] = {query};
	struct pv_request *request;
	int count = 1;
	for (; *options; options++) {
		const char *value = pv_request_option(export->request, *options + 2);
		if (!value)
			continue;
		words[count++] = *options;
		words[count++] = value;
	}
	if (limit) {
		words[count++] = "--limit";
		words[count++] = limit;
	}
	words[count++] = "--";
	words[count++] = operand;
	PV_TRY(pv_request_parse(PV_FRONT_SHELL, count, words, &request));
	struct pv_error *error =
		answer ? pv_request_query(request)->answer(export->session, request, answer)
		       : pv_error_no_memory();
	pv_request_destroy(request);
	return error;
}

static struct pv_error *draw_type(struct pv_drawing *drawing, const char *type, const char *limit)
{
	const char *given = pv_request_option(drawing->export->request, "limit");
	json_t *answer = json_object();
	struct pv_error *error = ask(drawing->export, "retainers", type, (const char *[]){NULL},
				     given ? given : limit, answer);
	if (!error && !json_object_get(answer, "omitted"))
		error = pv_error(PV_ERR_USAGE, "%s is no type. For one object, use --object.",
				 type);
	if (!error)
		error = pv_draw_type(drawing, answer);
	json_decref(answer);
	return error;
}

static struct pv_error *draw_largest_types(struct pv_drawing *drawing)
{
	struct pv_graph *graph;
	pv_census census = {0};
	PV_TRY(pv_query_graph(drawing->export->session, &graph));
	pv_text_printf(&drawing->export->content, "the paths to the largest types");
	struct pv_error *error = pv_census_take(graph, false, &census);
	for (size_t i = 0; !error && i < PV_MIN(census.count, TYPES_DRAWN); i++)
		error = draw_type(drawing, census.items[i].type, PATHS_OF_EACH);
	pv_vec_deinit(&census);
	return error;
}

/* The path is worth having even if the past cannot be told. */
static struct pv_error *find_moves(struct pv_export *export, const char *address, json_t *trace,
				   bool *found)
{
	struct pv_timeline *timeline;
	struct pv_error *error = pv_session_timeline(export->session, &timeline);
	if (!error)
		error = ask(export, "trace", address, (const char *[]){"--mine", "--thunks", NULL},
			    NULL, trace);
	*found = !error;
	if (error && error->code == PV_ERR_NO_RECORDING)
		pv_session_warn(export->session, "Its moves are left out. %s", error->message);
	else if (error && (error->code == PV_ERR_CANNOT_TELL || error->code == PV_ERR_UNSUPPORTED))
		pv_session_partial(export->session, "Its moves are left out. %s", error->message);
	else
		return error;
	pv_error_free(error);
	return NULL;
}

static struct pv_error *draw_object(struct pv_drawing *drawing, const char *text, json_t *retainers,
				    json_t *trace)
{
	struct pv_export *export = drawing->export;
	struct pv_object object;
	char address[sizeof("0x") + 16];
	bool has_moves;
	PV_TRY(pv_export_refuse(export, "type limit", "one --object"));
	PV_TRY(pv_session_object(export->session, text, &object));
	snprintf(address, sizeof(address), "0x%" PRIx64, object.address);
	PV_TRY(ask(export, "retainers", address, (const char *[]){NULL}, NULL, retainers));
	/* That is another object, if this one only stands for its value. */
	const char *subject = pv_json_get_string(retainers, "address");
	PV_TRY(find_moves(export, subject, trace, &has_moves));
	pv_text_printf(&export->content, "the path to %s%s", subject,
		       has_moves ? ", and its moves" : "");
	if (!pv_request_option(export->request, "no-values"))
		pv_session_warn(export->session, "The file has the object's value, which may be "
						 "private. --no-values leaves it out.");
	return pv_draw_object(drawing, retainers, has_moves ? trace : NULL);
}

static struct pv_error *draw(struct pv_drawing *drawing)
{
	struct pv_export *export = drawing->export;
	const char *object = pv_request_option(export->request, "object");
	const char *type = pv_request_option(export->request, "type");
	uint64_t limit;
	if (object) {
		json_t *retainers = json_object(), *trace = json_object();
		struct pv_error *error = draw_object(drawing, object, retainers, trace);
		json_decref(retainers);
		json_decref(trace);
		return error;
	}
	PV_TRY(pv_export_refuse(export, "mine thunks", "the paths to a type"));
	PV_TRY(pv_request_number(export->request, "limit", &limit));
	if (!type)
		return draw_largest_types(drawing);
	if (!*type)
		return pv_error(PV_ERR_USAGE,
				"--type needs a TYPE. `provenance census` lists them.");
	pv_text_printf(&export->content, "the paths to %s", type);
	return draw_type(drawing, type, PATHS_OF_ONE);
}

struct pv_error *pv_export_dot(struct pv_export *export)
{
	struct pv_drawing drawing = {.export = export};
	struct pv_runtime *runtime;
	PV_TRY(pv_session_runtime(export->session, &runtime));
	pv_drawing_begin(&drawing);
	PV_TRY(pv_drawing_end(&drawing, draw(&drawing)));
	if (runtime->has_shown_values)
		pv_session_warn(export->session, "The file has keys from the heap, which may be "
						 "private. --no-values leaves them out.");
	return NULL;
}
