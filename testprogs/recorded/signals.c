/* Signals, from timers, other threads, the CPU and outside. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <x86intrin.h>

#include "modes.h"

static volatile sig_atomic_t count, code;
static volatile unsigned long work, work_at_signals;
static int channel[2];

static void on_signal(int signal, siginfo_t *info, void *context)
{
	count++;
	code = info->si_code;
	work_at_signals = work_at_signals * 31 + work;
	if (channel[1])
		CHECK(write(channel[1], "", 1) == 1);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
	struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
	CHECK(sigaction(signal, &action, NULL) == 0);
}

static sigset_t change_mask(int how, int signal)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, signal);
	CHECK(pthread_sigmask(how, &set, NULL) == 0);
	return set;
}

static void set_alarm(long first_us, long then_us)
{
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, then_us}, {0, first_us}}, NULL) == 0);
}

static void compute(long rounds)
{
	while (rounds--)
		work++;
}

static void timer(void)
{
	handle(SIGALRM, on_signal, 0);
	set_alarm(3000, 3000);
	while (count < 10) {
		compute(3000000);
		getppid();
	}
	set_alarm(0, 0);
	CHECK(code == SI_KERNEL);
}

/* Hangs if a signal that comes during the computation is delivered only after the read. */
static void self_pipe(void)
{
	char byte;
	CHECK(pipe(channel) == 0);
	handle(SIGALRM, on_signal, SA_RESTART);
	for (long delay = 100; delay < 100000; delay *= 4) {
		set_alarm(delay, 0);
		compute(10000000);
		CHECK(read(channel[0], &byte, 1) == 1);
	}
}

static void interrupt_calls(void)
{
	struct timespec left;
	sigset_t nothing;
	sigemptyset(&nothing);
	handle(SIGALRM, on_signal, 0);
	set_alarm(20000, 20000);
	CHECK(nanosleep(&(struct timespec){100, 0}, &left) == -1 && left.tv_sec > 50);
	sigset_t alarm = change_mask(SIG_BLOCK, SIGALRM);
	CHECK(sigsuspend(&nothing) == -1 && errno == EINTR);
	siginfo_t info;
	CHECK(sigwaitinfo(&alarm, &info) == SIGALRM && info.si_code == SI_KERNEL);

	/* Under ptrace even an ignored signal interrupts a sleep, and the kernel restarts it. */
	signal(SIGALRM, SIG_IGN);
	change_mask(SIG_UNBLOCK, SIGALRM);
	CHECK(nanosleep(&(struct timespec){0, 70000000}, &left) == 0);
}

static void *await_signal(void *unused)
{
	char byte;
	CHECK(read(channel[0], &byte, 1) == 1);
	return NULL;
}

static void between_threads(void)
{
	CHECK(pipe(channel) == 0);
	handle(SIGRTMIN, on_signal, SA_RESTART);
	pthread_t thread = start_thread(await_signal, NULL);
	usleep(10000);
	CHECK(pthread_sigqueue(thread, SIGRTMIN, (union sigval){0}) == 0);
	pthread_join(thread, NULL);
	CHECK(count == 1 && code == SI_QUEUE);
}

static void rdtsc_while_blocked(void)
{
	unsigned processor;
	sigset_t mask;
	handle(SIGSEGV, on_signal, 0);
	change_mask(SIG_BLOCK, SIGSEGV);
	work = __rdtsc();
	CHECK(__rdtscp(&processor) > work && raise(SIGSEGV) == 0 && count == 0);
	CHECK(pthread_sigmask(0, NULL, &mask) == 0 && sigismember(&mask, SIGSEGV));
	change_mask(SIG_UNBLOCK, SIGSEGV);
	CHECK(count == 1);
}

static sigjmp_buf escape;

static void on_fault(int signal, siginfo_t *info, void *context)
{
	siglongjmp(escape, signal);
}

static void overflow_stack(void)
{
	for (volatile char *top = __builtin_frame_address(0);; top -= 4096)
		top[-4096] = 1;
}

static void survive_faults(void)
{
	static char stack[65536];
	CHECK(sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL) == 0);
	handle(SIGSEGV, on_fault, SA_ONSTACK);
	handle(SIGILL, on_fault, 0);
	handle(SIGTRAP, on_signal, 0);
	if (!sigsetjmp(escape, 1))
		overflow_stack();
	if (!sigsetjmp(escape, 1))
		__builtin_trap();
	__asm__ volatile("int3");
	CHECK(count == 1);
}

static void crash(void)
{
	*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void spin(void)
{
	for (;;)
		compute(1);
}

static void die_spinning(void)
{
	set_alarm(20000, 0);
	spin();
}

static void *spin_in_thread(void *unused)
{
	usleep(1000);
	spin();
	return NULL;
}

/* The kernel gives the signal to the first thread, whose turn never comes. */
static void die_waiting(void)
{
	set_alarm(100000, 0);
	pthread_join(start_thread(spin_in_thread, NULL), NULL);
}

static void await_interrupt(void)
{
	handle(SIGINT, on_signal, 0);
	say("ready");
	while (!count)
		usleep(10000);
	usleep(300000);
	printf("%d interrupts\n", count);
}

static void spin_on_flag(void)
{
	handle(SIGALRM, on_signal, 0);
	set_alarm(1000, 0);
	while (!count)
		continue;
}

/* Nothing but a word of memory tells one turn of the outer loop from the next. */
static void count_until_signal(void)
{
	static volatile unsigned long turns;
	handle(SIGALRM, on_signal, 0);
	set_alarm(1000, 0);
	while (!count) {
		for (volatile int i = 0; i < 100; i++)
			continue;
		turns++;
	}
}

/* Its instructions are too short to be preempted at. */
static void spin_until_interrupt(void)
{
	handle(SIGINT, on_signal, 0);
	say("ready");
	unsigned turns = 0;
	__asm__ volatile("1: inc %0; cmpb $0, (%1); je 1b" : "+a"(turns) : "d"(&count) : "cc");
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{"timer", timer},
		{"self-pipe", self_pipe},
		{"interrupt-calls", interrupt_calls},
		{"between-threads", between_threads},
		{"rdtsc-while-blocked", rdtsc_while_blocked},
		{"survive-faults", survive_faults},
		{"crash", crash},
		{"abort", abort},
		{"die-spinning", die_spinning},
		{"spin-on-flag", spin_on_flag},
		{"count-until-signal", count_until_signal},
		{"die-waiting", die_waiting},
		{"await-interrupt", await_interrupt},
		{"spin-until-interrupt", spin_until_interrupt},
		{0},
	};
	return run_mode(modes, argc, argv);
}
