#include "replay/remote/server.h"

#include <string.h>

void pv_remote_reply_ok(struct pv_text *reply, bool ok)
{
	pv_text_printf(reply, "%s", ok ? "OK" : "E01");
}

bool pv_remote_could_read(struct pv_remote *remote, struct pv_error *error)
{
	if (error && error->code != PV_ERR_FAULT)
		remote->handler.notify(remote->handler.context, error->message);
	return pv_succeeded(error);
}

void pv_remote_refuse(struct pv_remote *remote, struct pv_error *error, struct pv_text *reply)
{
	remote->handler.notify(remote->handler.context, error->message);
	pv_error_free(error);
	pv_remote_reply_ok(reply, false);
}

static void list_features(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	pv_text_printf(reply,
		       "PacketSize=%x;QStartNoAckMode+;QPassSignals+;multiprocess+;swbreak+;"
		       "hwbreak+;vContSupported+;ConditionalBreakpoints+;ReverseContinue+;"
		       "ReverseStep+;qXfer:features:read+;qXfer:auxv:read+;qXfer:exec-file:read+",
		       PV_PACKET_LIMIT);
}

static void stop_acks(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	remote->link.no_acks = true;
	pv_remote_reply_ok(reply, true);
}

/* GDB kills the process before each `run`, so the replay has to outlive this. */
static void let_go(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	remote->gone = true;
	pv_remote_clear_breakpoints(remote);
	pv_remote_reply_ok(reply, true);
}

static void answer_request(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	if (remote->handler.answer(remote->handler.context, args, reply))
		remote->restarted = true;
}

/* A name that ends in "*" is followed by arguments. */
static const struct packet_kind {
	const char *name;
	pv_packet_handler *handle;
	const char *fixed_reply;
	bool only_reads;
} kinds[] = {
	{"g", pv_remote_read_registers, NULL, true},
	{"p*", pv_remote_read_register, NULL, true},
	{"m*", pv_remote_read_memory, NULL, true},
	{"Hg*", pv_remote_set_read_thread, NULL, true},
	{"T*", pv_remote_thread_alive, NULL, true},
	{"qC", pv_remote_current_thread, NULL, true},
	{"qfThreadInfo", pv_remote_list_threads, NULL, true},
	{"qsThreadInfo", NULL, "l", true},
	{"qXfer:*", pv_remote_transfer, NULL, true},
	{"Z*", pv_remote_insert, NULL, false},
	{"z*", pv_remote_remove, NULL, false},
	{"Hc*", pv_remote_set_step_thread, NULL, false},
	{"vCont?", NULL, "vCont;c;C;s;S", true},
	{"vCont;*", pv_remote_resume, NULL, false},
	{"c", pv_remote_continue, NULL, false},
	{"s", pv_remote_step, NULL, false},
	{"bc", pv_remote_continue_back, NULL, false},
	{"bs", pv_remote_step_back, NULL, false},
	{"?", pv_remote_stop_reason, NULL, false},
	{"QPassSignals:*", pv_remote_pass_signals, NULL, false},
	{"qRRCmd:*", pv_remote_rr_command, NULL, false},
	{"vRun;*", pv_remote_restart, NULL, false},
	{PV_REMOTE_REQUEST "*", answer_request, NULL, false},
	{"P*", pv_remote_write_register, NULL, false},
	{"G*", pv_remote_write_register, NULL, false},
	{"M*", pv_remote_write_memory, NULL, false},
	{"qSupported*", list_features, NULL, false},
	{"QStartNoAckMode", stop_acks, NULL, false},
	{"vKill;*", let_go, NULL, false},
	{"D*", let_go, NULL, false},
	{"!", NULL, "OK", false},
	{"qAttached*", NULL, "1", true},
	{"qSymbol:*", NULL, "OK", true},
	/* Or GDB would look in this machine's /proc, where the recorded pid is someone else's. */
	{"vFile:setfs:*", NULL, "F0", true},
	{"vFile:*", NULL, "F-1,2", true},
};

static const struct packet_kind *classify(const char *packet, const char **args)
{
	static const struct packet_kind unknown = {"", NULL, "", true};
	for (const struct packet_kind *kind = kinds; kind < kinds + PV_COUNT(kinds); kind++) {
		size_t length = strcspn(kind->name, "*");
		if (!strncmp(packet, kind->name, length) &&
		    (kind->name[length] || !packet[length])) {
			*args = packet + length;
			return kind;
		}
	}
	*args = "";
	return &unknown;
}

static void serve_packet(struct pv_remote *remote, const char *packet)
{
	const char *args;
	const struct packet_kind *kind = classify(packet, &args);
	struct pv_text reply = {0};
	remote->reply_due = true;
	if (kind->handle)
		kind->handle(remote, args, &reply);
	else
		pv_text_printf(&reply, "%s", kind->fixed_reply);
	if (remote->reply_due)
		pv_link_send(&remote->link, &reply);
	remote->reply_due = false;
	pv_text_deinit(&reply);
}

const char *pv_remote_converse(struct pv_remote *remote, const struct pv_text *reply, bool at_rest)
{
	if (!remote->reply_due)
		return NULL;
	pv_link_send(&remote->link, reply);
	remote->reply_due = false;
	for (const char *packet, *args; (packet = pv_link_receive(&remote->link));) {
		const struct packet_kind *kind = classify(packet, &args);
		if (kind->handle == answer_request) {
			remote->reply_due = true;
			return args;
		}
		if (!at_rest || !kind->only_reads) {
			remote->link.held = true;
			break;
		}
		serve_packet(remote, packet);
	}
	return NULL;
}

bool pv_remote_may_go_on(struct pv_remote *remote)
{
	/* Reading on would overwrite the packet that is being answered, which a run is done with.
	 */
	if (remote->reply_due && !remote->running)
		return true;
	pv_link_poll(&remote->link);
	return !remote->link.closed && !(remote->running && remote->link.interrupted);
}

struct pv_error *pv_remote_serve(struct pv_remote *remote, struct pv_timeline *timeline)
{
	remote->timeline = timeline;
	PV_TRY(timeline->ops->mark(timeline, &remote->start));
	for (const char *packet; (packet = pv_link_receive(&remote->link));)
		serve_packet(remote, packet);
	pv_remote_clear_breakpoints(remote);
	pv_remote_clear_checkpoints(remote);
	timeline->ops->release(timeline, remote->start);
	return NULL;
}

struct pv_error *pv_remote_create(int in, int out, const struct pv_remote_handler *handler,
				  struct pv_remote **remote)
{
	*remote = calloc(1, sizeof(**remote));
	if (!*remote)
		return pv_error_no_memory();
	(*remote)->link.in = in;
	(*remote)->link.out = out;
	(*remote)->handler = *handler;
	return NULL;
}

void pv_remote_destroy(struct pv_remote *remote)
{
	if (remote)
		pv_link_deinit(&remote->link);
	free(remote);
}
