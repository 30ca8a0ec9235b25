/* GDB's side of a query that our server answers. */
#include <string.h>

#include "bridge/debugger.h"
#include "bridge/exchange.h"
#include "replay/remote/remote.h"

/* Empties `message`. */
static struct pv_error *send_message(struct pv_bridge *bridge, struct pv_text *message,
				     pv_fields *answer)
{
	char *packet = message->failed ? NULL : pv_format(PV_REMOTE_REQUEST "%s", message->data);
	pv_text_deinit(message);
	if (!packet)
		return pv_error_no_memory();
	const char *reply;
	bool sent = bridge->debugger.exchange(packet, &reply);
	free(packet);
	PV_TRY(pv_bridge_result(bridge, sent));
	pv_fields_deinit(answer);
	if (!pv_fields_parse(reply, answer))
		pv_fields_deinit(answer);
	return NULL;
}

static uint64_t number_field(const pv_fields *fields, size_t index)
{
	return strtoull(pv_field(fields, index), NULL, 10);
}

static void give_value(struct pv_bridge *bridge, const char *expression, struct pv_text *message)
{
	uint64_t value = 0;
	struct pv_error *error =
		pv_bridge_result(bridge, bridge->debugger.evaluate(expression, &value));
	if (!error) {
		pv_field_add(message, PV_EXCHANGE_VALUE);
		pv_field_add(message, "%" PRIu64, value);
		return;
	}
	pv_field_add(message, PV_EXCHANGE_ERROR);
	pv_field_add(message, "%s", pv_error_code_name(error->code));
	pv_field_add(message, "%s", error->message);
	pv_error_free(error);
}

static struct pv_error *take_results(const pv_fields *answer, size_t first, struct pv_reply *reply)
{
	for (size_t i = first; i < answer->count; i++) {
		char *next = answer->items[i];
		struct pv_numbered numbered = {.line = strtoull(next, &next, 10)};
		numbered.number = strtoull(next, &next, 10);
		numbered.address = strtoull(next, &next, 10);
		if (!pv_vec_push(&reply->numbered, numbered))
			return pv_error_no_memory();
	}
	return NULL;
}

/* Leaves `message` empty if the exchange is over. */
static struct pv_error *react(struct pv_bridge *bridge, const pv_fields *answer,
			      struct pv_text *message)
{
	const char *kind = pv_field(answer, 0);
	if (!strcmp(kind, PV_EXCHANGE_WORKING)) {
		bool go_on = bridge->debugger.progress(pv_field(answer, 1), number_field(answer, 2),
						       number_field(answer, 3));
		pv_field_add(message, go_on ? PV_EXCHANGE_GO_ON : PV_EXCHANGE_CANCEL);
	} else if (!strcmp(kind, PV_EXCHANGE_NOTICE)) {
		bool shown = pv_succeeded(
			pv_bridge_result(bridge, bridge->debugger.notice(pv_field(answer, 1))));
		pv_field_add(message, shown ? PV_EXCHANGE_GO_ON : PV_EXCHANGE_CANCEL);
	} else if (!strcmp(kind, PV_EXCHANGE_EVALUATE)) {
		give_value(bridge, pv_field(answer, 1), message);
	} else if (!strcmp(kind, PV_EXCHANGE_DONE)) {
		bridge->reply.status = (int)number_field(answer, 1);
		pv_text_printf(&bridge->reply.out, "%s", pv_field(answer, 2));
		pv_text_printf(&bridge->reply.err, "%s", pv_field(answer, 3));
		return take_results(answer, 4, &bridge->reply);
	} else {
		return pv_error(PV_ERR_DEBUGGER,
				"The replay gave no answer to the query. Quit GDB, "
				"and start `provenance replay` again.");
	}
	return NULL;
}

struct pv_error *pv_bridge_forward(struct pv_bridge *bridge, int argc, const char *const *argv)
{
	struct pv_text message = {0};
	pv_field_add(&message, PV_EXCHANGE_ASK);
	for (int i = 0; i < argc; i++)
		pv_field_add(&message, "%s", argv[i]);
	pv_fields answer = {0};
	struct pv_error *error = NULL;
	while (!error && (message.length || message.failed)) {
		error = send_message(bridge, &message, &answer);
		if (!error)
			error = react(bridge, &answer, &message);
	}
	pv_fields_deinit(&answer);
	return error;
}
