/* A trace is read from the document of the `trace` query, so the two cannot disagree. */
#include "api/error.h"
#include "api/options.h"
#include "api/target.h"
#include "render/json.h"

struct kept_trace {
	struct provenance_trace shown;
	json_t *document; /* has the strings */
	struct provenance_place allocation, blame, forced_by;
	/* Shown as arrays of pointers, so that the structs can grow. */
	PV_VEC(struct provenance_place) frames;
	PV_VEC(const struct provenance_place *) each_frame;
	PV_VEC(struct provenance_move) moves;
	PV_VEC(const struct provenance_move *) each_move;
};

static uint64_t get_address(const json_t *object, const char *key)
{
	const char *text = pv_json_get_string(object, key);
	return text ? strtoull(text, NULL, 16) : 0;
}

static const struct provenance_place *read_place(const json_t *json, struct provenance_place *place)
{
	*place = (struct provenance_place){.function = pv_json_get_string(json, "function"),
					   .module = pv_json_get_string(json, "module"),
					   .file = pv_json_get_string(json, "file"),
					   .line = pv_json_get_count(json, "line"),
					   .last_line = pv_json_get_count(json, "last_line"),
					   .pc = get_address(json, "pc")};
	return place->function || place->file || place->pc ? place : NULL;
}

static struct pv_error *read_frames(const json_t *stack, struct kept_trace *kept)
{
	size_t count = json_array_size(stack);
	if (!pv_vec_reserve(&kept->frames, count) || !pv_vec_reserve(&kept->each_frame, count))
		return pv_error_no_memory();
	for (size_t i = 0; i < count; i++) {
		read_place(json_array_get(stack, i), &kept->frames.items[i]);
		kept->each_frame.items[i] = &kept->frames.items[i];
	}
	kept->shown.frame_count = count;
	kept->shown.frames = kept->each_frame.items;
	return NULL;
}

static struct provenance_move read_move(const json_t *move)
{
	const json_t *holder = json_object_get(move, "kept_by");
	const json_t *root = json_object_get(holder, "root");
	return (struct provenance_move){.gc = pv_json_get_count(move, "gc"),
					.from = get_address(move, "from"),
					.to = get_address(move, "to"),
					.holder = get_address(holder, "address"),
					.holder_type = pv_json_get_string(holder, "type"),
					.holder_field = pv_json_get_string(holder, "field"),
					.root_kind = pv_json_get_string(root, "kind"),
					.root_name = pv_json_get_string(root, "name")};
}

static struct pv_error *read_moves(const json_t *moves, struct kept_trace *kept)
{
	size_t count = json_array_size(moves);
	if (!pv_vec_reserve(&kept->moves, count) || !pv_vec_reserve(&kept->each_move, count))
		return pv_error_no_memory();
	for (size_t i = 0; i < count; i++) {
		kept->moves.items[i] = read_move(json_array_get(moves, i));
		kept->each_move.items[i] = &kept->moves.items[i];
	}
	kept->shown.move_count = count;
	kept->shown.moves = kept->each_move.items;
	return NULL;
}

static struct pv_error *read_trace(struct kept_trace *kept)
{
	const json_t *document = kept->document;
	const json_t *allocation = json_object_get(document, "allocation");
	kept->shown = (struct provenance_trace){
		.address = get_address(document, "address"),
		.type = pv_json_get_string(document, "type"),
		.indirectee = get_address(document, "indirectee"),
		.source = pv_json_get_string(allocation, "source"),
		.allocation = read_place(allocation, &kept->allocation),
		.blame = read_place(json_object_get(document, "blame"), &kept->blame),
		.forced_by = read_place(json_object_get(document, "forced_by"), &kept->forced_by),
		.frames_truncated = json_is_true(json_object_get(allocation, "stack_truncated")),
		.has_history = get_address(allocation, "address") != 0,
		.born_at = get_address(allocation, "address"),
		.born_after = pv_json_get_count(allocation, "gc")};
	PV_TRY(read_frames(json_object_get(allocation, "stack"), kept));
	return read_moves(json_object_get(document, "moves"), kept);
}

struct tracing {
	const char *text;
	const char *const *options;
	bool has_destination;
	struct kept_trace *kept;
};

static struct pv_error *ask(struct provenance_target *target, void *arguments)
{
	static const char *const allowed[] = {"--mine=PATTERN", "--thunks=N", NULL};
	struct tracing *tracing = arguments;
	struct pv_request *request;
	if (!tracing->text || !tracing->has_destination)
		return pv_api_missing(tracing->text ? "trace" : "object");
	struct kept_trace *kept = tracing->kept = calloc(1, sizeof(*kept));
	if (!kept || !(kept->document = json_object()))
		return pv_error_no_memory();
	PV_TRY(pv_api_request("trace", tracing->text, tracing->options, allowed, &request));
	struct pv_error *error =
		pv_request_query(request)->answer(target->session, request, kept->document);
	pv_request_destroy(request);
	PV_TRY(error);
	const char *note = pv_json_get_string(kept->document, "note");
	if (note)
		pv_session_warn(target->session, "%s", note);
	return read_trace(kept);
}

PV_EXPORT struct provenance_error *provenance_trace_object(struct provenance_target *target,
							   const char *object,
							   const char *const *options,
							   struct provenance_trace **trace)
{
	struct tracing tracing = {
		.text = object, .options = options, .has_destination = trace != NULL};
	struct provenance_error *error = pv_api_call(target, __func__, ask, &tracing);
	struct provenance_trace *made = tracing.kept ? &tracing.kept->shown : NULL;
	if (error)
		provenance_free_trace(made);
	if (trace)
		*trace = error ? NULL : made;
	return error;
}

PV_EXPORT void provenance_free_trace(struct provenance_trace *trace)
{
	struct kept_trace *kept = (struct kept_trace *)trace;
	if (!kept)
		return;
	json_decref(kept->document);
	pv_vec_deinit(&kept->frames);
	pv_vec_deinit(&kept->each_frame);
	pv_vec_deinit(&kept->moves);
	pv_vec_deinit(&kept->each_move);
	free(kept);
}
