#include "runtime/gambit/emulator.h"

#include <Zydis/Zydis.h>

#include "base/random.h"

#define WORD 8
#define RAX 0
#define RDX 2
#define RSP 4
#define KEPT_BY_CALLEES 0xf038 /* rbx, rsp, rbp, and r12 to r15 */
#define STACK_GUARD 0x28

typedef struct pv_gambit_value value_t;
static const value_t unknown = {.is_unknown = true};

/* One instruction being carried out. */
struct work {
	struct pv_gambit_emulator *emulator;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static void pass_over_call(struct pv_gambit_emulator *emulator)
{
	for (unsigned i = 0; i < PV_GAMBIT_MACHINE_REGISTERS; i++) {
		if (!(KEPT_BY_CALLEES >> i & 1))
			emulator->registers[i] = unknown;
		emulator->vectors[i][0] = emulator->vectors[i][1] = unknown;
	}
	emulator->flags.is_unknown = true;
}

void pv_gambit_emulator_init(struct pv_gambit_emulator *emulator, struct pv_memory *memory,
			     const struct pv_regs *regs, bool after_call)
{
	static const enum pv_reg first[] = {PV_RAX, PV_RCX, PV_RDX, PV_RBX,
					    PV_RSP, PV_RBP, PV_RSI, PV_RDI};
	uint64_t flags = regs->r[PV_EFLAGS];
	*emulator = (struct pv_gambit_emulator){
		.memory = memory,
		.pc = regs->r[PV_RIP],
		.flags = {false, flags & 1, flags >> 6 & 1, flags >> 7 & 1, flags >> 11 & 1}};
	for (unsigned i = 0; i < PV_GAMBIT_MACHINE_REGISTERS; i++) {
		emulator->registers[i].bits = regs->r[i < PV_COUNT(first) ? first[i] : i];
		emulator->vectors[i][0] = emulator->vectors[i][1] = unknown;
	}
	if (after_call)
		pass_over_call(emulator);
}

void pv_gambit_emulator_deinit(struct pv_gambit_emulator *emulator)
{
	pv_vec_deinit(&emulator->cells);
	pv_vec_deinit(&emulator->followed);
	pv_map_deinit(&emulator->cell_numbers, NULL);
}

struct pv_gambit_cell *pv_gambit_cell_at(const struct pv_gambit_emulator *emulator, pv_addr address)
{
	uintptr_t number = (uintptr_t)pv_map_get(&emulator->cell_numbers, address);
	return number ? &emulator->cells.items[number - 1] : NULL;
}

value_t pv_gambit_peek(const struct pv_gambit_emulator *emulator, pv_addr address)
{
	const struct pv_gambit_cell *cell = pv_gambit_cell_at(emulator, address);
	if (cell)
		return cell->value;
	const uint64_t *word = pv_memory_at(emulator->memory, address);
	return word ? (value_t){.bits = *word} : unknown;
}

static struct pv_gambit_cell *use_cell(struct pv_gambit_emulator *emulator, pv_addr address)
{
	if (!pv_gambit_cell_at(emulator, address)) {
		struct pv_gambit_cell cell = {.address = address,
					      .value = pv_gambit_peek(emulator, address)};
		if (!pv_vec_push(&emulator->cells, cell) ||
		    !pv_map_put(&emulator->cell_numbers, address, (void *)emulator->cells.count))
			pv_memory_fail(emulator->memory, pv_error_no_memory());
	}
	return pv_gambit_cell_at(emulator, address);
}

void pv_gambit_poke(struct pv_gambit_emulator *emulator, pv_addr address, value_t value)
{
	struct pv_gambit_cell *cell = use_cell(emulator, address);
	if (!cell)
		return;
	cell->value = value;
	cell->is_written = true;
}

static uint64_t mask_of(unsigned bits)
{
	return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static int64_t with_sign(uint64_t value, unsigned bits)
{
	return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static value_t computed(uint64_t bits, value_t a, value_t b)
{
	return (value_t){bits, a.is_unknown || b.is_unknown, true};
}

static value_t part_of(value_t whole, unsigned shift, unsigned bits)
{
	return bits >= 64 ? whole : computed(whole.bits >> shift & mask_of(bits), whole, whole);
}

static value_t merged(value_t whole, value_t part, unsigned shift, unsigned bits)
{
	uint64_t mask = mask_of(bits) << shift;
	return bits >= 64
		       ? part
		       : computed((whole.bits & ~mask) | (part.bits << shift & mask), whole, part);
}

static value_t load(struct pv_gambit_emulator *emulator, value_t address, unsigned bits)
{
	unsigned shift = address.bits % WORD * 8;
	struct pv_gambit_cell *cell = address.is_unknown || shift + bits > 64
					      ? NULL
					      : use_cell(emulator, address.bits - shift / 8);
	if (!cell)
		return unknown;
	cell->was_read |= !cell->is_written;
	return cell->value.bits == emulator->hidden && !cell->value.is_unknown
		       ? (value_t){0}
		       : part_of(cell->value, shift, bits);
}

static void store(struct pv_gambit_emulator *emulator, value_t address, unsigned bits,
		  value_t value)
{
	unsigned shift = address.bits % WORD * 8;
	pv_addr word = address.bits - shift / 8;
	if (address.is_unknown) {
		emulator->guesses++;
		return;
	}
	if (shift + bits > 64) {
		pv_gambit_poke(emulator, word + WORD, unknown);
		value = unknown;
	}
	pv_gambit_poke(emulator, word, merged(pv_gambit_peek(emulator, word), value, shift, bits));
}

/* NULL unless it is a general register, or a part of one. */
static value_t *general(struct pv_gambit_emulator *emulator, ZydisRegister name)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? &emulator->registers[whole - ZYDIS_REGISTER_RAX]
		       : NULL;
}

static value_t *vector(struct pv_gambit_emulator *emulator, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return NULL;
	ZydisRegisterClass kind = ZydisRegisterGetClass(operand->reg.value);
	uint8_t number = (uint8_t)ZydisRegisterGetId(operand->reg.value);
	return (kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM) &&
			       number < PV_GAMBIT_MACHINE_REGISTERS
		       ? emulator->vectors[number]
		       : NULL;
}

static unsigned shift_of(ZydisRegister name)
{
	return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH ? 8 : 0;
}

static value_t term(struct work *work, ZydisRegister name, bool is_followed)
{
	struct pv_gambit_emulator *emulator = work->emulator;
	const value_t *value = general(emulator, name);
	if (!value)
		return (value_t){.bits = name == ZYDIS_REGISTER_RIP ? emulator->pc : 0};
	if (is_followed && value->bits % 2 && !value->is_unknown &&
	    !pv_vec_push(&emulator->followed, value->bits))
		pv_memory_fail(emulator->memory, pv_error_no_memory());
	return *value;
}

static value_t address_of(struct work *work, const ZydisDecodedOperand *operand, unsigned lane)
{
	bool is_followed = operand->mem.type == ZYDIS_MEMOP_TYPE_MEM;
	value_t base = term(work, operand->mem.base, is_followed);
	value_t index = term(work, operand->mem.index, is_followed);
	if (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return unknown;
	return computed(base.bits + index.bits * operand->mem.scale + operand->mem.disp.value +
				lane * WORD,
			base, index);
}

/* A lane is one word of an operand that has several. */
static value_t get(struct work *work, unsigned number, unsigned lane)
{
	const ZydisDecodedOperand *operand = &work->operands[number];
	const value_t *value = vector(work->emulator, operand);
	if (value)
		return value[lane];
	switch (operand->type) {
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		return (value_t){operand->imm.value.u, false, true};
	case ZYDIS_OPERAND_TYPE_MEMORY:
		return load(work->emulator, address_of(work, operand, lane),
			    PV_MIN(operand->size, 64));
	case ZYDIS_OPERAND_TYPE_REGISTER:
		value = general(work->emulator, operand->reg.value);
		return value ? part_of(*value, shift_of(operand->reg.value), operand->size)
			     : unknown;
	default:
		return unknown;
	}
}

static void put(struct work *work, unsigned number, unsigned lane, value_t value)
{
	const ZydisDecodedOperand *operand = &work->operands[number];
	value_t *held = vector(work->emulator, operand);
	if (held) {
		held[lane % 2] = value;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		store(work->emulator, address_of(work, operand, lane), PV_MIN(operand->size, 64),
		      value);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		   (held = general(work->emulator, operand->reg.value))) {
		*held = operand->size >= 32
				? part_of(value, 0, operand->size)
				: merged(*held, value, shift_of(operand->reg.value), operand->size);
	}
}

static void put_both(struct work *work, value_t low, value_t high)
{
	put(work, 0, 0, low);
	if (vector(work->emulator, &work->operands[0]) || work->operands[0].size > 64)
		put(work, 0, 1, high);
}

/* By the four bits that end the opcode. A guess varies, so that no loop goes on for ever. */
static bool holds(struct work *work)
{
	struct pv_gambit_emulator *emulator = work->emulator;
	const struct pv_gambit_flags *flags = &emulator->flags;
	const unsigned parity = 5, test = work->instruction.opcode >> 1 & 7;
	bool is_less = flags->sign != flags->overflow;
	const bool tests[] = {
		flags->overflow, flags->carry, flags->zero, flags->carry || flags->zero,
		flags->sign,	 false,	       is_less,	    is_less || flags->zero};
	if (flags->is_unknown || test == parity)
		return pv_scramble(++emulator->guesses) >> 40 & 1;
	return tests[test] != (work->instruction.opcode & 1);
}

static bool repeats_register(const struct work *work)
{
	const ZydisDecodedOperand *a = &work->operands[0], *b = &work->operands[1];
	return a->type == ZYDIS_OPERAND_TYPE_REGISTER && b->type == a->type &&
	       a->reg.value == b->reg.value;
}

static bool checks_stack_guard(const struct work *work)
{
	const ZydisDecodedOperand *operand = &work->operands[1];
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.segment == ZYDIS_REGISTER_FS && operand->mem.disp.value == STACK_GUARD;
}

/* Gives the result, and the two flags that it does not show. */
static uint64_t calculate(ZydisMnemonic mnemonic, uint64_t a, uint64_t b, unsigned bits,
			  struct pv_gambit_flags *flags)
{
	int64_t product;
	unsigned count = b % (bits == 64 ? 64 : 32);
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		flags->carry = ((a + b) & mask_of(bits)) < a;
		flags->overflow = with_sign(~(a ^ b) & (a ^ (a + b)), bits) < 0;
		return a + b;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_CMP:
		flags->carry = a < b;
		flags->overflow = with_sign((a ^ b) & (a ^ (a - b)), bits) < 0;
		return a - b;
	case ZYDIS_MNEMONIC_IMUL:
		flags->carry = flags->overflow =
			__builtin_mul_overflow(with_sign(a, bits), with_sign(b, bits), &product) ||
			product != with_sign((uint64_t)product, bits);
		return (uint64_t)product;
	case ZYDIS_MNEMONIC_OR:
		return a | b;
	case ZYDIS_MNEMONIC_XOR:
		return a ^ b;
	case ZYDIS_MNEMONIC_SHL:
		return a << count;
	case ZYDIS_MNEMONIC_SHR:
		return a >> count;
	case ZYDIS_MNEMONIC_SAR:
		return (uint64_t)(with_sign(a, bits) >> count);
	default:
		return a & b;
	}
}

static void combine(struct work *work, ZydisMnemonic mnemonic, value_t a, value_t b)
{
	struct pv_gambit_flags *flags = &work->emulator->flags;
	unsigned bits = work->operands[0].size;
	if ((mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB) &&
	    (repeats_register(work) || checks_stack_guard(work)))
		a = b = (value_t){0};
	*flags = (struct pv_gambit_flags){.is_unknown = a.is_unknown || b.is_unknown};
	uint64_t result =
		calculate(mnemonic, a.bits & mask_of(bits), b.bits & mask_of(bits), bits, flags);
	flags->zero = !(result & mask_of(bits));
	flags->sign = with_sign(result, bits) < 0;
	if (mnemonic != ZYDIS_MNEMONIC_CMP && mnemonic != ZYDIS_MNEMONIC_TEST)
		put(work, 0, 0, computed(result, a, b));
}

/* The dividend's upper half is taken to be its sign, as compiled code has it. */
static void divide(struct work *work)
{
	unsigned bits = work->operands[0].size;
	value_t *registers = work->emulator->registers, by = get(work, 0, 0);
	int64_t dividend = with_sign(registers[RAX].bits, bits), divisor = with_sign(by.bits, bits);
	by.is_unknown |= bits < 32 || divisor == 0 || divisor == -1;
	divisor = by.is_unknown ? 1 : divisor;
	registers[RDX] =
		computed((uint64_t)(dividend % divisor) & mask_of(bits), registers[RAX], by);
	registers[RAX] =
		computed((uint64_t)(dividend / divisor) & mask_of(bits), registers[RAX], by);
	work->emulator->flags.is_unknown = true;
}

static bool do_arithmetic(struct work *work)
{
	const unsigned count = work->instruction.operand_count_visible;
	switch (work->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
		combine(work, work->instruction.mnemonic, get(work, 0, 0), get(work, 1, 0));
		return true;
	case ZYDIS_MNEMONIC_IMUL:
		if (count > 1)
			combine(work, ZYDIS_MNEMONIC_IMUL, get(work, count - 2, 0),
				get(work, count - 1, 0));
		return count > 1;
	case ZYDIS_MNEMONIC_IDIV:
		divide(work);
		return true;
	case ZYDIS_MNEMONIC_NEG:
		combine(work, ZYDIS_MNEMONIC_SUB, (value_t){0}, get(work, 0, 0));
		return true;
	default:
		return false;
	}
}

static bool do_move(struct work *work)
{
	value_t *rsp = &work->emulator->registers[RSP], value;
	switch (work->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		put(work, 0, 0, get(work, 1, 0));
		return true;
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
		value = get(work, 1, 0);
		put(work, 0, 0,
		    computed((uint64_t)with_sign(value.bits, work->operands[1].size), value,
			     value));
		return true;
	case ZYDIS_MNEMONIC_NOT:
		value = get(work, 0, 0);
		put(work, 0, 0, computed(~value.bits, value, value));
		return true;
	case ZYDIS_MNEMONIC_LEA:
		put(work, 0, 0, address_of(work, &work->operands[1], 0));
		return true;
	case ZYDIS_MNEMONIC_XCHG:
		value = get(work, 0, 0);
		put(work, 0, 0, get(work, 1, 0));
		put(work, 1, 0, value);
		return true;
	case ZYDIS_MNEMONIC_PUSH:
		value = get(work, 0, 0);
		rsp->bits -= WORD;
		store(work->emulator, *rsp, 64, value);
		return true;
	case ZYDIS_MNEMONIC_POP:
		value = load(work->emulator, *rsp, 64);
		rsp->bits += WORD;
		put(work, 0, 0, value);
		return true;
	default:
		return false;
	}
}

static value_t sum(struct work *work, unsigned lane)
{
	value_t a = get(work, 0, lane), b = get(work, 1, lane);
	return computed(a.bits + b.bits, a, b);
}

/* Only a shuffle that keeps a word whole is followed. */
static value_t shuffled(struct work *work, unsigned lane)
{
	uint64_t choice = get(work, 2, 0).bits >> 4 * lane & 0xf;
	return choice == 0x4 || choice == 0xe ? get(work, 1, choice == 0xe) : unknown;
}

/* GCC joins neighbouring words in a vector register, to store them at once. */
static bool do_vector(struct work *work)
{
	bool is_load = vector(work->emulator, &work->operands[0]);
	switch (work->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOVQ:
		put_both(work, get(work, 1, 0), (value_t){0});
		return true;
	case ZYDIS_MNEMONIC_MOVUPS:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVDQU:
	case ZYDIS_MNEMONIC_MOVDQA:
		put_both(work, get(work, 1, 0), get(work, 1, 1));
		return true;
	case ZYDIS_MNEMONIC_MOVHPS:
		put(work, 0, is_load, get(work, 1, !is_load));
		return true;
	case ZYDIS_MNEMONIC_MOVHLPS:
		put(work, 0, 0, get(work, 1, 1));
		return true;
	case ZYDIS_MNEMONIC_PUNPCKLQDQ:
		put(work, 0, 1, get(work, 1, 0));
		return true;
	case ZYDIS_MNEMONIC_PUNPCKHQDQ:
		put_both(work, get(work, 0, 1), get(work, 1, 1));
		return true;
	case ZYDIS_MNEMONIC_SHUFPD:
		put_both(work, get(work, 0, get(work, 2, 0).bits & 1),
			 get(work, 1, get(work, 2, 0).bits >> 1 & 1));
		return true;
	case ZYDIS_MNEMONIC_PSHUFD:
		put_both(work, shuffled(work, 0), shuffled(work, 1));
		return true;
	case ZYDIS_MNEMONIC_PADDQ:
		put_both(work, sum(work, 0), sum(work, 1));
		return true;
	default:
		return false;
	}
}

static void do_anything_else(struct work *work)
{
	for (unsigned i = work->instruction.operand_count; i--;) {
		const ZydisDecodedOperand *operand = &work->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			get(work, i, 0);
		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		unsigned lanes = vector(work->emulator, operand) ? 2 : (operand->size + 63U) / 64;
		for (unsigned lane = 0; lane < lanes; lane++)
			put(work, i, lane, unknown);
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_FLAGS)
			work->emulator->flags.is_unknown = true;
	}
}

static enum pv_gambit_step jump(struct work *work)
{
	value_t target = get(work, 0, 0);
	bool is_relative = work->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	work->emulator->pc = target.bits + (is_relative ? work->emulator->pc : 0);
	return target.is_unknown ? PV_GAMBIT_STUCK : PV_GAMBIT_STEPPED;
}

enum pv_gambit_step pv_gambit_emulate(struct pv_gambit_emulator *emulator)
{
	struct work work = {.emulator = emulator};
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = pv_memory_read(emulator->memory, emulator->pc, code, sizeof(code));
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (emulator->memory->failure ||
	    !ZYAN_SUCCESS(
		    ZydisDecoderDecodeFull(&decoder, code, size, &work.instruction, work.operands)))
		return PV_GAMBIT_STUCK;
	emulator->pc += work.instruction.length;
	switch (work.instruction.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return PV_GAMBIT_RETURNED;
	case ZYDIS_CATEGORY_CALL:
		pass_over_call(emulator);
		return PV_GAMBIT_CALLED;
	case ZYDIS_CATEGORY_INTERRUPT:
		return PV_GAMBIT_STUCK;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return jump(&work);
	case ZYDIS_CATEGORY_COND_BR:
		return holds(&work) ? jump(&work) : PV_GAMBIT_STEPPED;
	case ZYDIS_CATEGORY_CMOV:
		put(&work, 0, 0, get(&work, holds(&work), 0));
		break;
	case ZYDIS_CATEGORY_SETCC:
		put(&work, 0, 0, (value_t){holds(&work), false, true});
		break;
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
		break;
	default:
		if (!do_move(&work) && !do_arithmetic(&work) && !do_vector(&work))
			do_anything_else(&work);
	}
	return PV_GAMBIT_STEPPED;
}
