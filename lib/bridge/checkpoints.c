/*
 * The gdb timeline's marks are rr's checkpoints. They are sent as bare packets, because rr's own
 * `restart` goes through GDB's `run`, which clears hit counts and deletes local watchpoints.
 */
#include <stdio.h>
#include <string.h>

#include "bridge/debugger.h"
#include "replay/remote/remote.h"

struct pv_mark {
	char number[24]; /* empty for the end of the recording */
};

static struct pv_error *exchange(struct pv_bridge *bridge, struct pv_text *packet,
				 const char **reply)
{
	struct pv_error *error =
		packet->failed
			? pv_error_no_memory()
			: pv_bridge_result(bridge, bridge->debugger.exchange(packet->data, reply));
	pv_text_deinit(packet);
	return error;
}

/* `fields` starts as {0}, and takes the reply as its first. */
static struct pv_error *ask_rr(struct pv_gdb_timeline *timeline, const char *name,
			       const char *argument, pv_fields *fields)
{
	struct pv_text packet = {0};
	pv_text_printf(&packet, "qRRCmd");
	if (timeline->dialect == PV_RR_HEX_COMMANDS)
		pv_field_add(&packet, "%s", name);
	else
		pv_text_printf(&packet, ":%s:-1", name);
	if (argument)
		pv_field_add(&packet, "%s", argument);
	const char *reply = "";
	PV_TRY(exchange(timeline->bridge, &packet, &reply));
	if (!pv_fields_parse(reply, fields))
		pv_fields_deinit(fields);
	return NULL;
}

/* rr reports failure as ordinary text, so the caller says what success starts with. */
static struct pv_error *rr_command(struct pv_gdb_timeline *timeline, const char *name,
				   const char *argument, const char *success,
				   struct pv_mark *number)
{
	pv_fields fields = {0};
	PV_TRY(ask_rr(timeline, name, argument, &fields));
	const char *text = pv_field(&fields, 0);
	struct pv_error *error = NULL;
	if (!pv_scan_literal(&text, success) ||
	    (number && sscanf(text, "%20[0-9]", number->number) != 1))
		error = pv_error(PV_ERR_DEBUGGER, "The replay refused `%s`: %.*s", name,
				 (int)strcspn(text, "\n"), text);
	pv_fields_deinit(&fields);
	return error;
}

/* Deleting a checkpoint that cannot exist is harmless, and every rr words its answer alike. */
static bool speaks(struct pv_gdb_timeline *timeline, enum pv_rr_dialect dialect)
{
	timeline->dialect = dialect;
	return pv_succeeded(rr_command(timeline, "delete checkpoint", "0", "No checkpoint", NULL));
}

/* An old rr takes the new form for an unknown command, but a new rr dies of the old form. */
static struct pv_error *find_dialect(struct pv_gdb_timeline *timeline)
{
	if (speaks(timeline, PV_RR_NAMED_COMMANDS) || speaks(timeline, PV_RR_HEX_COMMANDS))
		return NULL;
	timeline->dialect = PV_RR_UNKNOWN;
	return pv_error(
		PV_ERR_NO_RECORDING,
		"This target runs backward, but has no checkpoints to return to. Record the "
		"program with `provenance record`, and open that with `provenance replay`.");
}

struct pv_error *pv_gdb_mark(struct pv_timeline *base, struct pv_mark **mark)
{
	struct pv_gdb_timeline *timeline = (struct pv_gdb_timeline *)base;
	if (timeline->dialect == PV_RR_UNKNOWN)
		PV_TRY(find_dialect(timeline));
	/* Under rr, this ends any diversion left by a function call, in which nothing runs back. */
	PV_TRY(rr_command(timeline, "when", NULL, "", NULL));
	struct pv_mark made = {""};
	/* Since 5.8 rr makes no checkpoint at the end, and before that it forgot that it was one.
	 */
	if (!timeline->at_end || timeline->bridge->debuggee == PV_DEBUGGEE_OUR_REPLAY)
		PV_TRY(rr_command(timeline, "checkpoint", PV_REMOTE_QUERY_CHECKPOINT, "Checkpoint ",
				  &made));
	*mark = malloc(sizeof(**mark));
	if (!*mark)
		return pv_error_no_memory();
	**mark = made;
	return NULL;
}

void pv_gdb_release(struct pv_timeline *base, struct pv_mark *mark)
{
	if (mark && *mark->number)
		pv_error_free(rr_command((struct pv_gdb_timeline *)base, "delete checkpoint",
					 mark->number, "Deleted", NULL));
	free(mark);
}

/* Up to 5.7, rr names the event under way. Since then it names the one before. */
int64_t pv_gdb_event(struct pv_timeline *base)
{
	pv_fields fields = {0};
	pv_error_free(ask_rr((struct pv_gdb_timeline *)base, "when", NULL, &fields));
	const char *text = pv_field(&fields, 0);
	int64_t event = -1;
	if (pv_scan_literal(&text, "Current event: "))
		event = strtoll(text, NULL, 10);
	else if (pv_scan_literal(&text, "Completed event: "))
		event = strtoll(text, NULL, 10) + 1;
	pv_fields_deinit(&fields);
	return event;
}

/* A server with no clock stays at 0. GDB's locale may have another decimal point than rr's. */
struct pv_error *pv_gdb_time(struct pv_timeline *base, uint64_t *time_ns)
{
	pv_fields fields = {0};
	PV_TRY(ask_rr((struct pv_gdb_timeline *)base, "elapsed-time", NULL, &fields));
	const char *text = pv_field(&fields, 0);
	*time_ns = 0;
	if (pv_scan_literal(&text, "Elapsed Time (s): ") && *text != '-') {
		char *point;
		*time_ns = strtoull(text, &point, 10) * 1000000000;
		if (*point == '.')
			*time_ns += strtoull(point + 1, NULL, 10) * 1000; /* it has six places */
	}
	pv_fields_deinit(&fields);
	return NULL;
}

/* The server answers the first resume after a restart with a stop, and does not move. */
struct pv_error *pv_gdb_catch_up(struct pv_bridge *bridge)
{
	struct pv_debugger_run run = {0};
	struct pv_debugger_stop stop = {0};
	bridge->target.base.epoch++;
	bridge->timeline.at_end = false;
	return pv_bridge_result(bridge, bridge->debugger.resume(&run, &stop));
}

static struct pv_error *seek_end(struct pv_timeline *base)
{
	struct pv_stop stop;
	struct pv_gdb_timeline *timeline = (struct pv_gdb_timeline *)base;
	timeline->returning = true;
	struct pv_error *error = base->ops->run(base, &(struct pv_run){0}, &stop);
	timeline->returning = false;
	return error;
}

struct pv_error *pv_gdb_seek(struct pv_timeline *base, struct pv_mark *mark)
{
	struct pv_bridge *bridge = ((struct pv_gdb_timeline *)base)->bridge;
	if (!*mark->number)
		return seek_end(base);
	struct pv_text packet = {0};
	pv_text_printf(&packet, "vRun;;");
	pv_packet_hex(&packet, "c", 1);
	pv_packet_hex(&packet, mark->number, strlen(mark->number));
	const char *reply;
	PV_TRY(exchange(bridge, &packet, &reply));
	if (*reply != 'T' && *reply != 'S')
		return pv_error(
			PV_ERR_DEBUGGER,
			"The replay could not return to checkpoint %s. Start again with `run`.",
			mark->number);
	return pv_gdb_catch_up(bridge);
}
