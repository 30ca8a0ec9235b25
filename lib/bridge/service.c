#include "bridge/service.h"

#include <string.h>

#include "bridge/exchange.h"
#include "query/query.h"
#include "replay/play/replay.h"
#include "replay/remote/remote.h"
#include "replay/remote/sysroot.h"
#include "session/results.h"

struct service {
	const struct pv_service_options *options;
	struct pv_remote *remote;
	struct pv_progress progress;
	struct pv_session *session;
	struct pv_results results;
	bool answering, cancelled;
};

/* Empties `message`. `response` is left empty if GDB has turned to something else. */
static void converse(struct service *service, struct pv_text *message, bool at_rest,
		     pv_fields *response)
{
	const char *request = pv_remote_converse(service->remote, message, at_rest);
	pv_text_deinit(message);
	if (request && !pv_fields_parse(request, response))
		pv_fields_deinit(response);
}

static bool report_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
	struct service *service = context;
	if (!service->answering)
		return pv_remote_may_go_on(service->remote);
	if (service->cancelled)
		return false;
	struct pv_text message = {0};
	pv_fields response = {0};
	pv_field_add(&message, PV_EXCHANGE_WORKING);
	pv_field_add(&message, "%s", activity);
	pv_field_add(&message, "%" PRIu64, done);
	pv_field_add(&message, "%" PRIu64, total);
	converse(service, &message, false, &response);
	service->cancelled = strcmp(pv_field(&response, 0), PV_EXCHANGE_GO_ON) != 0;
	pv_fields_deinit(&response);
	return !service->cancelled;
}

/* A query reads its operands before it moves, so GDB finds the program where it left it. */
static struct pv_error *evaluate(void *context, const char *expression, uint64_t *value)
{
	struct service *service = context;
	struct pv_text message = {0};
	pv_fields response = {0};
	pv_field_add(&message, PV_EXCHANGE_EVALUATE);
	pv_field_add(&message, "%s", expression);
	service->answering = false;
	converse(service, &message, true, &response);
	service->answering = true;
	struct pv_error *error = NULL;
	if (!strcmp(pv_field(&response, 0), PV_EXCHANGE_VALUE))
		*value = strtoull(pv_field(&response, 1), NULL, 10);
	else if (!strcmp(pv_field(&response, 0), PV_EXCHANGE_ERROR))
		error = pv_exchange_error(pv_field(&response, 1), pv_field(&response, 2));
	else
		error = pv_error(PV_ERR_CANCELLED, "Cancelled.");
	pv_fields_deinit(&response);
	return error;
}

/* True if the program is now at another moment. */
static bool ask(struct service *service, int argc, const char *const *argv, struct pv_reply *reply)
{
	struct pv_request *request;
	struct pv_error *error = pv_request_parse(PV_FRONT_GDB, argc, argv, &request);
	if (error) {
		pv_reply_failure(reply, error, pv_arguments_want_json(argc, argv));
		return false;
	}
	service->answering = true;
	service->cancelled = false;
	pv_request_answer(request, service->session, reply);
	service->answering = false;
	bool moved = pv_request_query(request)->moves && !reply->status;
	pv_request_destroy(request);
	return moved;
}

static bool answer(void *context, const char *request, struct pv_text *message)
{
	pv_fields words = {0};
	bool moved = false;
	if (pv_fields_parse(request, &words) && words.count > 1 &&
	    !strcmp(words.items[0], PV_EXCHANGE_ASK)) {
		struct pv_reply reply = {0};
		moved = ask(context, (int)words.count - 1, (const char *const *)words.items + 1,
			    &reply);
		pv_field_add(message, PV_EXCHANGE_DONE);
		pv_field_add(message, "%d", reply.status);
		pv_field_add(message, "%s", reply.out.data ? reply.out.data : "");
		pv_field_add(message, "%s", reply.err.data ? reply.err.data : "");
		pv_vec_each(numbered, &reply.numbered)
			pv_field_add(message, "%zu %" PRIu64 " %" PRIu64, numbered->line,
				     numbered->number, numbered->address);
		pv_reply_deinit(&reply);
	}
	pv_fields_deinit(&words);
	return moved;
}

static void notify(void *context, const char *message)
{
	const struct service *service = context;
	service->options->notify(message);
}

/* While GDB waits for a query's answer, it keeps whatever this process prints to itself. */
static void give_notice(void *context, const char *sentence)
{
	struct service *service = context;
	struct pv_text message = {0};
	pv_fields response = {0};
	if (!service->answering || service->cancelled) {
		notify(context, sentence);
		return;
	}
	pv_field_add(&message, PV_EXCHANGE_NOTICE);
	pv_field_add(&message, "%s", sentence);
	converse(service, &message, false, &response);
	service->cancelled = strcmp(pv_field(&response, 0), PV_EXCHANGE_GO_ON) != 0;
	pv_fields_deinit(&response);
}

static struct pv_error *serve(struct service *service)
{
	const struct pv_service_options *options = service->options;
	struct pv_remote_handler handler = {answer, notify, service};
	PV_TRY(pv_remote_create(options->in, options->out, &handler, &service->remote));
	struct pv_session *session;
	PV_TRY(pv_session_open(options->recording, NULL, &service->progress, &session));
	service->session = session;
	pv_session_lend_results(session, &service->results);
	pv_session_set_evaluator(session,
				 &(struct pv_host){.evaluate = evaluate, .context = service});
	struct pv_timeline *timeline;
	PV_TRY(pv_session_timeline(session, &timeline));
	if (options->moment)
		PV_TRY(pv_session_seek(session, options->moment));
	if (options->sysroot)
		PV_TRY(pv_sysroot_fill(options->sysroot, pv_replay_info(timeline)));
	return pv_remote_serve(service->remote, timeline);
}

struct pv_error *pv_serve_recording(const struct pv_service_options *options)
{
	struct service service = {.options = options};
	service.progress = (struct pv_progress){
		.report = report_progress, .context = &service, .notice = give_notice};
	struct pv_error *error = serve(&service);
	pv_session_destroy(service.session);
	pv_results_deinit(&service.results);
	pv_remote_destroy(service.remote);
	return error;
}
