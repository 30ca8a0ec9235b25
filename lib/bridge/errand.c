#include "bridge/errand.h"

#include <stdio.h>
#include <string.h>

#include "bridge/debugger.h"
#include "replay/remote/remote.h"

#define GO "go"
#define SEEK_AND_ASK "seek"
#define ASK "ask"

/* The fields of GO and SEEK_AND_ASK, and of ASK. The first of each is its kind. */
enum {
	HOW = 1,
	STATUS,
	AFTER_ENDING
};
enum {
	NAME = 1,
	EVENT,
	GC,
	LIVE_BYTES,
	CAUSE,
	WARNINGS,
	AFTER_MOMENT
};

static void add_words(struct pv_text *errand, int argc, const char *const *argv)
{
	for (int i = 0; i < argc; i++)
		pv_field_add(errand, "%s", argv[i]);
}

static void start(struct pv_text *errand, const char *kind, struct pv_run_ending ending)
{
	pv_field_add(errand, "%s", kind);
	pv_field_add(errand, "%d", ending.how);
	pv_field_add(errand, "%d", ending.status);
}

void pv_errand_go(struct pv_text *errand, struct pv_run_ending ending, const char *moment)
{
	start(errand, GO, ending);
	add_words(errand, moment != NULL, &moment);
}

void pv_errand_seek_and_ask(struct pv_text *errand, struct pv_run_ending ending, int argc,
			    const char *const *argv)
{
	start(errand, SEEK_AND_ASK, ending);
	add_words(errand, argc, argv);
}

void pv_errand_ask(struct pv_text *errand, const struct pv_answer_notes *notes, int argc,
		   const char *const *argv)
{
	pv_field_add(errand, ASK);
	pv_field_add(errand, "%s", notes->moment.name);
	pv_field_add(errand, "%" PRId64, notes->moment.event);
	pv_field_add(errand, "%" PRId64, notes->moment.gc);
	pv_field_add(errand, "%" PRId64, notes->moment.live_bytes);
	pv_field_add(errand, "%s", notes->moment.cause);
	pv_field_add(errand, "%s", notes->warnings.data ? notes->warnings.data : "");
	add_words(errand, argc, argv);
}

static int64_t number(const pv_fields *fields, size_t index)
{
	return strtoll(pv_field(fields, index), NULL, 10);
}

static struct pv_error *host_run(struct pv_session *session, const pv_fields *fields)
{
	struct pv_hosted_run run = {
		.ending = {(enum pv_ending)number(fields, HOW), (int)number(fields, STATUS)},
		.event = pv_gdb_event,
		.time = pv_gdb_time};
	return pv_session_host_run(session, &run);
}

static struct pv_error *adopt_moment(struct pv_session *session, const pv_fields *fields)
{
	struct pv_session_moment moment = {.name = pv_field(fields, NAME),
					   .event = number(fields, EVENT),
					   .gc = number(fields, GC),
					   .live_bytes = number(fields, LIVE_BYTES)};
	(void)snprintf(moment.cause, sizeof(moment.cause), "%s", pv_field(fields, CAUSE));
	return pv_session_adopt_moment(session, &moment, pv_field(fields, WARNINGS));
}

static struct pv_error *go(struct pv_session *session, const pv_fields *fields)
{
	if (fields->count <= AFTER_ENDING)
		return NULL;
	PV_TRY(host_run(session, fields));
	return pv_session_seek(session, pv_field(fields, AFTER_ENDING));
}

static struct pv_error *ask(struct pv_bridge *bridge, const pv_fields *fields, bool *json)
{
	bool seeks = !strcmp(pv_field(fields, 0), SEEK_AND_ASK);
	size_t first = PV_MIN(fields->count, seeks ? (size_t)AFTER_ENDING : (size_t)AFTER_MOMENT);
	const char *const *argv = (const char *const *)fields->items + first;
	int argc = (int)(fields->count - first);
	struct pv_request *request;
	*json = pv_arguments_want_json(argc, argv);
	PV_TRY((seeks ? host_run : adopt_moment)(bridge->session, fields));
	PV_TRY(pv_request_parse(PV_FRONT_COMMAND_LINE, argc, argv, &request));
	(seeks ? pv_request_seek_and_answer : pv_request_answer)(request, bridge->session,
								 &bridge->reply);
	pv_request_destroy(request);
	return NULL;
}

static struct pv_error *run(struct pv_bridge *bridge, const pv_fields *fields, bool *json)
{
	PV_TRY(pv_bridge_begin(bridge));
	PV_TRY(pv_bridge_open_session(bridge, false));
	struct pv_error *error = strcmp(pv_field(fields, 0), GO) ? ask(bridge, fields, json)
								 : go(bridge->session, fields);
	pv_session_end_run(bridge->session);
	return error;
}

void pv_bridge_run_errand(struct pv_bridge *bridge, const char *errand,
			  struct pv_bridge_reply *reply)
{
	pv_fields fields = {0};
	bool json = false;
	pv_reply_deinit(&bridge->reply);
	bridge->reply = (struct pv_reply){0};
	struct pv_error *error = pv_fields_parse(errand, &fields) ? run(bridge, &fields, &json)
								  : pv_error_no_memory();
	pv_fields_deinit(&fields);
	*reply = pv_bridge_end(bridge, error, json, true);
	/* Nobody wants the start back, even after a failure. */
	reply->moved = true;
}
