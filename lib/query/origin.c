#include "query/origin.h"

#include "render/heap.h"
#include "render/trace.h"

#define DEFAULT_THUNKS 250000
#define MOST_SITES_ON_A_PATH 32

struct pv_error *pv_request_blame_rules(const struct pv_request *request,
					struct pv_blame_rules *rules)
{
	*rules = (struct pv_blame_rules){pv_request_option(request, "mine"), DEFAULT_THUNKS};
	return pv_request_number(request, "thunks", &rules->most_thunks);
}

/* Takes `unrecorded`, which says how to get the whole answer. */
static struct pv_error *add_birthmark(struct pv_session *session, struct pv_runtime *runtime,
				      const struct pv_object *object,
				      const struct pv_blame_rules *rules,
				      struct pv_error *unrecorded, json_t *keys)
{
	struct pv_birthmark mark = {0};
	const struct pv_place *blame = NULL;
	if (!runtime->ops->birthmark)
		return unrecorded;
	struct pv_error *error = runtime->ops->birthmark(runtime, object, &mark);
	if (!error && !mark.source) {
		pv_vec_deinit(&mark.places);
		return unrecorded;
	}
	pv_vec_each(place, &mark.places)
		if (!blame && !mark.candidates && place->line && pv_is_mine(rules, place))
			blame = place;
	if (mark.candidates)
		pv_session_partial(session, "Which instruction it was cannot be told. %s",
				   unrecorded->message);
	else if (!error)
		pv_session_warn(session, "Moves, and the very instruction, cannot be told. %s",
				unrecorded->message);
	if (!error)
		error = pv_json_add(keys, pv_json_birthmark(&mark, blame));
	pv_error_free(unrecorded);
	pv_vec_deinit(&mark.places);
	return error;
}

struct pv_error *pv_add_origin(struct pv_session *session, const struct pv_object *object,
			       struct pv_trace *trace, json_t *keys)
{
	struct pv_tracer tracer = {.progress = pv_session_progress(session)};
	PV_TRY(pv_session_runtime(session, &tracer.runtime));
	if (object->storage != PV_STORAGE_STATIC) {
		struct pv_error *unrecorded = pv_session_timeline(session, &tracer.timeline);
		if (unrecorded)
			return add_birthmark(session, tracer.runtime, object, trace->rules,
					     unrecorded, keys);
		PV_TRY(pv_trace(&tracer, object->address, trace));
	}
	if (trace->allocation.address && tracer.runtime->lines_advice)
		pv_session_warn(session, "%s", tracer.runtime->lines_advice);
	if (trace->blame.why_not)
		pv_session_warn(session, "Cannot tell whose line built 0x%" PRIx64 ". %s",
				object->address, trace->blame.why_not->message);
	return pv_json_add(keys, pv_json_origin(trace));
}

static struct pv_error *add_site(struct pv_session *session, const struct pv_blame_rules *rules,
				 json_t *step)
{
	struct pv_runtime *runtime;
	struct pv_object object;
	struct pv_trace trace = {.rules = rules};
	PV_TRY(pv_session_runtime(session, &runtime));
	PV_TRY(runtime->ops->object_at(
		runtime, strtoull(pv_json_get_string(step, "address"), NULL, 16), &object));
	struct pv_error *error = pv_add_origin(session, &object, &trace, step);
	pv_trace_deinit(&trace);
	if (error && (error->code == PV_ERR_CANNOT_TELL || error->code == PV_ERR_UNSUPPORTED ||
		      error->code == PV_ERR_NO_RECORDING)) {
		pv_session_partial(session, "%s", error->message);
		pv_error_free(error);
		return NULL;
	}
	PV_TRY(error);
	json_t *site = pv_json_site(step);
	if (site && json_is_null(json_object_get(step, "place")) &&
	    json_object_set(step, "place", site))
		return pv_error_no_memory();
	return NULL;
}

/* On a long path, a folded stretch is represented by its first round, and the middle is left out.
 */
static struct pv_error *add_path_sites(struct pv_session *session,
				       const struct pv_blame_rules *rules, json_t *steps)
{
	PV_VEC(json_t *) chosen = {0};
	size_t count = json_array_size(steps);
	if (!pv_vec_reserve(&chosen, count))
		return pv_error_no_memory();
	for (size_t at = 0; at < count;) {
		size_t first = at;
		const json_t *repeat = json_object_get(json_array_get(steps, at), "repeat");
		pv_path_pass_line(steps, &at);
		size_t end = count <= MOST_SITES_ON_A_PATH
				     ? at
				     : first + PV_MAX(pv_json_get_count(repeat, "period"), 1);
		while (first < PV_MIN(end, at))
			chosen.items[chosen.count++] = json_array_get(steps, first++);
	}
	struct pv_error *error = NULL;
	for (size_t i = 0; i < chosen.count && !error; i++)
		if (i < MOST_SITES_ON_A_PATH / 2 || chosen.count - i <= MOST_SITES_ON_A_PATH / 2)
			error = add_site(session, rules, chosen.items[i]);
	pv_vec_deinit(&chosen);
	return error;
}

struct pv_error *pv_add_sites(struct pv_session *session, const struct pv_request *request,
			      json_t *paths, size_t count)
{
	struct pv_blame_rules rules;
	PV_TRY(pv_request_blame_rules(request, &rules));
	for (size_t i = 0; i < PV_MIN(count, json_array_size(paths)); i++)
		PV_TRY(add_path_sites(session, &rules,
				      json_object_get(json_array_get(paths, i), "steps")));
	return NULL;
}
