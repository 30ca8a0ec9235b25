#include "replay/format/cpu.h"

#include <cpuid.h>
#include <sched.h>
#include <string.h>

#define LEAF_XSAVE 0xd
#define LEAF_EXTENDED 0x80000001
#define FIRST_COMPONENT 2 /* after x87 and SSE */
#define MASKS_COMPONENT 5
#define LAST_VECTOR_COMPONENT 7
#define COMPONENT_COUNT 64
#define FXSAVE_SIZE 512

/* The instructions that libraries choose among at run time. */
static const struct feature {
	const char *name;
	uint32_t leaf, subleaf;
	enum pv_cpuid_word word;
	unsigned bit;
} features[] = {
	{"SSE3", 1, 0, PV_ECX, 0},
	{"PCLMULQDQ", 1, 0, PV_ECX, 1},
	{"SSSE3", 1, 0, PV_ECX, 9},
	{"FMA", 1, 0, PV_ECX, 12},
	{"CMPXCHG16B", 1, 0, PV_ECX, 13},
	{"SSE4.1", 1, 0, PV_ECX, 19},
	{"SSE4.2", 1, 0, PV_ECX, 20},
	{"MOVBE", 1, 0, PV_ECX, 22},
	{"POPCNT", 1, 0, PV_ECX, 23},
	{"AES", 1, 0, PV_ECX, 25},
	{"XSAVE", 1, 0, PV_ECX, 27},
	{"AVX", 1, 0, PV_ECX, 28},
	{"F16C", 1, 0, PV_ECX, 29},
	{"BMI1", 7, 0, PV_EBX, 3},
	{"AVX2", 7, 0, PV_EBX, 5},
	{"BMI2", 7, 0, PV_EBX, 8},
	{"AVX512F", 7, 0, PV_EBX, 16},
	{"AVX512DQ", 7, 0, PV_EBX, 17},
	{"ADX", 7, 0, PV_EBX, 19},
	{"AVX512_IFMA", 7, 0, PV_EBX, 21},
	{"AVX512CD", 7, 0, PV_EBX, 28},
	{"SHA", 7, 0, PV_EBX, 29},
	{"AVX512BW", 7, 0, PV_EBX, 30},
	{"AVX512VL", 7, 0, PV_EBX, 31},
	{"AVX512_VBMI", 7, 0, PV_ECX, 1},
	{"AVX512_VBMI2", 7, 0, PV_ECX, 6},
	{"GFNI", 7, 0, PV_ECX, 8},
	{"VAES", 7, 0, PV_ECX, 9},
	{"VPCLMULQDQ", 7, 0, PV_ECX, 10},
	{"AVX512_VNNI", 7, 0, PV_ECX, 11},
	{"AVX512_BITALG", 7, 0, PV_ECX, 12},
	{"AVX512_VPOPCNTDQ", 7, 0, PV_ECX, 14},
	{"AVX_VNNI", 7, 1, PV_EAX, 4},
	{"LZCNT", LEAF_EXTENDED, 0, PV_ECX, 5},
	{"FMA4", LEAF_EXTENDED, 0, PV_ECX, 16},
};

struct pv_cpuid pv_cpuid(uint32_t leaf, uint32_t subleaf)
{
	struct pv_cpuid id = {leaf, subleaf, {0}};
	__cpuid_count(leaf, subleaf, id.words[PV_EAX], id.words[PV_EBX], id.words[PV_ECX],
		      id.words[PV_EDX]);
	return id;
}

/* Asked once, as in a virtual machine `cpuid` traps. */
uint32_t pv_cpu_masks_offset(void)
{
	static _Thread_local uint32_t offset;
	if (!offset)
		offset = pv_cpuid(LEAF_XSAVE, MASKS_COMPONENT).words[PV_EBX];
	return offset;
}

static uint32_t word_of(const struct pv_cpu *cpu, uint32_t leaf, uint32_t subleaf,
			enum pv_cpuid_word word)
{
	for (size_t i = 0; i < cpu->leaf_count; i++)
		if (cpu->leaves[i].leaf == leaf && cpu->leaves[i].subleaf == subleaf)
			return cpu->leaves[i].words[word];
	return 0;
}

static void add_leaf(struct pv_cpu *cpu, uint32_t leaf, uint32_t subleaf)
{
	if (leaf == LEAF_EXTENDED || leaf <= word_of(cpu, 0, 0, PV_EAX))
		cpu->leaves[cpu->leaf_count++] = pv_cpuid(leaf, subleaf);
}

static bool has_component(const struct pv_cpu *cpu, unsigned component)
{
	return cpu->xcr0 >> component & 1;
}

void pv_cpu_describe(struct pv_cpu *cpu)
{
	int number = sched_getcpu();
	*cpu = (struct pv_cpu){.number = PV_MAX(number, 0)};
	add_leaf(cpu, 0, 0);
	add_leaf(cpu, 1, 0);
	add_leaf(cpu, 7, 0);
	add_leaf(cpu, 7, 1);
	add_leaf(cpu, LEAF_EXTENDED, 0);
	if (!(word_of(cpu, 1, 0, PV_ECX) & bit_OSXSAVE))
		return;
	uint32_t low, high;
	__asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	cpu->xcr0 = (uint64_t)high << 32 | low;
	add_leaf(cpu, LEAF_XSAVE, 0);
	for (unsigned i = FIRST_COMPONENT; i < COMPONENT_COUNT; i++)
		if (has_component(cpu, i))
			add_leaf(cpu, LEAF_XSAVE, i);
}

static bool has_feature(const struct pv_cpu *cpu, const struct feature *feature)
{
	return word_of(cpu, feature->leaf, feature->subleaf, feature->word) >> feature->bit & 1;
}

static size_t component_offset(const struct pv_cpu *cpu, unsigned component)
{
	return word_of(cpu, LEAF_XSAVE, component, PV_EBX);
}

struct pv_error *pv_cpu_check_features(const struct pv_cpu *recorded, const struct pv_cpu *here)
{
	for (size_t i = 0; i < PV_COUNT(features); i++)
		if (has_feature(recorded, &features[i]) && !has_feature(here, &features[i]))
			return pv_error(PV_ERR_UNSUPPORTED,
					"The recording was made on a CPU with %s, which this one "
					"lacks. Replay it on such a CPU, or record again here.",
					features[i].name);
	/* The dynamic linker runs XSAVE into space that it sized from the recorded answers. */
	for (unsigned i = FIRST_COMPONENT; i <= LAST_VECTOR_COMPONENT; i++)
		if (component_offset(recorded, i) != component_offset(here, i))
			return pv_error(PV_ERR_UNSUPPORTED,
					"The recording was made on a CPU that saves its vector "
					"registers differently (XSAVE component %u). Replay it on "
					"such a CPU, or record again here.",
					i);
	return NULL;
}

struct pv_error *pv_cpu_check_model(const struct pv_cpu *recorded, const struct pv_cpu *here)
{
	uint32_t signature = word_of(recorded, 1, 0, PV_EAX);
	if (signature == word_of(here, 1, 0, PV_EAX) &&
	    word_of(recorded, 0, 0, PV_EBX) == word_of(here, 0, 0, PV_EBX))
		return NULL;
	return pv_error(PV_ERR_UNSUPPORTED,
			"The recording was made where cpuid cannot be trapped, so it needs the "
			"same model of CPU (signature %#x; this is %#x). Replay it there, or "
			"record again here.",
			signature, word_of(here, 1, 0, PV_EAX));
}

size_t pv_cpu_xstate_size(const struct pv_cpu *cpu)
{
	size_t size = word_of(cpu, LEAF_XSAVE, 0, PV_EBX);
	return PV_MAX(size, PV_XSTATE_MIN_SIZE);
}

void pv_cpu_convert_xstate(const struct pv_cpu *from, const uint8_t *area, size_t size,
			   const struct pv_cpu *to, uint8_t *converted)
{
	size_t room = pv_cpu_xstate_size(to);
	uint64_t in_use;
	memcpy(&in_use, area + FXSAVE_SIZE, sizeof(in_use));
	memset(converted, 0, room);
	memcpy(converted, area, FXSAVE_SIZE);
	for (unsigned i = FIRST_COMPONENT; i < COMPONENT_COUNT; i++) {
		if (!(in_use >> i & 1))
			continue;
		size_t length = word_of(to, LEAF_XSAVE, i, PV_EAX);
		size_t source = component_offset(from, i), target = component_offset(to, i);
		if (has_component(to, i) && source + length <= size && target + length <= room)
			memcpy(converted + target, area + source, length);
		else
			in_use &= ~(1ULL << i);
	}
	memcpy(converted + FXSAVE_SIZE, &in_use, sizeof(in_use));
}
