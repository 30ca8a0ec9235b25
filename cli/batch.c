/* Queries that GDB answers in batch mode: those on an rr trace, and those on the gdb timeline. */
#include <string.h>

#include "bridge/errand.h"
#include "commands.h"
#include "gdb.h"
#include "terminal.h"

struct batch {
	const struct pv_request *request;
	int argc;
	const char *const *argv;
	struct pv_child gdb;
	struct pv_text errand;
};

static bool is_on_rr_trace(const struct pv_request *request)
{
	return pv_is_rr_trace(pv_request_target(request));
}

static bool asks_for(const struct pv_request *request, const char *timeline)
{
	const char *asked = pv_request_option(request, "timeline");
	return asked && !strcmp(asked, timeline);
}

bool pv_query_needs_gdb(const struct pv_request *request)
{
	return !pv_request_option(request, "help") && !pv_request_option(request, "exe") &&
	       (asks_for(request, "gdb") || is_on_rr_trace(request));
}

static struct pv_error *prepare_rr_trace(struct batch *batch)
{
	struct pv_rr_trace trace;
	if (asks_for(batch->request, "direct"))
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"An rr trace has no direct timeline. Leave out --timeline, or record "
			"the program with `provenance record`, without `--engine rr`.");
	PV_TRY(pv_rr_open(pv_request_target(batch->request), &trace));
	pv_errand_seek_and_ask(&batch->errand, trace.ending, batch->argc, batch->argv);
	return pv_gdb_on_rr_trace(&trace, &batch->gdb);
}

/* Finds the moment first, so that a bad target or moment fails as it does for any other query. */
static struct pv_error *prepare_recording(struct batch *batch)
{
	const char *directory = pv_request_target(batch->request);
	struct pv_session *session;
	struct pv_timeline *timeline;
	struct pv_answer_notes notes = {0};
	PV_TRY(pv_session_open(directory, NULL, pv_terminal_progress(), &session));
	struct pv_error *error = pv_session_timeline(session, &timeline);
	if (!error)
		error = pv_session_seek(session, pv_request_option(batch->request, "at"));
	if (!error) {
		pv_session_begin_answer(session);
		pv_session_end_answer(session, false, &notes);
		pv_errand_ask(&batch->errand, &notes, batch->argc, batch->argv);
		error = pv_gdb_on_recording(directory, notes.moment.name, &batch->gdb);
	}
	pv_text_deinit(&notes.warnings);
	pv_session_destroy(session);
	return error;
}

int pv_command_ask_gdb(const struct pv_request *request, int argc, const char *const *argv)
{
	struct batch batch = {.request = request, .argc = argc, .argv = argv};
	struct pv_reply reply = {0};
	struct pv_error *error =
		is_on_rr_trace(request) ? prepare_rr_trace(&batch) : prepare_recording(&batch);
	if (!error)
		error = pv_gdb_run_errand(&batch.gdb, &batch.errand, NULL, &reply);
	pv_text_deinit(&batch.errand);
	return error ? pv_terminal_fail(error, pv_request_option(request, "json"))
		     : pv_terminal_reply(&reply);
}
