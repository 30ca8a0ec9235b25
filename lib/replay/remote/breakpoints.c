/* GDB's breakpoints and watchpoints, kept as the probes of the next run. */
#include <string.h>

#include "replay/remote/bytecode.h"
#include "replay/remote/registers.h"
#include "replay/remote/server.h"

#define WORD 8

/* "TYPE,ADDRESS,SIZE" */
static bool scan_breakpoint(const char **args, struct pv_breakpoint *breakpoint)
{
	uint64_t type, address, size;
	if (!pv_scan_number(args, &type) || type > PV_WATCH_ACCESS || !pv_scan_literal(args, ",") ||
	    !pv_scan_range(args, &address, &size) || !size || size > INT32_MAX)
		return false;
	*breakpoint = (struct pv_breakpoint){.type = type, .probe.address = address};
	if (type >= PV_WATCH_WRITE) {
		breakpoint->probe.kind = type == PV_WATCH_WRITE ? PV_PROBE_CHANGE : PV_PROBE_ACCESS;
		breakpoint->probe.size = (unsigned)size;
	}
	return true;
}

/* ";XLENGTH,CODE", any number of times. GDB leaves out all but the first semicolon. */
static bool scan_conditions(const char *args, struct pv_text *conditions)
{
	while (pv_scan_literal(&args, ";X") || pv_scan_literal(&args, "X")) {
		uint64_t length;
		if (!pv_scan_number(&args, &length) || !pv_scan_literal(&args, ","))
			return false;
		pv_text_append(conditions, &length, sizeof(length));
		for (uint8_t byte; length; length--) {
			if (!pv_scan_bytes(&args, &byte, 1))
				return false;
			pv_text_append(conditions, &byte, 1);
		}
	}
	return !*args && !conditions->failed;
}

static void forget(struct pv_remote *remote, const struct pv_breakpoint *like)
{
	pv_vec_each(known, &remote->breakpoints) {
		if (known->type == like->type && known->probe.address == like->probe.address &&
		    known->probe.size == like->probe.size) {
			pv_text_deinit(&known->conditions);
			*known = remote->breakpoints.items[--remote->breakpoints.count];
			return;
		}
	}
}

static uint64_t words_watched(const struct pv_probe *probe)
{
	return probe->size ? (probe->address % WORD + probe->size + WORD - 1) / WORD : 0;
}

static struct pv_error *add(struct pv_remote *remote, const struct pv_breakpoint *breakpoint)
{
	uint64_t words = words_watched(&breakpoint->probe);
	pv_vec_each(known, &remote->breakpoints)
		words += words_watched(&known->probe);
	if (words > remote->timeline->watch_words)
		return pv_error(PV_ERR_UNSUPPORTED,
				"Watchpoints can cover %u aligned words at once, and these need "
				"%" PRIu64 ". Disable one, or watch something smaller.",
				remote->timeline->watch_words, words);
	return pv_vec_push(&remote->breakpoints, *breakpoint) ? NULL : pv_error_no_memory();
}

void pv_remote_insert(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	struct pv_breakpoint breakpoint = {0};
	if (!scan_breakpoint(&args, &breakpoint) ||
	    !scan_conditions(args, &breakpoint.conditions)) {
		pv_remote_reply_ok(reply, false);
	} else if (breakpoint.type != PV_WATCH_READ) {
		/* The CPU cannot watch reads alone. GDB then asks for accesses, and sifts them. */
		forget(remote, &breakpoint);
		struct pv_error *error = add(remote, &breakpoint);
		if (!error) {
			pv_remote_reply_ok(reply, true);
			return;
		}
		pv_remote_refuse(remote, error, reply);
	}
	pv_text_deinit(&breakpoint.conditions);
}

void pv_remote_remove(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	struct pv_breakpoint breakpoint;
	bool understood = scan_breakpoint(&args, &breakpoint);
	if (understood)
		forget(remote, &breakpoint);
	pv_remote_reply_ok(reply, understood);
}

void pv_remote_clear_breakpoints(struct pv_remote *remote)
{
	pv_vec_each(breakpoint, &remote->breakpoints)
		pv_text_deinit(&breakpoint->conditions);
	pv_vec_deinit(&remote->breakpoints);
}

struct hit_state {
	struct pv_target *target;
	struct pv_register_file registers;
};

static bool read_register(void *context, unsigned number, uint64_t *value)
{
	const struct hit_state *state = context;
	uint8_t bytes[PV_REGISTER_BYTES];
	if (!pv_register_read(&state->registers, number, bytes))
		return false;
	memcpy(value, bytes, sizeof(*value));
	return true;
}

static bool read_memory(void *context, pv_addr address, void *buffer, size_t size)
{
	const struct hit_state *state = context;
	return pv_succeeded(pv_target_read(state->target, address, buffer, size));
}

bool pv_remote_condition_holds(struct pv_remote *remote, const struct pv_stop *hit)
{
	const struct pv_text *conditions = &remote->breakpoints.items[hit->probe].conditions;
	struct hit_state state = {remote->timeline->target, {.general = &hit->thread.regs}};
	struct pv_bytecode_machine machine = {read_register, read_memory, &state};
	for (size_t at = 0; at < conditions->length;) {
		uint64_t length, value;
		memcpy(&length, conditions->data + at, sizeof(length));
		const uint8_t *code = (const uint8_t *)conditions->data + at + sizeof(length);
		if (!pv_bytecode_evaluate(code, length, &machine, &value) || value)
			return true;
		at += sizeof(length) + length;
	}
	return !conditions->length;
}
