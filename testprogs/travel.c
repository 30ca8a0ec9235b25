/*
 * Something of everything that makes time travel hard, between `begin` and `finish`: long loops
 * with no system call, string instructions, pushf, the kernel's stores, threads and signals.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/random.h>
#include <x86intrin.h>

#define NOINLINE __attribute__((noinline))

volatile uint64_t watched[4];
static volatile uint64_t sink;

NOINLINE void begin(void)
{
	__asm__ volatile("");
}

NOINLINE void finish(void)
{
	__asm__ volatile("");
}

static void on_signal(int number)
{
	watched[2] += number;
}

static NOINLINE void churn(uint64_t seed, int turns)
{
	for (int i = 0; i < turns; i++) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		sink += seed >> 60 ? 1 : watched[1];
		if (seed >> 56 == 0)
			watched[0] = seed >> 55;
		if (seed >> 54 == 5)
			watched[1]++;
	}
}

static NOINLINE void fill(uint64_t byte)
{
	volatile void *to = watched;
	size_t size = sizeof(watched);
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
	sink = __readeflags();
}

static void *work(void *unused)
{
	for (int round = 0; round < 3; round++) {
		if (getrandom((void *)&watched[3], sizeof(watched[3]), 0) < 0)
			break;
		churn(watched[3], 1000);
		sched_yield();
		fill(__rdtsc());
		(void)raise(SIGUSR1);
	}
	return unused;
}

int main(void)
{
	pthread_t other;
	(void)signal(SIGUSR1, on_signal);
	pthread_create(&other, NULL, work, NULL);
	begin();
	work(NULL);
	pthread_join(other, NULL);
	finish();
	return 0;
}
