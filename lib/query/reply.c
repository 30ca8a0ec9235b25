/* Runs a request, and wraps its answer or its failure in what every reply has. */
#include <string.h>

#include "query/answers.h"
#include "query/numbering.h"
#include "render/destination.h"
#include "render/write.h"

#define SCHEMA 1

static json_t *number_or_null(int64_t number)
{
	return number < 0 ? json_null() : json_integer(number);
}

json_t *pv_moment_details(const struct pv_session_moment *moment)
{
	if (!moment->name)
		return json_null();
	return json_pack("{so so so so so so}", "collections", number_or_null(moment->collections),
			 "gc", number_or_null(moment->gc), "live_bytes",
			 number_or_null(moment->live_bytes), "event", number_or_null(moment->event),
			 "thread", number_or_null(moment->thread), "cause",
			 pv_json_string(*moment->cause ? moment->cause : NULL));
}

static json_t *warning_list(const struct pv_text *warnings)
{
	json_t *list = warnings->failed ? NULL : json_array();
	for (const char *line = warnings->data; list && line && *line;) {
		size_t length = strcspn(line, "\n");
		if (json_array_append_new(list, pv_json_bytes(line, length))) {
			json_decref(list);
			return NULL;
		}
		line += length + (line[length] == '\n');
	}
	return list;
}

static json_t *envelope(const struct pv_answer_notes *notes)
{
	return json_pack("{si so so sb so so}", "schema", SCHEMA, "moment",
			 pv_json_string(notes->moment.name), "moment_details",
			 pv_moment_details(&notes->moment), "partial", notes->partial, "warnings",
			 warning_list(&notes->warnings), "assumed_layout",
			 pv_json_string(notes->assumed_layout));
}

static int append_json(const char *bytes, size_t size, void *out)
{
	pv_text_append(out, bytes, size);
	return 0;
}

/* In ASCII, which no terminal and no character set of GDB's can take amiss. */
static void write_json(const json_t *document, struct pv_text *out)
{
	if (json_dump_callback(document, append_json, out, JSON_INDENT(2) | JSON_ENSURE_ASCII))
		out->failed = true;
	pv_text_printf(out, "\n");
}

static void write_warnings(const json_t *document, struct pv_text *err)
{
	const json_t *warnings = json_object_get(document, "warnings");
	for (size_t i = 0; i < json_array_size(warnings); i++) {
		pv_text_printf(err, "Warning: ");
		pv_write_safe(err, json_string_value(json_array_get(warnings, i)));
		pv_text_printf(err, "\n");
	}
}

static void write_moment(const json_t *document, struct pv_text *out)
{
	const json_t *details = json_object_get(document, "moment_details");
	pv_text_printf(out, "Moment: ");
	pv_write_key(out, document, "moment");
	if (pv_json_get_string(details, "cause")) {
		pv_text_printf(out, " (");
		pv_write_key(out, details, "cause");
		pv_text_printf(out, ")");
	}
	if (json_is_integer(json_object_get(details, "live_bytes"))) {
		pv_text_printf(out, " (gc:%" PRIu64 ")", pv_json_get_count(details, "gc"));
	} else if (!json_is_integer(json_object_get(details, "gc")) &&
		   json_is_integer(json_object_get(details, "collections"))) {
		pv_text_printf(out, ", after ");
		pv_write_counted(out, pv_json_get_count(details, "collections"), "collection");
	}
	if (pv_json_get_string(document, "assumed_layout"))
		pv_text_printf(out, ". The layout of %s is assumed",
			       pv_json_get_string(document, "assumed_layout"));
	pv_text_printf(out, ".%s\n",
		       json_is_true(json_object_get(document, "partial"))
			       ? " This answer is partial."
			       : "");
}

static void fail(struct pv_reply *reply, const struct pv_answer_notes *notes,
		 struct pv_error *error, bool json)
{
	json_t *document = envelope(notes);
	json_object_set_new(document, "error",
			    json_pack("{ss so}", "code", pv_error_code_name(error->code), "message",
				      pv_json_string(error->message)));
	if (json)
		write_json(document, &reply->out);
	write_warnings(document, &reply->err);
	pv_write_safe_lines(&reply->err, error->message);
	pv_text_printf(&reply->err, "\n");
	reply->status = error->code == PV_ERR_USAGE ? 2 : 1;
	json_decref(document);
	pv_error_free(error);
}

void pv_reply_failure(struct pv_reply *reply, struct pv_error *error, bool json)
{
	fail(reply, &(struct pv_answer_notes){0}, error, json);
}

void pv_reply_document(struct pv_reply *reply, json_t *keys)
{
	json_t *document = envelope(&(struct pv_answer_notes){0});
	if (json_object_update_missing(document, keys))
		pv_reply_failure(reply, pv_error_no_memory(), true);
	else
		write_json(document, &reply->out);
	json_decref(document);
	json_decref(keys);
}

/* Takes the reference to `document`. */
static void succeed(const struct pv_request *request, json_t *document, struct pv_reply *reply)
{
	bool json = pv_request_option(request, "json");
	if (json) {
		write_json(document, &reply->out);
	} else {
		const char *output = pv_request_option(request, "output");
		struct pv_text *text =
			output && pv_names_stdout(output) ? &reply->err : &reply->out;
		request->query->write_text(document, text);
		write_moment(document, text);
	}
	write_warnings(document, &reply->err);
	if (request->query->status)
		reply->status = request->query->status(document);
	json_decref(document);
	if (!reply->out.failed)
		return;
	pv_reply_deinit(reply);
	pv_reply_failure(reply, pv_error_no_memory(), json);
}

/* Gives the whole document, or else NULL with the failure in `reply`. */
static json_t *ask(const struct pv_request *request, struct pv_session *session,
		   struct pv_reply *reply)
{
	struct pv_answer_notes notes;
	json_t *answer = json_object();
	pv_session_begin_answer(session);
	if (pv_request_option(request, "no-values"))
		pv_session_hide_values(session);
	if (pv_request_spans_run(request))
		pv_session_need_no_heap(session);
	struct pv_error *error =
		answer ? request->query->answer(session, request, answer) : pv_error_no_memory();
	pv_session_end_answer(session, request->query->moves, &notes);
	json_t *document = error ? NULL : envelope(&notes);
	if (!error && json_object_update_missing(document, answer))
		error = pv_error_no_memory();
	if (error) {
		json_decref(document);
		document = NULL;
		fail(reply, &notes, error, pv_request_option(request, "json"));
	}
	pv_text_deinit(&notes.warnings);
	json_decref(answer);
	return document;
}

static struct pv_error *announce(const struct pv_request *request, struct pv_session *session,
				 enum pv_journey journey)
{
	const struct pv_query *query = request->query;
	return query->announce ? query->announce(session, request, journey) : NULL;
}

static void answer_here(const struct pv_request *request, struct pv_session *session,
			struct pv_reply *reply)
{
	pv_session_assume_layout(session, pv_request_option(request, "assume-layout"));
	json_t *document = ask(request, session, reply);
	if (!document)
		return;
	succeed(request, json_incref(document), reply);
	if (pv_session_results(session))
		pv_number_results(request, document, pv_session_results(session), reply);
	json_decref(document);
}

void pv_request_answer(const struct pv_request *request, struct pv_session *session,
		       struct pv_reply *reply)
{
	if (pv_request_option(request, "help")) {
		pv_query_help(request->query, request->front_end, &reply->out);
		return;
	}
	struct pv_error *error = announce(request, session, PV_JOURNEY_NONE);
	if (error)
		pv_reply_failure(reply, error, pv_request_option(request, "json"));
	else
		answer_here(request, session, reply);
}

/* The target's warnings may be why the moment was not found, but there is no moment to report. */
void pv_reply_seek_failure(struct pv_reply *reply, struct pv_session *session,
			   struct pv_error *error, bool json)
{
	struct pv_answer_notes notes = {0};
	if (session)
		pv_session_end_answer(session, false, &notes);
	notes.moment.name = NULL;
	fail(reply, &notes, error, json);
	pv_text_deinit(&notes.warnings);
}

void pv_reply_moment(struct pv_reply *reply, struct pv_session *session)
{
	struct pv_answer_notes notes;
	pv_session_begin_answer(session);
	pv_session_end_answer(session, false, &notes);
	json_t *document = envelope(&notes);
	write_moment(document, &reply->out);
	write_warnings(document, &reply->err);
	json_decref(document);
	pv_text_deinit(&notes.warnings);
}

bool pv_reply_is_json(const struct pv_reply *reply)
{
	return reply->out.data && !strncmp(reply->out.data, "{\n", 2);
}

static struct pv_error *announce_and_seek(const struct pv_request *request,
					  struct pv_session *session, const char *moment)
{
	bool is_end = moment && !strcmp(moment, "end");
	PV_TRY(announce(request, session, is_end ? PV_JOURNEY_TO_END : PV_JOURNEY_ELSEWHERE));
	return pv_session_seek(session, moment);
}

static json_t *seek_and_ask(const struct pv_request *request, struct pv_session *session,
			    struct pv_reply *reply)
{
	struct pv_error *error;
	if (pv_session_has_moments(session))
		error = announce_and_seek(request, session, pv_request_moment(request));
	else if (pv_request_option(request, "at"))
		error = pv_error(
			PV_ERR_NO_RECORDING,
			"--at needs a recording, and %s has only its present moment. Leave --at "
			"out, or make one with `provenance record`.",
			request->target);
	else
		error = announce(request, session, PV_JOURNEY_NONE);
	if (error) {
		pv_reply_seek_failure(reply, session, error, pv_request_option(request, "json"));
		return NULL;
	}
	json_t *document = ask(request, session, reply);
	if (document)
		pv_answer_remember(session, request, document);
	return document;
}

bool pv_request_answer_at(const struct pv_request *request, struct pv_session *session,
			  const char *moment, struct pv_reply *reply)
{
	if (pv_request_option(request, "help")) {
		pv_request_answer(request, NULL, reply);
		return false;
	}
	struct pv_error *error = announce_and_seek(request, session, moment);
	if (error) {
		pv_reply_seek_failure(reply, session, error, pv_request_option(request, "json"));
		return false;
	}
	answer_here(request, session, reply);
	return true;
}

void pv_request_seek_and_answer(const struct pv_request *request, struct pv_session *session,
				struct pv_reply *reply)
{
	pv_request_answer_at(request, session, pv_request_moment(request), reply);
}

void pv_request_run(const struct pv_request *request, struct pv_progress *progress,
		    struct pv_reply *reply)
{
	if (pv_request_option(request, "help")) {
		pv_request_answer(request, NULL, reply);
		return;
	}
	struct pv_session *session;
	struct pv_error *error = pv_session_open(request->target, pv_request_option(request, "exe"),
						 progress, &session);
	if (error) {
		pv_reply_failure(reply, error, pv_request_option(request, "json"));
		return;
	}
	if (request->query->sweeps)
		pv_session_only_sweep(session);
	json_t *document = pv_answer_recall(session, request);
	if (!document)
		document = seek_and_ask(request, session, reply);
	pv_session_destroy(session);
	if (document)
		succeed(request, document, reply);
}

void pv_reply_deinit(struct pv_reply *reply)
{
	pv_text_deinit(&reply->out);
	pv_text_deinit(&reply->err);
	pv_vec_deinit(&reply->numbered);
}
