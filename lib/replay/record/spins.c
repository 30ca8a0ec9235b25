/*
 * A loop that waits for another thread with `pause` and no system call, as GHC's parallel collector
 * has, would keep its turn for ever. When we find a thread in one, we make that `pause` trap from
 * then on, so that it is an event at which the thread yields.
 *
 * The patch is logged with the event still in progress, so the replay stops at the loop's first
 * `pause` rather than its millionth. Memory is the same at both, since the loop stores nothing.
 */
#include "replay/record/recorder.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

#define LONGEST_LOOP 16 /* instructions */
#define PAUSE_LENGTH 2

/* The first byte of `pause`, and `hlt`, which faults. */
static const uint8_t original = 0xf3, patched = 0xf4;

/* False unless the instruction is sure to change nothing but registers. */
static bool is_pure(const struct pv_recorder *recorder, pv_addr address, bool *is_pause)
{
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = pv_read_at(recorder->space.memory, code, sizeof(code), address);
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size, &instruction, operands)))
		return false;
	for (unsigned i = 0; i < instruction.operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			return false;
	*is_pause =
		instruction.mnemonic == ZYDIS_MNEMONIC_PAUSE && instruction.length == PAUSE_LENGTH;
	return instruction.meta.isa_ext != ZYDIS_ISA_EXT_X87 &&
	       instruction.meta.category != ZYDIS_CATEGORY_SYSCALL &&
	       instruction.meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       instruction.mnemonic != ZYDIS_MNEMONIC_POPFQ;
}

/* These two leave any other stop to the main loop. */
static bool interrupt(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	thread->interrupted = true;
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	int stop = pv_wait_for(recorder, thread);
	thread->interrupted = false;
	if (stop >> 16 == PTRACE_EVENT_STOP)
		return true;
	thread->stop = stop;
	return false;
}

static bool step(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	siginfo_t info;
	pv_tracee_resume(thread, PTRACE_SINGLESTEP, 0);
	int stop = pv_wait_for(recorder, thread);
	if (stop >> 8 == SIGTRAP && ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) == 0 &&
	    info.si_code == TRAP_TRACE)
		return true;
	thread->stop = stop;
	return false;
}

/* Gives the address of the `pause` in a loop that the thread can never leave by itself, or 0. */
static pv_addr find_pause(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	struct user_regs_struct regs, at_pause = {0};
	bool is_pause;
	for (int i = 0; i < 2 * LONGEST_LOOP; i++) {
		if (!pv_tracee_get_regs(thread, &regs) || regs.orig_rax != PV_NO_CALL ||
		    !is_pure(recorder, regs.rip, &is_pause))
			break;
		if (is_pause && at_pause.rip)
			return memcmp(&regs, &at_pause, sizeof(regs)) == 0 ? regs.rip : 0;
		if (is_pause)
			at_pause = regs;
		if (!step(recorder, thread))
			break;
	}
	return 0;
}

void pv_spin_break(struct pv_recorder *recorder, struct pv_tracee *thread)
{
	if (!interrupt(recorder, thread))
		return;
	pv_addr pause = find_pause(recorder, thread);
	if (pause && pv_vec_push(&recorder->space.pauses, pause) &&
	    pv_poke(recorder, pause, &patched, 1)) {
		pv_log_memory(recorder, pause, 1);
		thread->was_spinning = true;
	}
	if (!thread->stop)
		pv_tracee_resume(thread, PTRACE_SYSCALL, 0);
}

/* The code may have been unmapped since. */
static bool still_patched(int memory, pv_addr address)
{
	uint8_t byte;
	return pv_read_at(memory, &byte, 1, address) && byte == patched;
}

bool pv_spin_yield(struct pv_recorder *recorder, struct user_regs_struct *regs)
{
	pv_vec_each(pause, &recorder->space.pauses) {
		if (*pause == regs->rip && still_patched(recorder->space.memory, *pause)) {
			regs->rip += PAUSE_LENGTH;
			recorder->turn = NULL;
			return true;
		}
	}
	return false;
}

void pv_spins_unpatch(const struct pv_recorder *recorder, const struct pv_tracee *child)
{
	int memory = open(pv_proc_path(child->tid, "mem").text, O_RDWR | O_CLOEXEC);
	if (memory < 0)
		return;
	pv_vec_each(pause, &recorder->space.pauses)
		if (still_patched(memory, *pause) &&
		    pwrite(memory, &original, 1, (off_t)*pause) != 1)
			break;
	close(memory);
}
