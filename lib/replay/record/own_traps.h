/*
 * The recorder traps rdtsc and cpuid in itself too. If it did not, each switch between it and the
 * program would reprogram the CPU, which in a virtual machine costs several times the stop itself.
 */
#ifndef PV_REPLAY_RECORD_OWN_TRAPS_H
#define PV_REPLAY_RECORD_OWN_TRAPS_H

#include "replay/format/cpu.h"

/* Should a library run either instruction, the handler ends the traps and lets it try again. */
void pv_own_traps_begin(void (*catch_segv)(void (*handler)(int signal)));
void pv_own_traps_add_cpuid(void);
void pv_own_traps_end(void);

/* These work while the traps are on. pv_now_ns does not, since the vDSO runs rdtsc. */
uint64_t pv_clock_ns(void);
/* With `processor`, this is rdtscp. */
uint64_t pv_own_rdtsc(unsigned *processor);
struct pv_cpuid pv_own_cpuid(uint32_t leaf, uint32_t subleaf);

#endif
