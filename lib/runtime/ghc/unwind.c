#include "runtime/ghc/unwind.h"

#include <string.h>
#include <sys/ucontext.h>

#include "runtime/ghc/place.h"

#define MAX_C_FRAMES 10000
#define MAX_STUB_WORDS 3

static bool read_word(void *context, pv_addr address, uint64_t *word)
{
	return pv_memory_read(context, address, word, sizeof(*word)) == sizeof(*word);
}

/* StgRun and StgReturn, between which and the scheduler a thread's state is all in memory. */
static bool in_doorway(struct pv_ghc *ghc, pv_addr pc)
{
	return pc - ghc->doorway.address < ghc->doorway.size;
}

/* A handler returns to code that calls rt_sigreturn, with the interrupted registers at rsp. */
static bool leave_signal(struct pv_ghc *ghc, struct pv_ghc_unwinder *unwinder)
{
	static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
	static const int saved_as[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				       REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
				       REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	uint8_t code[sizeof(sigreturn)] = {0};
	uint64_t *regs = unwinder->regs.r;
	pv_memory_read(&ghc->memory, regs[PV_RIP], code, sizeof(code));
	if (memcmp(code, sigreturn, sizeof(code)) != 0)
		return false;
	pv_addr saved = regs[PV_RSP] + offsetof(ucontext_t, uc_mcontext.gregs);
	for (size_t i = 0; i < PV_COUNT(saved_as); i++)
		regs[i] = pv_ghc_word(ghc, saved + saved_as[i] * GHC_WORD);
	return true;
}

/* A stub in the PLT has no symbol, and pushes at most two small words over the return address. */
static bool leave_stub(struct pv_ghc *ghc, struct pv_ghc_unwinder *unwinder)
{
	struct pv_symbols *symbols = ghc->runtime.symbols;
	uint64_t *regs = unwinder->regs.r;
	struct pv_symbol symbol;
	if (pv_symbols_segment(symbols, regs[PV_RIP], NULL) != PV_SEGMENT_CODE ||
	    pv_symbols_before(symbols, regs[PV_RIP], &symbol))
		return false;
	for (uint64_t i = 0; i < MAX_STUB_WORDS; i++) {
		pv_addr caller = pv_ghc_word(ghc, regs[PV_RSP] + i * GHC_WORD);
		if (pv_symbols_segment(symbols, caller, NULL) == PV_SEGMENT_CODE) {
			regs[PV_RIP] = caller;
			regs[PV_RSP] += (i + 1) * GHC_WORD;
			return true;
		}
	}
	return false;
}

bool pv_ghc_unwind(struct pv_ghc *ghc, struct pv_ghc_unwinder *unwinder)
{
	pv_addr pc = pv_ghc_unwinder_pc(unwinder);
	if (unwinder->depth++ >= MAX_C_FRAMES || pv_ghc_is_stg_code(ghc, pc) || in_doorway(ghc, pc))
		return false;
	bool interrupted = leave_signal(ghc, unwinder);
	if (!interrupted &&
	    !pv_symbols_unwind(ghc->runtime.symbols, &unwinder->regs, !unwinder->in_call, read_word,
			       &ghc->memory) &&
	    (unwinder->in_call || !leave_stub(ghc, unwinder)))
		return false;
	unwinder->in_call = !interrupted;
	return true;
}

bool pv_ghc_unwound_fully(struct pv_ghc *ghc, const struct pv_ghc_unwinder *unwinder)
{
	pv_addr pc = pv_ghc_unwinder_pc(unwinder);
	if (pv_ghc_is_stg_code(ghc, pc) || in_doorway(ghc, pc))
		return true;
	/* Threads begin in _start or in the C library's clone. */
	struct pv_symbol symbol;
	return unwinder->in_call && (pv_ghc_in_c_library(ghc, pc) ||
				     (pv_symbols_before(ghc->runtime.symbols, pc, &symbol) &&
				      symbol.address == ghc->at.entry_point));
}
