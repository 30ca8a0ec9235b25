/* rr's own commands, which travel as qRRCmd, and its restarts, which travel as vRun. */
#include <string.h>

#include "replay/remote/server.h"

#define FIRST_QUERY_CHECKPOINT 1000000000

static bool parse_decimal(const char *text, uint64_t *value)
{
	size_t digits = strspn(text, "0123456789");
	if (!digits || digits > 18 || text[digits])
		return false;
	*value = strtoull(text, NULL, 10);
	return true;
}

static struct pv_checkpoint *find(struct pv_remote *remote, const char *text)
{
	uint64_t number;
	if (!parse_decimal(text, &number))
		return NULL;
	pv_vec_each(checkpoint, &remote->checkpoints)
		if (checkpoint->number == number)
			return checkpoint;
	return NULL;
}

static void release(struct pv_remote *remote, struct pv_checkpoint *checkpoint)
{
	if (checkpoint->mark)
		remote->timeline->ops->release(remote->timeline, checkpoint->mark);
	free(checkpoint->where);
	pv_vec_deinit(&checkpoint->threads);
}

void pv_remote_clear_checkpoints(struct pv_remote *remote)
{
	pv_vec_each(checkpoint, &remote->checkpoints)
		release(remote, checkpoint);
	pv_vec_deinit(&remote->checkpoints);
}

static struct pv_error *note_threads(struct pv_target *target, struct pv_checkpoint *checkpoint)
{
	const struct pv_thread *threads;
	size_t count;
	PV_TRY(target->ops->threads(target, &threads, &count));
	for (size_t i = 0; i < count; i++)
		if (!pv_vec_push(&checkpoint->threads, threads[i].id))
			return pv_error_no_memory();
	return NULL;
}

static struct pv_error *add(struct pv_remote *remote, const char *where,
			    struct pv_checkpoint *checkpoint)
{
	struct pv_timeline *timeline = remote->timeline;
	PV_TRY(timeline->ops->mark(timeline, &checkpoint->mark));
	if (strcmp(where, PV_REMOTE_QUERY_CHECKPOINT) != 0) {
		checkpoint->number = ++remote->user_checkpoints;
	} else {
		checkpoint->number = FIRST_QUERY_CHECKPOINT + remote->query_checkpoints++;
		PV_TRY(note_threads(timeline->target, checkpoint));
	}
	checkpoint->event = pv_replay_event(timeline);
	checkpoint->where = strdup(where);
	if (!checkpoint->where || !pv_vec_push(&remote->checkpoints, *checkpoint))
		return pv_error_no_memory();
	return NULL;
}

static void make_checkpoint(struct pv_remote *remote, const char *where, struct pv_text *out)
{
	struct pv_checkpoint checkpoint = {0};
	struct pv_error *error = add(remote, where, &checkpoint);
	if (error) {
		pv_text_printf(out, "%s\n", error->message);
		pv_error_free(error);
		release(remote, &checkpoint);
	} else {
		pv_text_printf(out, "Checkpoint %" PRIu64 " at %s\n", checkpoint.number, where);
	}
}

static void delete_checkpoint(struct pv_remote *remote, const char *number, struct pv_text *out)
{
	struct pv_checkpoint *checkpoint = find(remote, number);
	if (!checkpoint) {
		pv_text_printf(out, "No checkpoint number %s.\n", number);
		return;
	}
	release(remote, checkpoint);
	struct pv_checkpoint *last = &remote->checkpoints.items[--remote->checkpoints.count];
	memmove(checkpoint, checkpoint + 1, (size_t)(last - checkpoint) * sizeof(*checkpoint));
	pv_text_printf(out, "Deleted checkpoint %s.\n", number);
}

static void list_checkpoints(struct pv_remote *remote, const char *argument, struct pv_text *out)
{
	pv_text_printf(out, "%s\n",
		       remote->checkpoints.count ? "ID\tWhen\tWhere" : "No checkpoints.");
	pv_vec_each(checkpoint, &remote->checkpoints)
		pv_text_printf(out, "%" PRIu64 "\t%" PRIu64 "\t%s\n", checkpoint->number,
			       checkpoint->event, checkpoint->where);
}

static void tell_event(struct pv_remote *remote, const char *argument, struct pv_text *out)
{
	pv_text_printf(out, "Current event: %" PRIu64 "\n", pv_replay_event(remote->timeline));
}

static void run_command(struct pv_remote *remote, const char *name, const char *argument,
			struct pv_text *out)
{
	static const struct {
		const char *name;
		pv_packet_handler *run;
	} commands[] = {{"checkpoint", make_checkpoint},
			{"delete checkpoint", delete_checkpoint},
			{"info checkpoints", list_checkpoints},
			{"when", tell_event}};
	for (size_t i = 0; i < PV_COUNT(commands); i++) {
		if (!strcmp(name, commands[i].name)) {
			commands[i].run(remote, argument, out);
			return;
		}
	}
	pv_text_printf(out, "Command '%s' not found.\n", name);
}

/* Up to rr 5.7, every field is in hexadecimal. Since 5.8 it is "NAME:THREAD[:FIELD]…". */
void pv_remote_rr_command(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	struct pv_text name = {0}, out = {0};
	pv_fields fields = {0};
	const char *argument;
	if (pv_fields_parse(args, &fields)) {
		pv_text_printf(&name, "%s", pv_field(&fields, 0));
		argument = pv_field(&fields, 1);
	} else {
		size_t length = strcspn(args, ":");
		pv_text_append(&name, args, length);
		const char *rest = args[length] ? strchr(args + length + 1, ':') : NULL;
		pv_fields_deinit(&fields);
		argument = rest && pv_fields_parse(rest + 1, &fields) ? pv_field(&fields, 0) : "";
	}
	run_command(remote, name.data ? name.data : "", argument, &out);
	pv_packet_hex(reply, out.data, out.length);
	pv_text_deinit(&name);
	pv_text_deinit(&out);
	pv_fields_deinit(&fields);
}

static struct pv_error *seek(struct pv_remote *remote, const char *destination)
{
	struct pv_timeline *timeline = remote->timeline;
	uint64_t event;
	if (!*destination)
		return timeline->ops->seek(timeline, remote->start);
	if (parse_decimal(destination, &event))
		return pv_replay_seek_event(timeline, event);
	struct pv_checkpoint *checkpoint =
		*destination == 'c' ? find(remote, destination + 1) : NULL;
	if (!checkpoint)
		return pv_error(PV_ERR_NO_MOMENT,
				"\"%s\" is neither an event nor a checkpoint. Use `run EVENT`, "
				"`restart CHECKPOINT`, or `set args` and then `run`.",
				destination);
	return timeline->ops->seek(timeline, checkpoint->mark);
}

/* "PROGRAM[;ARGUMENT]", both in hexadecimal. */
void pv_remote_restart(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	const char *argument = strchr(args, ';');
	pv_fields fields = {0};
	struct pv_error *error =
		!argument || pv_fields_parse(argument + 1, &fields)
			? seek(remote, pv_field(&fields, 0))
			: pv_error(PV_ERR_USAGE,
				   "In a replay, `run` takes at most an event's number.");
	pv_fields_deinit(&fields);
	if (error) {
		pv_remote_refuse(remote, error, reply);
		return;
	}
	pv_remote_clear_breakpoints(remote);
	remote->gone = false;
	remote->restarted = true;
	pv_remote_stop_reason(remote, "", reply);
}
