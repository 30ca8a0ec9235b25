/*
 * The program in tests/recordings/. It has no C library and never runs cpuid, so its recordings
 * replay on any x86-64 CPU. A thread draws a random number, a signal handler turns it into text,
 * and the first thread prints that.
 */
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>

#define THREAD_FLAGS                                                                               \
	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_PARENT_SETTID |  \
	 CLONE_CHILD_CLEARTID)
#define HAS_RESTORER 0x04000000

long call(long number, long a, long b, long c, long d);
void restore(void);
_Noreturn void begin(void);

/* A new thread returns from `call` to the address that is on top of its stack. */
__asm__(".globl _start\n"
	"_start: call begin\n"
	"call: mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx; mov %r8, %r10\n"
	"syscall; ret\n"
	"restore: mov $15, %eax; syscall\n");

static unsigned long number;
static char text[17];

static void draw(void)
{
	call(SYS_getrandom, (long)&number, sizeof(number), 0, 0);
	call(SYS_exit, 0, 0, 0, 0);
}

static void spell(int signal)
{
	for (int i = 0; i < 16; i++)
		text[i] = "0123456789abcdef"[number >> (60 - 4 * i) & 15];
	text[16] = '\n';
}

void begin(void)
{
	static _Alignas(16) long stack[256];
	static volatile int thread;
	stack[254] = (long)draw;
	call(SYS_clone, THREAD_FLAGS, (long)&stack[254], (long)&thread, (long)&thread);
	for (int id; (id = thread);)
		call(SYS_futex, (long)&thread, FUTEX_WAIT, id, 0);

	long action[] = {(long)spell, HAS_RESTORER, (long)restore, 0};
	call(SYS_rt_sigaction, SIGUSR1, (long)action, 0, 8);
	call(SYS_kill, call(SYS_getpid, 0, 0, 0, 0), SIGUSR1, 0, 0);
	call(SYS_write, 1, (long)text, sizeof(text), 0);
	for (;;)
		call(SYS_exit_group, 7, 0, 0, 0);
}
