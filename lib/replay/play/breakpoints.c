#include "replay/play/breakpoints.h"

#include <sys/ptrace.h>

#define DR_STATUS 6
#define DR_CONTROL 7
#define DEBUG_REGISTER(n) (offsetof(struct user, u_debugreg) + (n) * sizeof(uint64_t))

static struct pv_patch *find_patch(const struct pv_task *task, pv_addr address)
{
	pv_vec_each(patch, &task->patches)
		if (patch->address == address)
			return patch;
	return NULL;
}

bool pv_task_patched(const struct pv_task *task, pv_addr address)
{
	return find_patch(task, address);
}

struct pv_error *pv_task_patch(struct pv_task *task, pv_addr address)
{
	struct pv_patch patch = {.address = address};
	if (find_patch(task, address) || address - PV_TASK_AREA < PV_TASK_AREA_SIZE ||
	    !pv_task_read(task, address, &patch.original, 1))
		return NULL;
	if (!pv_vec_push(&task->patches, patch))
		return pv_error_no_memory();
	if (!pv_task_write(task, address, &(uint8_t){PV_INT3}, 1))
		return pv_error_errno("Cannot set a breakpoint at 0x%" PRIx64, address);
	return NULL;
}

void pv_task_unpatch(struct pv_task *task, pv_addr address)
{
	struct pv_patch *patch = find_patch(task, address);
	if (!patch)
		return;
	pv_task_write(task, address, &patch->original, 1);
	*patch = task->patches.items[--task->patches.count];
}

static uint64_t control_bits(const struct pv_watch *watch, size_t slot)
{
	static const uint8_t length_code[] = {[1] = 0, [2] = 1, [4] = 3, [8] = 2};
	uint64_t kind = (uint64_t)length_code[watch->size] << 2 | (watch->reads ? 3 : 1);
	return kind << (16 + 4 * slot) | 1UL << (2 * slot);
}

static bool set_debug_register(struct pv_task *task, size_t number, uint64_t value)
{
	return !ptrace(PTRACE_POKEUSER, task->pid, DEBUG_REGISTER(number), value);
}

struct pv_error *pv_task_watch(struct pv_task *task, const struct pv_watch *watches, size_t count)
{
	uint64_t control = 0;
	bool moved = false;
	for (size_t i = 0; i < count; i++) {
		control |= control_bits(&watches[i], i);
		moved |= task->watched[i] != watches[i].address;
	}
	if (!moved && control == task->dr7)
		return NULL;
	/*
	 * The kernel checks a new address's alignment against the slot's last length, even when it
	 * is switched off. So the slots in use are first made one byte long, by way of being
	 * enabled.
	 */
	uint64_t bytewise = 0;
	for (size_t i = 0; i < count; i++)
		if (task->watched[i] && watches[i].address % sizeof(uint64_t))
			bytewise |= control_bits(&(struct pv_watch){.size = 1}, i);
	bool done = !bytewise || set_debug_register(task, DR_CONTROL, bytewise);
	for (size_t i = 0; done && i < count; i++) {
		done = (task->watched[i] && task->watched[i] == watches[i].address) ||
		       set_debug_register(task, i, watches[i].address);
		task->watched[i] = watches[i].address;
	}
	if (!done ||
	    ((bytewise || control != task->dr7) && !set_debug_register(task, DR_CONTROL, control)))
		return pv_error_errno("Cannot set a hardware watchpoint");
	task->dr7 = control;
	return NULL;
}

unsigned pv_task_take_watch_hits(struct pv_task *task)
{
	if (!task->dr7)
		return 0;
	unsigned hits = ptrace(PTRACE_PEEKUSER, task->pid, DEBUG_REGISTER(DR_STATUS), 0) &
			((1U << PV_DEBUG_REGISTERS) - 1);
	/* An int3 does not clear the status, and would seem to be another hit. */
	if (hits)
		set_debug_register(task, DR_STATUS, 0);
	return hits;
}
