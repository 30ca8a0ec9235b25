/*
 * Finds the memory that a call may write, before it is made, and logs it afterwards. Logging bytes
 * that did not change does no harm, so every doubt is settled that way.
 */
#include "replay/record/recorder.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* The kernel transfers no more in one call. */
#define MAX_TRANSFER ((uint64_t)INT32_MAX)
/* Far more than any address, option or control message. */
#define MAX_SMALL_BUFFER ((uint64_t)1 << 20)

static void add(struct pv_recorder *recorder, struct pv_call *call, pv_addr address, uint64_t size,
		uint32_t unit)
{
	struct pv_output output = {{address, PV_MIN(size, MAX_TRANSFER)}, unit};
	if (address && size && !pv_vec_push(&call->outputs, output))
		pv_go_on_unless(recorder, pv_error_no_memory());
}

static void add_vector(struct pv_recorder *recorder, struct pv_call *call, pv_addr address,
		       uint64_t count, uint32_t unit)
{
	struct iovec vector[IOV_MAX];
	if (count > IOV_MAX || !pv_peek(recorder, address, vector, count * sizeof(vector[0])))
		return;
	for (size_t i = 0; i < count; i++)
		add(recorder, call, (pv_addr)vector[i].iov_base, vector[i].iov_len, unit);
}

static void add_sized(struct pv_recorder *recorder, struct pv_call *call, pv_addr address,
		      pv_addr size_address)
{
	socklen_t size;
	if (!size_address || !pv_peek(recorder, size_address, &size, sizeof(size)))
		return;
	add(recorder, call, address, PV_MIN(size, MAX_SMALL_BUFFER), 0);
	add(recorder, call, size_address, sizeof(size), 0);
}

static void add_message(struct pv_recorder *recorder, struct pv_call *call, pv_addr address,
			uint32_t unit)
{
	struct msghdr message;
	if (!pv_peek(recorder, address, &message, sizeof(message)))
		return;
	add(recorder, call, address, sizeof(message), 0);
	add(recorder, call, (pv_addr)message.msg_name,
	    PV_MIN(message.msg_namelen, MAX_SMALL_BUFFER), 0);
	add(recorder, call, (pv_addr)message.msg_control,
	    PV_MIN(message.msg_controllen, MAX_SMALL_BUFFER), 0);
	add_vector(recorder, call, (pv_addr)message.msg_iov, message.msg_iovlen, unit);
}

static void add_messages(struct pv_recorder *recorder, struct pv_call *call, pv_addr address,
			 uint32_t count, bool received)
{
	count = PV_MIN(count, IOV_MAX);
	add(recorder, call, address, count * sizeof(struct mmsghdr), 0);
	for (size_t i = 0; received && i < count; i++)
		add_message(recorder, call, address + i * sizeof(struct mmsghdr), 0);
}

static void plan(struct pv_recorder *recorder, struct pv_call *call, struct pv_buffer_rule rule)
{
	pv_addr address = call->args[rule.pointer];
	uint64_t count = call->args[rule.count];
	/* Where the kernel takes an int, the register's top half may hold anything. */
	uint64_t small_count = (uint32_t)count;
	switch (rule.kind) {
	case PV_BUFFER_FIXED:
		add(recorder, call, address, rule.size, 0);
		break;
	case PV_BUFFER_ARRAY:
		add(recorder, call, address, small_count * rule.size, 0);
		break;
	case PV_BUFFER_COUNTED:
		add(recorder, call, address, PV_MIN(count, MAX_TRANSFER) * rule.size, rule.size);
		break;
	case PV_BUFFER_FD_SET:
		add(recorder, call, address, (small_count + 63) / 64 * sizeof(uint64_t), 0);
		break;
	case PV_BUFFER_PAGES:
		add(recorder, call, address, pv_page_up(count) / PV_PAGE_SIZE, 0);
		break;
	case PV_BUFFER_SIZED:
		add_sized(recorder, call, address, count);
		break;
	case PV_BUFFER_VECTOR:
		add_vector(recorder, call, address, small_count, 1);
		break;
	case PV_BUFFER_MESSAGE:
		add_message(recorder, call, address, 1);
		break;
	case PV_BUFFER_MESSAGES:
	case PV_BUFFER_SENT_MESSAGES:
		add_messages(recorder, call, address, small_count, rule.kind == PV_BUFFER_MESSAGES);
		break;
	default:
		break;
	}
}

void pv_outputs_plan(struct pv_recorder *recorder, struct pv_call *call)
{
	for (size_t i = 0; i < PV_COUNT(call->rule->buffers); i++)
		plan(recorder, call, call->rule->buffers[i]);
}

void pv_outputs_log(struct pv_recorder *recorder, const struct pv_call *call, uint64_t result)
{
	uint64_t left = pv_call_failed(result) ? 0 : PV_MIN(result, MAX_TRANSFER);
	/* It wrote up to the bad address, and does not say how far that was. */
	if (result == (uint64_t)-EFAULT)
		left = MAX_TRANSFER;
	pv_vec_each(output, &call->outputs) {
		uint64_t size = output->range.size;
		if (output->unit) {
			size = PV_MIN(size, left * output->unit);
			left -= size / output->unit;
		}
		pv_log_memory(recorder, output->range.address, size);
	}
}

struct pv_range pv_call_input(const struct pv_recorder *recorder, const struct pv_call *call)
{
	struct pv_buffer_rule rule = call->rule->buffers[0];
	struct pv_range range = {call->args[rule.pointer], call->args[rule.count]};
	struct iovec first;
	if (rule.kind == PV_BUFFER_SENT)
		return range;
	if (rule.kind == PV_BUFFER_SENT_VECTOR && range.size &&
	    pv_peek(recorder, range.address, &first, sizeof(first)))
		return (struct pv_range){(pv_addr)first.iov_base, first.iov_len};
	return (struct pv_range){0};
}
