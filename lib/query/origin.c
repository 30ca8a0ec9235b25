#include "query/origin.h"

#include "render/trace.h"

#define DEFAULT_THUNKS 250000

struct pv_error *pv_request_blame_rules(const struct pv_request *request,
					struct pv_blame_rules *rules)
{
	*rules = (struct pv_blame_rules){pv_request_option(request, "mine"), DEFAULT_THUNKS};
	return pv_request_number(request, "thunks", &rules->most_thunks);
}

struct pv_error *pv_add_origin(struct pv_session *session, const struct pv_object *object,
			       struct pv_trace *trace, json_t *keys)
{
	struct pv_tracer tracer;
	PV_TRY(pv_session_runtime(session, &tracer.runtime));
	PV_TRY(pv_session_timeline(session, &tracer.timeline));
	if (object->storage != PV_STORAGE_STATIC)
		PV_TRY(pv_trace(&tracer, object->address, trace));
	if (trace->allocation.address && tracer.runtime->no_lines_advice)
		pv_session_warn(session, "%s", tracer.runtime->no_lines_advice);
	if (trace->blame.why_not)
		pv_session_warn(session, "Cannot tell whose line built 0x%" PRIx64 ". %s",
				object->address, trace->blame.why_not->message);
	return pv_json_add(keys, pv_json_origin(trace));
}
