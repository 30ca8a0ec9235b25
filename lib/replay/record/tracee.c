/* The traced threads, and the small things that ptrace does to one. */
#include "replay/record/recorder.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

#define DEBUG_CONTROL 7

struct pv_tracee *pv_tracee_find(const struct pv_recorder *recorder, pid_t tid)
{
	pv_vec_each(thread, &recorder->threads)
		if ((*thread)->tid == tid && !(*thread)->dead)
			return *thread;
	return NULL;
}

struct pv_tracee *pv_tracee_get(struct pv_recorder *recorder, pid_t tid)
{
	struct pv_tracee *thread = pv_tracee_find(recorder, tid);
	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread || !pv_vec_push(&recorder->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->tid = thread->process = tid;
	return thread;
}

void pv_tracee_destroy(struct pv_tracee *thread)
{
	pv_vec_deinit(&thread->call.outputs);
	pv_vec_deinit(&thread->held);
	free(thread);
}

void pv_tracee_resume(struct pv_tracee *thread, int request, int signal)
{
	thread->request = request;
	ptrace(request, thread->tid, NULL, (long)signal);
}

bool pv_tracee_get_regs(const struct pv_tracee *thread, struct user_regs_struct *regs)
{
	return ptrace(PTRACE_GETREGS, thread->tid, NULL, regs) == 0;
}

void pv_tracee_set_regs(const struct pv_tracee *thread, const struct user_regs_struct *regs)
{
	ptrace(PTRACE_SETREGS, thread->tid, NULL, regs);
}

bool pv_tracee_interrupt(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	thread->interrupted = true;
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	int stop = pv_wait_for(recorder, thread);
	thread->interrupted = false;
	if (stop >> 16 == PTRACE_EVENT_STOP)
		return true;
	thread->stop = stop;
	return false;
}

static bool set_debug_register(const struct pv_tracee *thread, unsigned number, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, thread->tid,
		      offsetof(struct user, u_debugreg) + number * sizeof(value), value) == 0;
}

bool pv_tracee_break_at(struct pv_tracee *thread, const pv_addr *addresses, size_t count)
{
	uint64_t enabled = 0;
	for (unsigned i = 0; i < count; i++) {
		if (thread->breakpoints[i] != addresses[i] &&
		    !set_debug_register(thread, i, addresses[i]))
			return false;
		thread->breakpoints[i] = addresses[i];
		enabled |= (uint64_t)(addresses[i] != 0) << 2 * i;
	}
	return set_debug_register(thread, DEBUG_CONTROL, enabled);
}

static bool run_through_call(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	int signal = 0;
	for (int stops = 0; stops < 2;) {
		pv_tracee_resume(thread, PTRACE_SYSCALL, signal);
		int stop = pv_wait_for(recorder, thread);
		if (!stop)
			return false;
		signal = WSTOPSIG(stop) == PV_SYSCALL_STOP ? 0 : WSTOPSIG(stop);
		stops += !signal;
	}
	return true;
}

long pv_tracee_inject(struct pv_recorder *recorder, struct pv_tracee *thread, long number,
		      const uint64_t args[4])
{
	struct user_regs_struct saved;
	uint64_t mask, everything = UINT64_MAX;
	if (!pv_tracee_get_regs(thread, &saved) ||
	    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(mask), &mask) != 0)
		return -ESRCH;
	struct user_regs_struct regs = saved;
	regs.rip = recorder->space.syscall_instruction;
	regs.orig_rax = PV_NO_CALL;
	regs.rax = number;
	regs.rdi = args[0];
	regs.rsi = args[1];
	regs.rdx = args[2];
	regs.r10 = args[3];
	pv_tracee_set_regs(thread, &regs);
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(everything), &everything);
	if (!run_through_call(recorder, thread) || !pv_tracee_get_regs(thread, &regs))
		return -ESRCH;
	pv_tracee_set_regs(thread, &saved);
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(mask), &mask);
	return (long)regs.rax;
}

bool pv_peek(const struct pv_recorder *recorder, pv_addr address, void *buffer, size_t size)
{
	return pv_read_at(recorder->space.memory, buffer, size, address) == size;
}

bool pv_peek_instruction(const struct pv_recorder *recorder, pv_addr address,
			 struct pv_instruction *instruction)
{
	uint8_t code[PV_LONGEST_INSTRUCTION];
	size_t size = pv_read_at(recorder->space.memory, code, sizeof(code), address);
	return pv_instruction_decode(code, size, instruction);
}

bool pv_poke(const struct pv_recorder *recorder, pv_addr address, const void *bytes, size_t size)
{
	return pwrite(recorder->space.memory, bytes, size, (off_t)address) == (ssize_t)size;
}
