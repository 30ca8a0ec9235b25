/* Threads, children and execs. */
#include <cpuid.h>
#include <sched.h>
#include <spawn.h>
#include <sys/personality.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <x86intrin.h>

#include "modes.h"

#define WORKERS 4
#define ROUNDS 20

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static unsigned long history, turns;
static int channel[2];

static void *take_turns(void *unused)
{
	double sum = 1;
	for (int i = 0; i < ROUNDS; i++) {
		unsigned char draw;
		CHECK(getrandom(&draw, 1, 0) == 1);
		pthread_mutex_lock(&lock);
		history = history * 31 + gettid() + (unsigned long)(sum = sum * 1.5 + draw);
		if (draw % 2)
			sched_yield();
		turns++;
		pthread_mutex_unlock(&lock);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static void contend(void)
{
	pthread_t workers[WORKERS];
	pthread_barrier_init(&barrier, NULL, WORKERS);
	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_thread(take_turns, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("%lu turns\n", turns);
}

static void *drain(void *unused)
{
	static char bytes[50000];
	long total = 0;
	for (ssize_t count; (count = read(channel[0], bytes, sizeof(bytes))) > 0;)
		total += count;
	printf("%ld bytes\n", total);
	return NULL;
}

/* Each write is bigger than the pipe, so it can finish only if the reader gets to run. */
static void pipeline(void)
{
	static char bytes[200000];
	CHECK(pipe(channel) == 0);
	pthread_t reader = start_thread(drain, NULL);
	for (int i = 0; i < 3; i++)
		CHECK(getrandom(bytes, sizeof(bytes), 0) > 0 &&
		      write(channel[1], bytes, sizeof(bytes)) == sizeof(bytes));
	close(channel[1]);
	pthread_join(reader, NULL);
}

static volatile int baton;

static void *pass_baton(void *side)
{
	for (int i = 0; i < ROUNDS; i++) {
		while (baton != (side != NULL))
			_mm_pause();
		baton = !baton;
	}
	return NULL;
}

static void spin_on_pause(void)
{
	pthread_t other = start_thread(pass_baton, "other");
	pass_baton(NULL);
	pthread_join(other, NULL);
}

static void *outlive(void *first)
{
	pthread_join((pthread_t)first, NULL);
	say("alone");
	return NULL;
}

static void first_exits_first(void)
{
	start_thread(outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

static void *exec_self(void *unused)
{
	CHECK(execl("/no/such/program", "x", NULL) == -1);
	execl("/proc/self/exe", "threads", "contend", NULL);
	return NULL;
}

static void exec_in_thread(void)
{
	pthread_join(start_thread(exec_self, NULL), NULL);
}

static void describe_self(void)
{
	cpu_set_t cpus;
	unsigned eax, ebx, ecx, edx;
	__cpuid(1, eax, ebx, ecx, edx);
	CHECK(__rdtsc() && sched_getaffinity(0, sizeof(cpus), &cpus) == 0);
	printf("%d cpus, personality %x, features %x\n", CPU_COUNT(&cpus), personality(~0U), ecx);
	fflush(stdout);
}

static void expect_status(pid_t child, int expected)
{
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == expected << 8);
}

static void children(void)
{
	pid_t child = fork();
	if (child == 0) {
		describe_self();
		_exit(3);
	}
	expect_status(child, 3);
	char *argv[] = {"threads", "describe-self", NULL};
	/* The child reports this failure through the memory that it shares with us. */
	CHECK(posix_spawn(&child, "/no/such/program", NULL, NULL, argv, environ) == ENOENT);
	CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, argv, environ) == 0);
	expect_status(child, 0);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{"contend", contend},
		{"pipeline", pipeline},
		{"spin-on-pause", spin_on_pause},
		{"first-exits-first", first_exits_first},
		{"exec-in-thread", exec_in_thread},
		{"describe-self", describe_self},
		{"children", children},
		{0},
	};
	return run_mode(modes, argc, argv);
}
