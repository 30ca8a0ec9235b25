#include "replay/record/own_traps.h"

#include <asm/prctl.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

static volatile sig_atomic_t trapping_rdtsc, trapping_cpuid;

static void trap_rdtsc(bool on)
{
	if (trapping_rdtsc)
		prctl(PR_SET_TSC, on ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
}

static void trap_cpuid(bool on)
{
	if (trapping_cpuid)
		syscall(SYS_arch_prctl, ARCH_SET_CPUID, (long)!on);
}

void pv_own_traps_end(void)
{
	trap_rdtsc(false);
	trap_cpuid(false);
	trapping_rdtsc = trapping_cpuid = false;
}

/* A real crash happens again, with no handler. */
static void on_segv(int signal)
{
	int saved = errno;
	pv_own_traps_end();
	errno = saved;
}

void pv_own_traps_begin(void (*catch_segv)(void (*handler)(int signal)))
{
	if (!catch_segv)
		return;
	catch_segv(on_segv);
	trapping_rdtsc = true;
	trap_rdtsc(true);
}

void pv_own_traps_add_cpuid(void)
{
	trapping_cpuid = trapping_rdtsc;
	trap_cpuid(true);
}

uint64_t pv_clock_ns(void)
{
	struct timespec now = {0};
	syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

uint64_t pv_own_rdtsc(unsigned *processor)
{
	trap_rdtsc(false);
	uint64_t ticks = processor ? __rdtscp(processor) : __rdtsc();
	trap_rdtsc(true);
	return ticks;
}

struct pv_cpuid pv_own_cpuid(uint32_t leaf, uint32_t subleaf)
{
	trap_cpuid(false);
	struct pv_cpuid id = pv_cpuid(leaf, subleaf);
	trap_cpuid(true);
	return id;
}
