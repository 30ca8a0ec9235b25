/*
 * What a recording keeps of the CPU that made it, and whether another CPU can stand in for that
 * one.
 */
#ifndef PV_REPLAY_FORMAT_CPU_H
#define PV_REPLAY_FORMAT_CPU_H

#include "base/error.h"
#include "base/text.h"

/* The FXSAVE image and the XSAVE header, which every CPU lays out alike. */
#define PV_XSTATE_MIN_SIZE 576
#define PV_XSTATE_MAX_SIZE 65536

enum pv_cpuid_word {
	PV_EAX,
	PV_EBX,
	PV_ECX,
	PV_EDX
};

struct pv_cpuid {
	uint32_t leaf, subleaf;
	uint32_t words[4];
};

struct pv_cpu {
	uint32_t number; /* that the recording was pinned to */
	uint64_t xcr0;
	struct pv_cpuid leaves[128];
	size_t leaf_count;
};

struct pv_cpuid pv_cpuid(uint32_t leaf, uint32_t subleaf);
/* Where this CPU's XSAVE area has AVX-512's mask registers, or 0. */
uint32_t pv_cpu_masks_offset(void);
/* Describes the CPU that we are running on. */
void pv_cpu_describe(struct pv_cpu *cpu);
/* Fails unless `here` has what a program may have chosen to use on `recorded`. */
struct pv_error *pv_cpu_check_features(const struct pv_cpu *recorded, const struct pv_cpu *here);
struct pv_error *pv_cpu_check_model(const struct pv_cpu *recorded, const struct pv_cpu *here);

size_t pv_cpu_xstate_size(const struct pv_cpu *cpu);
/*
 * Lays out an XSAVE area of `from` as `to` does, in pv_cpu_xstate_size(to) bytes, without the
 * components that `to` lacks. `size` is at least PV_XSTATE_MIN_SIZE.
 */
void pv_cpu_convert_xstate(const struct pv_cpu *from, const uint8_t *area, size_t size,
			   const struct pv_cpu *to, uint8_t *converted);

#endif
