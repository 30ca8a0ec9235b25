/* Fetches instructions, and carries out those that move data or control. */
#include "runtime/emulator/cpu.h"

#define RETURN_ADDRESS (PV_EMULATOR_STACK_TOP + 8)
/* Without a callback. It is enough to pass over a table of some millions of entries. */
#define MOST_STEPS 200000000
/* Once damage has made one function loop, others are likely to. */
#define MOST_STEPS_AFTER_A_LOOP 100000

struct pv_emulator *pv_emulator_create(struct pv_memory *memory, struct pv_symbols *symbols)
{
	struct pv_emulator *emulator = calloc(1, sizeof(*emulator));
	if (emulator) {
		emulator->memory = memory;
		emulator->decoder.symbols = symbols;
	}
	return emulator;
}

void pv_emulator_destroy(struct pv_emulator *emulator)
{
	if (!emulator)
		return;
	pv_vec_each(copy, &emulator->copies)
		free(copy->bytes);
	pv_vec_deinit(&emulator->copies);
	pv_map_deinit(&emulator->ops, free);
	free(emulator);
}

static struct pv_op *fetch(struct pv_emulator *cpu, pv_addr pc)
{
	struct pv_op *known = pv_map_get(&cpu->ops, pc), op;
	if (known || !pv_decode(&cpu->decoder, pc, &op))
		return known;
	if (!pv_map_remember(&cpu->ops, pc, &op, sizeof(op)))
		pv_memory_fail(cpu->memory, pv_error_no_memory());
	return pv_map_get(&cpu->ops, pc);
}

static inline void push(struct pv_emulator *cpu, uint64_t value)
{
	pv_cpu_store(cpu, cpu->regs[PV_RSP] -= 8, 8, value);
}

static inline uint64_t pop(struct pv_emulator *cpu)
{
	return pv_cpu_load(cpu, (cpu->regs[PV_RSP] += 8) - 8, 8);
}

/* The loader saves the vector registers, which pass no argument to any function run here. */
static bool has_no_effect(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_PREFETCHT0:
	case ZYDIS_MNEMONIC_PREFETCHW:
	case ZYDIS_MNEMONIC_MFENCE:
	case ZYDIS_MNEMONIC_RDSSPQ:
	case ZYDIS_MNEMONIC_FXSAVE:
	case ZYDIS_MNEMONIC_FXRSTOR:
	case ZYDIS_MNEMONIC_XSAVE:
	case ZYDIS_MNEMONIC_XSAVEC:
	case ZYDIS_MNEMONIC_XRSTOR:
		return true;
	default:
		return false;
	}
}

/* Gives the address of the next instruction. */
static inline pv_addr execute(struct pv_emulator *cpu, const struct pv_op *op)
{
	const struct pv_operand *first = op->operands;
	pv_addr target;
	switch (op->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		pv_cpu_set(cpu, first, pv_cpu_get(cpu, first + 1));
		break;
	case ZYDIS_MNEMONIC_LEA:
		pv_cpu_set(cpu, first, pv_cpu_address(cpu, first + 1));
		break;
	case ZYDIS_MNEMONIC_JO:
		return pv_cpu_holds(cpu, op->condition) ? first->value : op->next;
	case ZYDIS_MNEMONIC_JMP:
		return pv_cpu_get(cpu, first);
	case ZYDIS_MNEMONIC_CALL:
		target = pv_cpu_get(cpu, first);
		push(cpu, op->next);
		return target;
	case ZYDIS_MNEMONIC_RET:
		return pop(cpu);
	case ZYDIS_MNEMONIC_PUSH:
		push(cpu, pv_cpu_get(cpu, first));
		break;
	case ZYDIS_MNEMONIC_POP:
		pv_cpu_set(cpu, first, pop(cpu));
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		cpu->regs[PV_RSP] = cpu->regs[PV_RBP];
		cpu->regs[PV_RBP] = pop(cpu);
		break;
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_ENDBR64:
		break;
	default:
		cpu->failed |= !pv_cpu_integer(cpu, op) && !pv_cpu_vector(cpu, op) &&
			       !has_no_effect(op->mnemonic);
	}
	return op->next;
}

/* Runs until it comes to an address that has no code, and gives that. */
static pv_addr run(struct pv_emulator *cpu, pv_addr pc)
{
	struct pv_op *op = fetch(cpu, pc);
	for (uint64_t left = cpu->has_looped ? MOST_STEPS_AFTER_A_LOOP : MOST_STEPS; op; left--) {
		pc = execute(cpu, op);
		cpu->has_looped |= !left;
		if (cpu->failed || !left)
			return 0;
		struct pv_op **link = pc == op->next ? &op->after : &op->taken;
		if (!*link || (*link)->pc != pc)
			*link = pc < PV_EMULATOR_STACK_TOP ? fetch(cpu, pc) : NULL;
		op = *link;
	}
	return pc;
}

bool pv_emulate(struct pv_emulator *emulator, const struct pv_errand *errand, uint64_t *result)
{
	uint64_t *regs = memset(emulator->regs, 0, sizeof(emulator->regs));
	emulator->failed = false;
	regs[PV_RDI] = errand->args[0];
	regs[PV_RSI] = errand->args[1];
	regs[PV_RDX] = errand->args[2];
	regs[PV_FS_BASE] = errand->fs_base;
	regs[PV_RSP] = PV_EMULATOR_STACK_TOP;
	/* This also hides the last errand's loads. */
	pv_cpu_log(emulator, 0, 0);
	for (size_t i = 0; i < PV_MOST_POKES; i++)
		if (errand->pokes[i].address)
			pv_cpu_store(emulator, errand->pokes[i].address, 8, errand->pokes[i].value);
	push(emulator, RETURN_ADDRESS);
	pv_addr pc = run(emulator, errand->function);
	while (pc == PV_EMULATOR_CALLBACK && errand->callback &&
	       errand->callback(errand->context, (uint64_t[2]){regs[PV_RDI], regs[PV_RSI]})) {
		regs[PV_RAX] = 0;
		pc = run(emulator, pop(emulator));
	}
	pv_cpu_undo_stores(emulator);
	*result = regs[PV_RAX];
	return pc == RETURN_ADDRESS;
}

pv_addr pv_emulator_source(const struct pv_emulator *emulator, uint64_t value, pv_addr landmark,
			   bool *passed)
{
	*passed = false;
	for (uint64_t back = 1; back <= PV_MIN(emulator->load_count, PV_LOGGED_LOADS); back++) {
		size_t at = (emulator->load_count - back) % PV_LOGGED_LOADS;
		pv_addr address = emulator->loads[at].address;
		if (address && address == landmark)
			*passed = true;
		else if (!address || emulator->loads[at].value == value)
			return address;
	}
	return 0;
}
