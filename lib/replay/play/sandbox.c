#include "replay/play/sandbox.h"

#include <asm/prctl.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define SYSCALL_LENGTH 2
#define RETURN_ADDRESS (PV_TASK_AREA + SYSCALL_LENGTH)

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define LOAD_HIGH(field)                                                                           \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + 4)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define DENY BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(value), 0, count)
#define REQUIRE(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(value), 1, 0), DENY
#define ALLOW_CALL(name) SKIP_UNLESS(SYS_##name, 1), ALLOW
#define ALLOW_CALL_IF(name, argument, mask, value)                                                 \
	SKIP_UNLESS(SYS_##name, 5), LOAD(args[argument]),                                          \
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask), REQUIRE(value), ALLOW

static const struct sock_filter filter[] = {
	LOAD(arch),
	REQUIRE(AUDIT_ARCH_X86_64),
	LOAD(instruction_pointer),
	REQUIRE(RETURN_ADDRESS),
	LOAD_HIGH(instruction_pointer),
	REQUIRE(RETURN_ADDRESS >> 32),
	LOAD(nr),
	ALLOW_CALL(munmap),
	ALLOW_CALL(mprotect),
	ALLOW_CALL(mremap),
	ALLOW_CALL(close),
	ALLOW_CALL(setitimer),
	ALLOW_CALL_IF(mmap, 3, MAP_TYPE, MAP_PRIVATE),
	ALLOW_CALL_IF(madvise, 2, UINT32_MAX, MADV_DONTNEED),
	ALLOW_CALL_IF(open, 1, UINT32_MAX, O_RDONLY),
	ALLOW_CALL_IF(prctl, 0, UINT32_MAX, PR_SET_TSC),
	ALLOW_CALL_IF(arch_prctl, 0, UINT32_MAX, ARCH_SET_CPUID),
	ALLOW_CALL_IF(clone, 0, UINT32_MAX, PV_TASK_FORK_FLAGS),
	DENY};

struct pv_error *pv_sandbox_enter(struct pv_task *task)
{
	struct {
		struct sock_fprog program;
		struct sock_filter code[PV_COUNT(filter)];
	} staged = {.program = {.len = PV_COUNT(filter),
				.filter = (void *)(PV_TASK_STAGING + sizeof(staged.program))}};
	memcpy(staged.code, filter, sizeof(filter));
	PV_TRY(pv_task_stage(task, &staged, sizeof(staged)));
	PV_TRY(pv_task_call(task, SYS_prctl, (uint64_t[6]){PR_SET_NO_NEW_PRIVS, 1}, NULL));
	/* Without the flag, kernels before 5.16 also turn on mitigations that slow the replay. */
	const uint64_t args[6] = {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
				  PV_TASK_STAGING};
	if (pv_succeeded(pv_task_call(task, SYS_seccomp, args, NULL)))
		return NULL;
	return pv_error(PV_ERR_SYSTEM, "Cannot replay: this system refuses the seccomp filter that "
				       "keeps a replay from real I/O. Use Linux 4.17 or later, "
				       "built with CONFIG_SECCOMP_FILTER.");
}
