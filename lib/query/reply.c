/* Runs a request, and wraps its answer or its failure in what every reply has. */
#include <string.h>

#include "query/request.h"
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
	return json_pack("{si so so sb so}", "schema", SCHEMA, "moment",
			 pv_json_string(notes->moment.name), "moment_details",
			 pv_moment_details(&notes->moment), "partial", notes->partial, "warnings",
			 warning_list(&notes->warnings));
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

static void write_moment(const struct pv_answer_notes *notes, struct pv_text *out)
{
	const struct pv_session_moment *moment = &notes->moment;
	pv_text_printf(out, "Moment: ");
	pv_write_safe(out, moment->name);
	if (*moment->cause)
		pv_text_printf(out, " (%s)", moment->cause);
	if (moment->live_bytes >= 0) {
		pv_text_printf(out, " (gc:%" PRId64 ")", moment->gc);
	} else if (moment->gc < 0 && moment->collections >= 0) {
		pv_text_printf(out, ", after ");
		pv_write_counted(out, (uint64_t)moment->collections, "collection");
	}
	pv_text_printf(out, ".%s\n", notes->partial ? " This answer is partial." : "");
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

static struct pv_error *succeed(const struct pv_request *request, json_t *answer,
				const struct pv_answer_notes *notes, struct pv_reply *reply)
{
	json_t *document = envelope(notes);
	if (json_object_update_missing(document, answer)) {
		json_decref(document);
		return pv_error_no_memory();
	}
	if (pv_request_option(request, "json")) {
		write_json(document, &reply->out);
	} else {
		request->query->write_text(document, &reply->out);
		write_moment(notes, &reply->out);
	}
	write_warnings(document, &reply->err);
	json_decref(document);
	if (!reply->out.failed)
		return NULL;
	pv_reply_deinit(reply);
	return pv_error_no_memory();
}

void pv_request_answer(const struct pv_request *request, struct pv_session *session,
		       struct pv_reply *reply)
{
	if (pv_request_option(request, "help")) {
		pv_query_help(request->query, request->front_end, &reply->out);
		return;
	}
	struct pv_answer_notes notes;
	json_t *answer = json_object();
	pv_session_begin_answer(session);
	struct pv_error *error =
		answer ? request->query->answer(session, request, answer) : pv_error_no_memory();
	pv_session_end_answer(session, request->query->moves, &notes);
	if (!error)
		error = succeed(request, answer, &notes, reply);
	if (error)
		fail(reply, &notes, error, pv_request_option(request, "json"));
	pv_text_deinit(&notes.warnings);
	json_decref(answer);
}

/* The target's warnings may be why the moment was not found, but there is no moment to report. */
static void fail_to_seek(const struct pv_request *request, struct pv_session *session,
			 struct pv_error *error, struct pv_reply *reply)
{
	struct pv_answer_notes notes;
	pv_session_end_answer(session, false, &notes);
	notes.moment.name = NULL;
	fail(reply, &notes, error, pv_request_option(request, "json"));
	pv_text_deinit(&notes.warnings);
}

void pv_request_run(const struct pv_request *request, struct pv_progress *progress,
		    struct pv_reply *reply)
{
	if (pv_request_option(request, "help")) {
		pv_request_answer(request, NULL, reply);
		return;
	}
	struct pv_session *session;
	const char *at = pv_request_option(request, "at");
	struct pv_error *error = pv_session_open(request->target, pv_request_option(request, "exe"),
						 progress, &session);
	if (error) {
		pv_reply_failure(reply, error, pv_request_option(request, "json"));
		return;
	}
	if (pv_session_has_moments(session))
		error = pv_session_seek(session, at);
	else if (at)
		error = pv_error(
			PV_ERR_NO_RECORDING,
			"--at needs a recording, and %s has only its present moment. Leave --at "
			"out, or make one with `provenance record`.",
			request->target);
	if (error)
		fail_to_seek(request, session, error, reply);
	else
		pv_request_answer(request, session, reply);
	pv_session_destroy(session);
}

void pv_reply_deinit(struct pv_reply *reply)
{
	pv_text_deinit(&reply->out);
	pv_text_deinit(&reply->err);
}
