#include "replay/play/task.h"

#include <asm/prctl.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "replay/play/sandbox.h"

#define END_OF_USER_SPACE ((pv_addr)0x7ffffffff000)
#define USER_CS 0x33
#define USER_SS 0x2b
#define EFLAGS_TRAP 0x100
#define XSTATE_BV 512	  /* where an XSAVE area lists the parts that it holds */
#define XSTATE_PORTABLE 7 /* x87, SSE and AVX, which lie at the same offsets on every CPU */

static const uint8_t syscall_then_trap[] = {0x0f, 0x05, 0xcc};

static struct pv_error *wait_for_stop(struct pv_task *task, int *signal)
{
	int status;
	while (waitpid(task->pid, &status, __WALL) < 0)
		if (errno != EINTR)
			return pv_error_errno("Cannot wait for the replaying process");
	if (!WIFSTOPPED(status)) {
		task->pid = 0;
		return pv_error(PV_ERR_SYSTEM, "The replaying process was killed, perhaps because "
					       "the machine ran out of memory.");
	}
	*signal = WSTOPSIG(status);
	return NULL;
}

static struct pv_error *set_regs(struct pv_task *task, const struct pv_regs *regs)
{
	/* An orig_rax of -1 keeps the kernel from restarting a call that it thinks was broken off.
	 */
	struct user_regs_struct kernel = {.cs = USER_CS, .ss = USER_SS, .orig_rax = -1};
	pv_regs_to_kernel(regs, &kernel);
	if (ptrace(PTRACE_SETREGS, task->pid, 0, &kernel))
		return pv_error_errno("Cannot set the replaying process's registers");
	return NULL;
}

/* Signals from outside, such as a terminal's, are dropped. */
static struct pv_error *run(struct pv_task *task, int request, enum pv_task_stop *stop,
			    struct user_regs_struct *kernel)
{
	for (;;) {
		int signal = 0;
		if (ptrace(request, task->pid, 0, 0))
			return pv_error_errno("Cannot resume the replaying process");
		PV_TRY(wait_for_stop(task, &signal));
		task->ticked |= signal == SIGALRM;
		if (signal == (SIGTRAP | 0x80))
			*stop = PV_TASK_SYSCALL;
		else if (signal == SIGTRAP)
			*stop = PV_TASK_TRAP;
		else if (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
			 signal == SIGFPE)
			*stop = PV_TASK_FAULT;
		else if (signal == SIGALRM && request == PTRACE_SYSEMU)
			*stop = PV_TASK_TICK;
		else
			continue;
		if (ptrace(PTRACE_GETREGS, task->pid, 0, kernel))
			return pv_error_errno("Cannot read the replaying process's registers");
		return NULL;
	}
}

struct pv_error *pv_task_resume(struct pv_task *task, bool step, enum pv_task_stop *stop)
{
	struct user_regs_struct kernel = {0};
	const struct pv_regs before = task->regs;
	if (task->regs_stale)
		PV_TRY(set_regs(task, &task->regs));
	PV_TRY(run(task, step ? PTRACE_SYSEMU_SINGLESTEP : PTRACE_SYSEMU, stop, &kernel));
	pv_regs_from_kernel(&task->regs, &kernel);
	bool moved = memcmp(&before, &task->regs, (PV_RIP + 1) * sizeof(uint64_t)) != 0;
	task->tick_pc = *stop == PV_TASK_TICK && moved ? kernel.rip : 0;
	task->regs.r[PV_EFLAGS] &= ~EFLAGS_TRAP;
	task->regs_stale = *stop == PV_TASK_SYSCALL || (kernel.eflags & EFLAGS_TRAP);
	if (*stop == PV_TASK_SYSCALL) {
		task->regs.r[PV_RAX] = kernel.orig_rax;
		task->regs.r[PV_R11] &= ~EFLAGS_TRAP;
	}
	return NULL;
}

static struct pv_error *call_at(struct pv_task *task, pv_addr code, long number,
				const uint64_t args[6], uint64_t *result)
{
	static const enum pv_reg order[] = {PV_RDI, PV_RSI, PV_RDX, PV_R10, PV_R8, PV_R9};
	struct pv_regs regs = {.r = {[PV_RIP] = code, [PV_RAX] = number}};
	struct user_regs_struct kernel = {0};
	enum pv_task_stop stop = PV_TASK_FAULT;
	for (size_t i = 0; i < PV_COUNT(order); i++)
		regs.r[order[i]] = args[i];
	task->regs_stale = true;
	PV_TRY(set_regs(task, &regs));
	PV_TRY(run(task, PTRACE_CONT, &stop, &kernel));
	if (stop != PV_TASK_TRAP || kernel.rax > -PV_PAGE_SIZE) {
		errno = stop == PV_TASK_TRAP ? (int)-kernel.rax : EFAULT;
		return pv_error_errno("System call %ld failed in the replaying process", number);
	}
	if (result)
		*result = kernel.rax;
	return NULL;
}

struct pv_error *pv_task_call(struct pv_task *task, long number, const uint64_t args[6],
			      uint64_t *result)
{
	return call_at(task, PV_TASK_AREA, number, args, result);
}

static struct pv_error *poke(struct pv_task *task, pv_addr address, const void *bytes, size_t size)
{
	if (!pv_task_write(task, address, bytes, size))
		return pv_error_errno("Cannot write to the replaying process");
	return NULL;
}

struct pv_error *pv_task_stage(struct pv_task *task, const void *bytes, size_t size)
{
	return poke(task, PV_TASK_STAGING, bytes,
		    PV_MIN(size, PV_TASK_AREA + PV_TASK_AREA_SIZE - PV_TASK_STAGING));
}

struct pv_error *pv_task_set_timer(struct pv_task *task, uint64_t first_ns)
{
	uint64_t first_us = PV_MAX(first_ns / 1000, 1);
	struct itimerval timer = {{0, PV_TASK_TICK_NS / 1000},
				  {(time_t)(first_us / 1000000), (long)(first_us % 1000000)}};
	PV_TRY(pv_task_stage(task, &timer, sizeof(timer)));
	task->ticked = false;
	return pv_task_call(task, SYS_setitimer, (uint64_t[6]){ITIMER_REAL, PV_TASK_STAGING}, NULL);
}

static struct pv_error *adopt(struct pv_task *task, pid_t pid)
{
	char path[32];
	int signal;
	*task = (struct pv_task){.pid = pid, .memory = -1, .regs_stale = true};
	PV_TRY(wait_for_stop(task, &signal));
	(void)snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	task->memory = open(path, O_RDWR | O_CLOEXEC);
	return task->memory < 0 ? pv_error_errno("Cannot open %s", path) : NULL;
}

/* Which program this starts is of no account: it is unmapped before its first instruction. */
static void become_task(void)
{
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setpgid(0, 0);
	closefrom(0);
	if (!prctl(PR_SET_PDEATHSIG, SIGKILL) && !ptrace(PTRACE_TRACEME, 0, 0, 0))
		execl("/proc/self/exe", "provenance-replay", NULL);
	_exit(1);
}

static struct pv_error *empty_out(struct pv_task *task)
{
	const pv_addr above = PV_TASK_AREA + PV_TASK_AREA_SIZE;
	struct user_regs_struct kernel;
	if (ptrace(PTRACE_SETOPTIONS, task->pid, 0, PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD) ||
	    ptrace(PTRACE_GETREGS, task->pid, 0, &kernel))
		return pv_error_errno("Cannot trace the replaying process");
	PV_TRY(poke(task, kernel.rip, syscall_then_trap, sizeof(syscall_then_trap)));
	PV_TRY(call_at(task, kernel.rip, SYS_mmap,
		       (uint64_t[6]){PV_TASK_AREA, PV_TASK_AREA_SIZE, PROT_READ | PROT_EXEC,
				     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1},
		       NULL));
	PV_TRY(poke(task, PV_TASK_AREA, syscall_then_trap, sizeof(syscall_then_trap)));
	PV_TRY(pv_task_call(task, SYS_munmap, (uint64_t[6]){0, PV_TASK_AREA}, NULL));
	return pv_task_call(task, SYS_munmap, (uint64_t[6]){above, END_OF_USER_SPACE - above},
			    NULL);
}

struct pv_error *pv_task_spawn(struct pv_task *task)
{
	*task = (struct pv_task){.memory = -1};
	pid_t pid = fork();
	if (pid < 0)
		return pv_error_errno("Cannot start a process to replay in");
	if (!pid)
		become_task();
	struct pv_error *error = adopt(task, pid);
	if (error && !task->pid) {
		pv_error_free(error);
		return pv_error(PV_ERR_SYSTEM,
				"Cannot replay: this process may not trace its children. Allow "
				"ptrace (in a container, with --cap-add=SYS_PTRACE).");
	}
	PV_TRY(error);
	PV_TRY(empty_out(task));
	return pv_sandbox_enter(task);
}

struct pv_error *pv_task_trap_instructions(struct pv_task *task, bool on, bool cpuid_too)
{
	if (task->trapping == on)
		return NULL;
	task->trapping = on;
	/* Where this fails, a program that does use cpuid is caught as a divergence. */
	if (cpuid_too)
		pv_error_free(pv_task_call(task, SYS_arch_prctl, (uint64_t[6]){ARCH_SET_CPUID, !on},
					   NULL));
	return pv_task_call(task, SYS_prctl,
			    (uint64_t[6]){PR_SET_TSC, on ? PR_TSC_SIGSEGV : PR_TSC_ENABLE}, NULL);
}

struct pv_error *pv_task_fork(struct pv_task *task, struct pv_task *copy)
{
	uint64_t pid = 0;
	*copy = (struct pv_task){.memory = -1};
	PV_TRY(pv_task_call(task, SYS_clone, (uint64_t[6]){PV_TASK_FORK_FLAGS}, &pid));
	PV_TRY(adopt(copy, (pid_t)pid));
	copy->regs = task->regs;
	copy->trapping = task->trapping;
	pv_vec_each(patch, &task->patches)
		if (!pv_vec_push(&copy->patches, *patch))
			return pv_error_no_memory();
	return NULL;
}

pid_t pv_task_kill(struct pv_task *task)
{
	if (task->memory >= 0)
		close(task->memory);
	if (task->pid)
		kill(task->pid, SIGKILL);
	pv_vec_deinit(&task->patches);
	return task->pid;
}

static void hide_patches(const struct pv_task *task, pv_addr address, uint8_t *bytes, size_t size)
{
	pv_vec_each(patch, &task->patches)
		if (patch->address - address < size)
			bytes[patch->address - address] = patch->original;
}

bool pv_task_read(struct pv_task *task, pv_addr address, void *buffer, size_t size)
{
	if (pread(task->memory, buffer, size, (off_t)address) != (ssize_t)size)
		return false;
	hide_patches(task, address, buffer, size);
	return true;
}

bool pv_task_read_written(struct pv_task *task, pv_addr address, void *buffer, size_t size)
{
	struct iovec here = {buffer, size}, there = {(void *)address, size};
	if (process_vm_readv(task->pid, &here, 1, &there, 1, 0) != (ssize_t)size)
		return pv_task_read(task, address, buffer, size);
	hide_patches(task, address, buffer, size);
	return true;
}

bool pv_task_write(struct pv_task *task, pv_addr address, const void *bytes, size_t size)
{
	return pwrite(task->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

struct pv_error *pv_task_get_xstate(struct pv_task *task, uint8_t *area, size_t *size)
{
	struct iovec vector = {area, PV_XSTATE_MAX};
	if (ptrace(PTRACE_GETREGSET, task->pid, NT_X86_XSTATE, &vector))
		return pv_error_errno("Cannot read the replaying process's vector registers");
	*size = vector.iov_len;
	return NULL;
}

struct pv_error *pv_task_set_xstate(struct pv_task *task, const uint8_t *area, size_t size)
{
	struct iovec vector = {(void *)area, size};
	if (!ptrace(PTRACE_SETREGSET, task->pid, NT_X86_XSTATE, &vector))
		return NULL;

	/* It was recorded on another kind of CPU, and the kernel takes only its own layout. */
	uint8_t here[PV_XSTATE_MAX];
	uint64_t parts;
	vector.iov_base = here;
	PV_TRY(pv_task_get_xstate(task, here, &vector.iov_len));
	memcpy(here, area, PV_MIN(size, vector.iov_len));
	memcpy(&parts, here + XSTATE_BV, sizeof(parts));
	parts &= XSTATE_PORTABLE;
	memcpy(here + XSTATE_BV, &parts, sizeof(parts));
	if (ptrace(PTRACE_SETREGSET, task->pid, NT_X86_XSTATE, &vector))
		return pv_error_errno("Cannot restore the recorded vector registers on this CPU");
	return NULL;
}

uint64_t pv_task_resident(const struct pv_task *task)
{
	char text[128];
	(void)snprintf(text, sizeof(text), "/proc/%d/statm", task->pid);
	int file = open(text, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return 0;
	ssize_t length = read(file, text, sizeof(text) - 1);
	close(file);
	text[PV_MAX(length, 0)] = '\0';
	const char *second = strchr(text, ' ');
	return second ? strtoull(second, NULL, 10) * PV_PAGE_SIZE : 0;
}
