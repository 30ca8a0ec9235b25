#include <stdio.h>
#include <string.h>

#include "bridge/debugger.h"
#include "bridge/exchange.h"
#include "query/complete.h"
#include "query/numbering.h"

void pv_bridge_fail(struct pv_bridge *bridge, const char *code, const char *message)
{
	pv_error_free(bridge->failure);
	bridge->failure = pv_exchange_error(code, message);
}

struct pv_error *pv_bridge_result(struct pv_bridge *bridge, bool succeeded)
{
	if (succeeded)
		return NULL;
	struct pv_error *error = bridge->failure;
	bridge->failure = NULL;
	return error ? error : pv_error(PV_ERR_DEBUGGER, "GDB failed, and gave no reason.");
}

static bool report_progress(void *context, const char *activity, uint64_t done, uint64_t total)
{
	const struct pv_bridge *bridge = context;
	return bridge->debugger.progress(activity, done, total);
}

static struct pv_error *evaluate(void *context, const char *expression, uint64_t *value)
{
	struct pv_bridge *bridge = context;
	return pv_bridge_result(bridge, bridge->debugger.evaluate(expression, value));
}

struct pv_bridge *pv_bridge_create(const struct pv_debugger *debugger, enum pv_debuggee debuggee)
{
	struct pv_bridge *bridge = calloc(1, sizeof(*bridge));
	if (!bridge)
		return NULL;
	bridge->debugger = *debugger;
	bridge->debuggee = debuggee;
	bridge->progress = (struct pv_progress){.report = report_progress, .context = bridge};
	pv_gdb_target_init(&bridge->target, bridge);
	pv_gdb_timeline_init(&bridge->timeline, bridge);
	return bridge;
}

void pv_bridge_destroy(struct pv_bridge *bridge)
{
	if (!bridge)
		return;
	pv_session_destroy(bridge->session);
	pv_results_deinit(&bridge->results);
	pv_gdb_target_deinit(&bridge->target);
	pv_reply_deinit(&bridge->reply);
	pv_error_free(bridge->failure);
	free(bridge);
}

struct pv_error *pv_bridge_open_session(struct pv_bridge *bridge, bool expressions)
{
	bool reversible = bridge->debuggee != PV_DEBUGGEE_PLAIN;
	struct pv_host host = {.target = &bridge->target.base,
			       .timeline = reversible ? &bridge->timeline.base : NULL,
			       .evaluate = expressions ? evaluate : NULL,
			       .context = bridge};
	if (!bridge->session) {
		struct pv_session *session;
		PV_TRY(pv_session_host(&host, &bridge->progress, &session));
		bridge->session = session;
		if (bridge->debuggee != PV_DEBUGGEE_OUR_REPLAY)
			pv_session_lend_results(session, &bridge->results);
	}
	pv_session_set_evaluator(bridge->session, &host);
	return NULL;
}

struct pv_error *pv_bridge_begin(struct pv_bridge *bridge)
{
	PV_TRY(pv_gdb_target_refresh(&bridge->target));
	return pv_bridge_result(bridge, bridge->debugger.is_at_end(&bridge->timeline.at_end));
}

struct pv_bridge_reply pv_bridge_end(struct pv_bridge *bridge, struct pv_error *error, bool json,
				     bool moves)
{
	if (error) {
		pv_reply_deinit(&bridge->reply);
		bridge->reply = (struct pv_reply){0};
		pv_reply_failure(&bridge->reply, error, json);
	}
	return (struct pv_bridge_reply){
		bridge->reply.out.data,	      bridge->reply.err.data,
		bridge->reply.status,	      moves && !bridge->reply.status,
		bridge->reply.numbered.items, bridge->reply.numbered.count};
}

static bool asks_for(const struct pv_request *request, const char *timeline)
{
	const char *asked = pv_request_option(request, "timeline");
	return asked && !strcmp(asked, timeline);
}

static struct pv_error *answer(struct pv_bridge *bridge, const struct pv_request *request, int argc,
			       const char *const *argv)
{
	if (pv_request_option(request, "help")) {
		pv_request_answer(request, NULL, &bridge->reply);
		return NULL;
	}
	PV_TRY(pv_bridge_begin(bridge));
	if (bridge->debuggee == PV_DEBUGGEE_OUR_REPLAY && !asks_for(request, "gdb")) {
		PV_TRY(pv_bridge_forward(bridge, argc, argv));
		bool moved = pv_request_query(request)->moves && !bridge->reply.status;
		return moved ? pv_gdb_catch_up(bridge) : NULL;
	}
	if (bridge->debuggee == PV_DEBUGGEE_REVERSIBLE && asks_for(request, "direct"))
		return pv_error(PV_ERR_UNSUPPORTED,
				"Only the built-in replayer has the direct timeline. Leave out "
				"--timeline to use GDB's own reverse execution.");
	PV_TRY(pv_bridge_open_session(bridge, true));
	pv_request_answer(request, bridge->session, &bridge->reply);
	return NULL;
}

void pv_bridge_ask(struct pv_bridge *bridge, int argc, const char *const *argv, bool changed,
		   bool margin, struct pv_bridge_reply *reply)
{
	pv_reply_deinit(&bridge->reply);
	bridge->reply = (struct pv_reply){0};
	bridge->target.base.epoch += changed;

	struct pv_request *request;
	struct pv_error *error = pv_request_parse(PV_FRONT_GDB, argc, argv, &request);
	bool moves =
		!error && pv_request_query(request)->moves && !pv_request_option(request, "help");
	if (!error) {
		error = answer(bridge, request, argc, argv);
		pv_request_destroy(request);
	}
	if (margin)
		pv_label_results(&bridge->reply, PV_RESULT_VARIABLE);
	*reply = pv_bridge_end(bridge, error, pv_arguments_want_json(argc, argv), moves);
}

size_t pv_bridge_complete(int argc, const char *const *argv, const char *census, char *buffer,
			  size_t size)
{
	static const char *const needs[] = {"", "files", "types", "types"};
	struct pv_completion completion = {.prefix = argv[argc - 1]};
	struct pv_text lines = {0};
	pv_complete(PV_FRONT_GDB, argc - 1, argv, &completion);
	pv_complete_types(&completion, census);
	pv_text_printf(&lines, "%s", needs[completion.need]);
	pv_vec_each(word, &completion.words)
		pv_text_printf(&lines, "\n%s", *word);
	size_t length = (size_t)snprintf(buffer, size, "%s", lines.data ? lines.data : "");
	pv_text_deinit(&lines);
	pv_completion_deinit(&completion);
	return length;
}

const char *pv_bridge_register_name(size_t index)
{
	return index < PV_REG_COUNT ? pv_reg_name((enum pv_reg)index) : NULL;
}

static const struct pv_query *query_at(size_t index)
{
	const struct pv_query *const *query = pv_queries;
	for (; *query && index; index--)
		query++;
	return *query;
}

const char *pv_bridge_query_name(size_t index)
{
	const struct pv_query *query = query_at(index);
	return query ? query->name : NULL;
}

size_t pv_bridge_query_help(size_t index, char *buffer, size_t size)
{
	const struct pv_query *query = query_at(index);
	struct pv_text help = {0};
	if (query)
		pv_query_help(query, PV_FRONT_GDB, &help);
	int length = snprintf(buffer, size, "%s", help.data ? help.data : "");
	pv_text_deinit(&help);
	return (size_t)length;
}
