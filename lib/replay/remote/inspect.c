/* The packets that read the program, and those that would write to it. */
#include <string.h>

#include "replay/remote/registers.h"
#include "replay/remote/server.h"
#include "replay/remote/sysroot.h"

static bool open_registers(struct pv_remote *remote, struct pv_register_file *file,
			   struct pv_regs *general)
{
	const struct pv_thread *thread = pv_remote_thread(remote, remote->read_thread);
	if (!thread)
		return false;
	*general = thread->regs;
	file->general = general;
	return pv_remote_could_read(remote, pv_replay_xstate(remote->timeline, thread->id,
							     &file->xstate, &file->xstate_size));
}

void pv_remote_read_registers(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	struct pv_register_file file;
	struct pv_regs general;
	if (!open_registers(remote, &file, &general)) {
		pv_remote_reply_ok(reply, false);
		return;
	}
	uint8_t bytes[PV_REGISTER_BYTES];
	for (size_t number = 0, size;
	     number < PV_USUAL_REGISTERS && (size = pv_register_read(&file, number, bytes));
	     number++)
		pv_packet_hex(reply, bytes, size);
}

void pv_remote_read_register(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	struct pv_register_file file;
	struct pv_regs general;
	uint8_t bytes[PV_REGISTER_BYTES];
	uint64_t number;
	size_t size = pv_scan_number(&args, &number) && open_registers(remote, &file, &general)
			      ? pv_register_read(&file, number, bytes)
			      : 0;
	if (size)
		pv_packet_hex(reply, bytes, size);
	else
		pv_remote_reply_ok(reply, false);
}

static struct pv_error *read_only(void)
{
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"A replay is read-only: its memory and registers cannot be changed, nor its "
		"functions called. To try that, run the program itself under GDB.");
}

/* After a refusal GDB writes the old values back, and that has to succeed. */
static bool leaves_register_unchanged(struct pv_remote *remote, const char *args)
{
	struct pv_register_file file;
	struct pv_regs general;
	uint64_t number;
	if (!pv_scan_number(&args, &number) || !pv_scan_literal(&args, "=") ||
	    !open_registers(remote, &file, &general))
		return false;
	uint8_t old[PV_REGISTER_BYTES], new[PV_REGISTER_BYTES];
	size_t size = pv_register_read(&file, number, old);
	return size && pv_scan_bytes(&args, new, size) && !memcmp(old, new, size);
}

void pv_remote_write_register(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	if (leaves_register_unchanged(remote, args))
		pv_remote_reply_ok(reply, true);
	else
		pv_remote_refuse(remote, read_only(), reply);
}

void pv_remote_write_memory(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	pv_remote_refuse(remote, read_only(), reply);
}

/* Gives as much as can be read, which GDB takes as a short read. */
void pv_remote_read_memory(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	uint64_t address, left;
	if (!pv_scan_range(&args, &address, &left))
		left = 0;
	for (left = PV_MIN(left, PV_PACKET_LIMIT / 2); left;) {
		uint8_t page[PV_PAGE_SIZE];
		size_t size = PV_MIN(left, PV_PAGE_SIZE - address % PV_PAGE_SIZE);
		if (!pv_remote_could_read(
			    remote, pv_target_read(remote->timeline->target, address, page, size)))
			break;
		pv_packet_hex(reply, page, size);
		address += size;
		left -= size;
	}
	if (!reply->length)
		pv_remote_reply_ok(reply, false);
}

static bool find_object(struct pv_remote *remote, const char **args, struct pv_text *object)
{
	const struct pv_recording_info *info = pv_replay_info(remote->timeline);
	if (pv_scan_literal(args, "features:read:target.xml")) {
		pv_registers_describe(object);
	} else if (pv_scan_literal(args, "auxv:read:")) {
		pv_text_append(object, info->auxv, info->auxv_size);
	} else if (pv_scan_literal(args, "exec-file:read:") && info->program < info->file_count) {
		*args += strcspn(*args, ":");
		pv_sysroot_program_name(info, object);
	} else {
		return false;
	}
	return true;
}

void pv_remote_transfer(struct pv_remote *remote, const char *args, struct pv_text *reply)
{
	struct pv_text object = {0};
	uint64_t offset, length;
	if (!find_object(remote, &args, &object))
		return;
	if (object.failed || !pv_scan_literal(&args, ":") ||
	    !pv_scan_range(&args, &offset, &length)) {
		pv_remote_reply_ok(reply, false);
	} else if (offset >= object.length) {
		pv_text_printf(reply, "l");
	} else {
		length = PV_MIN(length, object.length - offset);
		pv_text_printf(reply, "%c", offset + length < object.length ? 'm' : 'l');
		pv_packet_binary(reply, object.data + offset, length);
	}
	pv_text_deinit(&object);
}
