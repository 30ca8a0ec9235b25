/* The queries that travel in time: `trace`, `goto` and `follow`. */
#include "render/trace.h"

#include <string.h>

#include "analysis/subject.h"
#include "query/origin.h"

struct subject {
	struct pv_session *session;
	const struct pv_request *request;
	struct pv_tracer tracer;
	struct pv_object object;
	const char *type;
};

static struct pv_error *choose_timeline(struct subject *subject)
{
	const char *wanted = pv_request_option(subject->request, "timeline");
	if (wanted && strcmp(wanted, "gdb") != 0 && strcmp(wanted, "direct") != 0)
		return pv_error(PV_ERR_USAGE, "--timeline takes gdb or direct, not \"%s\".",
				wanted);
	PV_TRY(pv_session_runtime(subject->session, &subject->tracer.runtime));
	struct pv_error *unrecorded =
		pv_session_timeline(subject->session, &subject->tracer.timeline);
	if (unrecorded && (wanted || pv_request_query(subject->request)->moves))
		return unrecorded;
	if (!pv_succeeded(unrecorded) || !wanted || !strcmp(wanted, subject->tracer.timeline->name))
		return NULL;
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"There is no %s timeline here. A recording made by `provenance record`, without "
		"`--engine rr`, has both.",
		wanted);
}

static struct pv_error *find(struct subject *subject, struct pv_mark **origin)
{
	struct pv_session *session = subject->session;
	struct pv_runtime *runtime = subject->tracer.runtime;
	struct pv_heap *heap;
	uint64_t pointer = 0;
	bool unchecked = false;
	PV_TRY(pv_session_heap(session, &heap));
	PV_TRY(pv_session_pointer(session, pv_request_operand(subject->request), &subject->object,
				  &pointer));
	if (!subject->object.address && !subject->tracer.timeline)
		PV_TRY(pv_heap_resolve(heap, pointer, &subject->object));
	if (!subject->object.address)
		PV_TRY(pv_find_subject(&subject->tracer, heap, pointer, &subject->object, origin,
				       &unchecked));
	if (unchecked)
		pv_session_warn(session,
				"A collection is under way, so the address could not be checked "
				"against the heap. It may hold what a dead object left behind.");
	subject->type = runtime->ops->type_name(runtime, subject->object.type);
	return NULL;
}

static struct pv_error *describe(const struct subject *subject, json_t *document)
{
	const struct pv_object *object = &subject->object;
	return pv_json_add(
		document,
		json_pack("{so so ss? ss so}", "address", pv_json_address(object->address), "type",
			  pv_json_string(subject->type), "timeline",
			  subject->tracer.timeline ? subject->tracer.timeline->name : NULL,
			  "storage", pv_storage_name(object->storage), "indirectee",
			  pv_json_address(object->indirectee)));
}

static struct pv_error *answer(struct pv_session *session, const struct pv_request *request,
			       json_t *document,
			       struct pv_error *(*travel)(const struct subject *, json_t *))
{
	struct subject subject = {.session = session,
				  .request = request,
				  .tracer.progress = pv_session_progress(session)};
	struct pv_mark *origin = NULL;
	bool moves = pv_request_query(request)->moves;
	PV_TRY(choose_timeline(&subject));
	struct pv_error *error = find(&subject, &origin);
	if (!error && moves && subject.object.storage == PV_STORAGE_STATIC)
		error = pv_error(PV_ERR_NO_MOMENT,
				 "%s at 0x%" PRIx64 " is static: it is never allocated, moved or "
				 "freed, so there is nowhere to go.",
				 subject.type, subject.object.address);
	if (!error)
		error = describe(&subject, document);
	if (!error)
		error = travel(&subject, document);
	return origin ? pv_journey_end(subject.tracer.timeline, origin, error, moves) : error;
}

static struct pv_error *add_trace(const struct subject *subject, struct pv_trace *trace,
				  json_t *document)
{
	struct pv_error *error = pv_add_origin(subject->session, &subject->object, trace, document);
	if (!error)
		error = pv_json_add(document, subject->tracer.timeline || subject->object.storage ==
										  PV_STORAGE_STATIC
						      ? pv_json_moves(trace)
						      : json_pack("{sn}", "moves"));
	pv_trace_deinit(trace);
	return error;
}

static struct pv_error *trace_back(const struct subject *subject, json_t *document)
{
	struct pv_runtime *runtime = subject->tracer.runtime;
	struct pv_blame_rules rules;
	PV_TRY(pv_request_blame_rules(subject->request, &rules));
	PV_TRY(add_trace(subject, &(struct pv_trace){.rules = &rules}, document));
	if (subject->object.storage != PV_STORAGE_STATIC)
		return NULL;
	const char *note = runtime->ops->history->explain_static(runtime, subject->object.address);
	return pv_json_add(document, json_pack("{so}", "note", pv_json_string(note)));
}

static struct pv_error *go_back(const struct subject *subject, json_t *document)
{
	struct pv_trace trace = {.go_there = true};
	PV_TRY(pv_request_number(subject->request, "move", &trace.go_to_move));
	if (!trace.go_to_move && pv_request_option(subject->request, "move"))
		return pv_error(PV_ERR_USAGE,
				"Moves count from 1. For the allocation, leave out --move.");
	PV_TRY(add_trace(subject, &trace, document));
	return pv_json_add(document, json_pack("{so}", "move",
					       trace.go_to_move ? pv_json_count(trace.go_to_move)
								: json_null()));
}

static struct pv_error *go_forward(const struct subject *subject, json_t *document)
{
	struct pv_fate fate;
	PV_TRY(pv_follow(&subject->tracer, subject->object.address, &fate));
	return pv_json_add(document, pv_json_fate(&fate));
}

static struct pv_error *answer_trace(struct pv_session *session, const struct pv_request *request,
				     json_t *document)
{
	return answer(session, request, document, trace_back);
}

static struct pv_error *answer_goto(struct pv_session *session, const struct pv_request *request,
				    json_t *document)
{
	return answer(session, request, document, go_back);
}

static struct pv_error *answer_follow(struct pv_session *session, const struct pv_request *request,
				      json_t *document)
{
	return answer(session, request, document, go_forward);
}

#define TIMELINE_OPTION                                                                            \
	{                                                                                          \
		"timeline", "gdb|direct",                                                          \
			"travel by GDB's reverse execution, or by the built-in replayer"           \
	}

static const struct pv_option trace_options[] = {TIMELINE_OPTION, PV_BLAME_OPTIONS, {0}};
static const struct pv_option goto_options[] = {
	{"move", "N", "go to the Nth move, counting from the oldest"}, TIMELINE_OPTION, {0}};
static const struct pv_option follow_options[] = {TIMELINE_OPTION, {0}};

const struct pv_query pv_query_trace = {
	.name = "trace",
	.operand = "OBJECT",
	.summary = "Says who allocated an object, and lists each of its moves",
	.example = "Module@1",
	.results = "address",
	.options = trace_options,
	.answer = answer_trace,
	.write_text = pv_write_trace,
};

const struct pv_query pv_query_goto = {
	.name = "goto",
	.operand = "OBJECT",
	.summary = "Goes back to an object's allocation, or to one of its moves",
	.example = "$rdi --move 2",
	.options = goto_options,
	.gdb_only = true,
	.moves = true,
	.answer = answer_goto,
	.write_text = pv_write_goto,
};

const struct pv_query pv_query_follow = {
	.name = "follow",
	.operand = "OBJECT",
	.summary = "Runs forward to an object's next move, or to its death",
	.example = "$rdi",
	.options = follow_options,
	.gdb_only = true,
	.moves = true,
	.answer = answer_follow,
	.write_text = pv_write_follow,
};
