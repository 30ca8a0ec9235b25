/* Instructions whose results differ from run to run: those we trap, and those we hide. */
#include "replay/record/recorder.h"

#include <asm/prctl.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/file.h"

#define ANY_SUBLEAF UINT32_MAX

/* Libraries do without these when cpuid denies them. */
static const struct hidden_feature {
	uint32_t leaf, subleaf;
	enum pv_cpuid_word word;
	unsigned bit;
} hidden_features[] = {
	{1, ANY_SUBLEAF, PV_ECX, 30},	      /* RDRAND */
	{7, 0, PV_EBX, 4},		      /* HLE */
	{7, 0, PV_EBX, 11},		      /* RTM */
	{7, 0, PV_EBX, 18},		      /* RDSEED */
	{7, 0, PV_ECX, 5},		      /* WAITPKG */
	{7, 0, PV_ECX, 22},		      /* RDPID */
	{0x80000008, ANY_SUBLEAF, PV_EBX, 4}, /* RDPRU */
	/* What these three write or read depends on when the kernel last switched tasks. */
	{0xd, 1, PV_EAX, 0}, /* XSAVEOPT */
	{0xd, 1, PV_EAX, 1}, /* XSAVEC */
	{0xd, 1, PV_EAX, 2}, /* XGETBV with ECX = 1 */
};

static void note_cpuid_use(struct pv_recorder *recorder, enum pv_cpuid_use use)
{
	if (recorder->recording && recorder->cpuid_use != use)
		pv_note_cpuid_use(pv_writer_notes(recorder->log.writer), use);
	recorder->cpuid_use = use;
}

void pv_trap_cpuid(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	if (!recorder->recording)
		return;
	if (recorder->options->native_cpuid ||
	    pv_tracee_inject(recorder, thread, SYS_arch_prctl, (uint64_t[4]){ARCH_SET_CPUID}) != 0)
		note_cpuid_use(recorder, PV_CPUID_NATIVE);
	else
		pv_own_traps_add_cpuid();
}

static void emulate_cpuid(struct pv_recorder *recorder, struct user_regs_struct *regs)
{
	struct pv_cpuid id = pv_own_cpuid(regs->rax, regs->rcx);
	for (size_t i = 0; i < PV_COUNT(hidden_features); i++) {
		const struct hidden_feature *hidden = &hidden_features[i];
		if (hidden->leaf == id.leaf &&
		    (hidden->subleaf == ANY_SUBLEAF || hidden->subleaf == id.subleaf))
			id.words[hidden->word] &= ~(1U << hidden->bit);
	}
	regs->rax = id.words[PV_EAX];
	regs->rbx = id.words[PV_EBX];
	regs->rcx = id.words[PV_ECX];
	regs->rdx = id.words[PV_EDX];
	note_cpuid_use(recorder, PV_CPUID_TRAPPED);
}

static void give_time(struct user_regs_struct *regs, uint64_t ticks)
{
	regs->rax = (uint32_t)ticks;
	regs->rdx = ticks >> 32;
}

/* Moves past the instruction, if it is the one that `code` starts with. */
static bool skip(struct user_regs_struct *regs, const char *code, const char *instruction)
{
	size_t length = strlen(instruction);
	if (memcmp(code, instruction, length) != 0)
		return false;
	regs->rip += length;
	return true;
}

bool pv_emulate_instruction(struct pv_recorder *recorder, struct user_regs_struct *regs)
{
	char code[3] = {0};
	pv_read_at(recorder->space.memory, code, sizeof(code), regs->rip);
	if (skip(regs, code, "\x0f\xa2")) {
		emulate_cpuid(recorder, regs);
	} else if (skip(regs, code, "\x0f\x31")) {
		give_time(regs, pv_own_rdtsc(NULL));
	} else if (skip(regs, code, "\x0f\x01\xf9")) {
		unsigned processor;
		give_time(regs, pv_own_rdtsc(&processor));
		regs->rcx = processor;
	} else {
		return false;
	}
	return true;
}
