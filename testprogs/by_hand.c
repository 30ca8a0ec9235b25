/* Things to do by hand in GDB. Each mode prints what a debugger should find. Usage: by_hand MODE */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define ROUNDS 20
#define APART __attribute__((noinline, noclone))

static volatile long latest, glimpse, too_big[5];
static volatile sig_atomic_t ticks, pokes;

static long draw(void)
{
	unsigned value = 0;
	if (getrandom(&value, sizeof(value), 0) != sizeof(value))
		abort();
	return value;
}

APART static long visit(int round, long value)
{
	latest = value;
	return value + round;
}

APART static void finished(void)
{
	fflush(stdout);
}

APART static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void count(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		long value = draw();
		long sum = visit(round, value);
		printf("%ld\n", sum - round);
	}
	glimpse = latest + too_big[0];
	int numbers[] = {3, 1, 2};
	qsort(numbers, 3, sizeof(*numbers), compare);
}

static void *work(void *argument)
{
	for (int round = 0; round < 3; round++) {
		long value = draw();
		printf("%d %ld\n", gettid(), visit(round, value) - round);
		usleep(1000);
	}
	return NULL;
}

static void threads(void)
{
	pthread_t workers[2];
	for (int i = 0; i < 2; i++)
		pthread_create(&workers[i], NULL, work, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(workers[i], NULL);
}

APART static void on_signal(int signal)
{
	if (signal == SIGUSR1)
		pokes++;
	else
		ticks++;
}

static void signals(void)
{
	signal(SIGVTALRM, on_signal);
	signal(SIGUSR1, on_signal);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
	while (ticks < 3) {
		for (int i = 0; i < 100000; i++)
			latest++;
		getppid();
	}
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
	raise(SIGUSR1);
	printf("%d\n", ticks);
}

static void vectors(void)
{
	long words[4] = {draw(), draw(), draw(), draw()};
	printf("%ld, %ld, %ld, %ld\n", words[0], words[1], words[2], words[3]);
	__asm__ volatile("vmovdqu %0, %%ymm9\n fld1\n fldz\n"
			 "vectors_set: fstp %%st\n fstp %%st"
			 :
			 : "m"(words)
			 : "xmm9");
}

/* A program that uses rdrand without asking cpuid cannot be replayed. */
static void diverge(void)
{
	long value;
	__asm__ volatile("rdrand %0" : "=r"(value));
	syscall(SYS_getppid, value);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (!strcmp(mode, "count"))
		count();
	else if (!strcmp(mode, "threads"))
		threads();
	else if (!strcmp(mode, "signals"))
		signals();
	else if (!strcmp(mode, "vectors"))
		vectors();
	else if (!strcmp(mode, "diverge"))
		diverge();
	else if (!strcmp(mode, "crash"))
		latest = *(volatile long *)(latest + 8);
	else if (!strcmp(mode, "long"))
		for (int round = 0; round < 1000000; round++)
			visit(round, round % 1000 ? round : draw());
	finished();
	return 7;
}
