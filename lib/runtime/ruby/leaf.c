#include "runtime/ruby/leaf.h"

#include "base/random.h"
#include "runtime/emulator/decode.h"
#include "runtime/ruby/threads.h"

#define MOST_FRAMES 64
#define MOST_INSTRUCTIONS 4096
#define FRAME_REGISTER PV_R15

static bool moves_pc(const struct pv_op *op)
{
	const struct pv_operand *to = op->operands;
	return to->kind == PV_OPERAND_MEMORY && to->reg == FRAME_REGISTER &&
	       to->value == RUBY_FRAME_PC && op->mnemonic != ZYDIS_MNEMONIC_CMP &&
	       op->mnemonic != ZYDIS_MNEMONIC_TEST;
}

/* Whether the handler can come to `goal` before it moves the pc or goes on to another handler. */
static bool reaches(struct pv_ruby *ruby, pv_addr handler, pv_addr goal)
{
	struct pv_decoder decoder = {.symbols = ruby->runtime.symbols};
	struct pv_map seen = {0};
	pv_addr_vec pending = {0};
	bool ok = pv_vec_push(&pending, handler), found = false;
	while (ok && !found && pending.count && seen.count < MOST_INSTRUCTIONS) {
		pv_addr pc = pending.items[--pending.count];
		struct pv_op op;
		found = pc == goal;
		if (pv_map_get(&seen, pc) || !pv_decode(&decoder, pc, &op) || moves_pc(&op))
			continue;
		bool jumps = op.mnemonic == ZYDIS_MNEMONIC_JMP;
		ok = pv_map_put(&seen, pc, ruby);
		if ((jumps || op.mnemonic == ZYDIS_MNEMONIC_JO) &&
		    op.operands[0].kind == PV_OPERAND_CONSTANT)
			ok = ok && pv_vec_push(&pending, op.operands[0].value);
		if (!jumps && op.mnemonic != ZYDIS_MNEMONIC_RET)
			ok = ok && pv_vec_push(&pending, op.next);
	}
	pv_map_deinit(&seen, NULL);
	pv_vec_deinit(&pending);
	return pv_ruby_allocated(ruby, ok) && found;
}

bool pv_ruby_is_within(struct pv_ruby *ruby, const struct pv_thread *thread, pv_addr pc)
{
	struct pv_symbols *symbols = ruby->runtime.symbols;
	struct pv_regs regs = thread->regs;
	struct pv_symbol loop;
	pv_addr handler = pv_ruby_word(ruby, pc);
	if (!pv_symbols_function(symbols, handler, &loop))
		return false;
	for (unsigned i = 0; regs.r[PV_RIP] - loop.address >= loop.size; i++)
		if (i == MOST_FRAMES || !pv_ruby_unwind(ruby, &regs, !i))
			return false;
	uint64_t key = pv_scramble(handler) + regs.r[PV_RIP];
	bool is_within;
	if (pv_map_recall(&ruby->leaf_calls, key, &is_within, sizeof(is_within)))
		return is_within;
	is_within = reaches(ruby, handler, regs.r[PV_RIP]);
	pv_ruby_allocated(ruby,
			  pv_map_remember(&ruby->leaf_calls, key, &is_within, sizeof(is_within)));
	return is_within;
}
