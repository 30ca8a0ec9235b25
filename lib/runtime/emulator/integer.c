/* Arithmetic, and the other instructions that work on general registers. */
#include "runtime/emulator/cpu.h"

#define MOST_REPEATS (1 << 20)

__extension__ typedef unsigned __int128 wide;
__extension__ typedef __int128 signed_wide;

static int64_t with_sign(uint64_t value, unsigned size)
{
	unsigned spare = (64 - 8 * size) & 63;
	return (int64_t)(value << spare) >> spare;
}

static uint64_t logical(struct pv_emulator *cpu, uint64_t result, unsigned size)
{
	result &= pv_cpu_mask(size);
	cpu->zero = !result;
	cpu->sign = with_sign(result, size) < 0;
	cpu->carry = cpu->overflow = false;
	return result;
}

static uint64_t add(struct pv_emulator *cpu, uint64_t a, uint64_t b, bool carry, unsigned size)
{
	uint64_t result = logical(cpu, a + b + carry, size);
	cpu->carry = carry ? result <= a : result < a;
	cpu->overflow = with_sign((a ^ result) & (b ^ result), size) < 0;
	return result;
}

static uint64_t subtract(struct pv_emulator *cpu, uint64_t a, uint64_t b, bool borrow,
			 unsigned size)
{
	uint64_t result = logical(cpu, a - b - borrow, size);
	b &= pv_cpu_mask(size);
	cpu->carry = borrow ? a <= b : a < b;
	cpu->overflow = with_sign((a ^ b) & (a ^ result), size) < 0;
	return result;
}

static uint64_t shift(struct pv_emulator *cpu, ZydisMnemonic how, uint64_t value, unsigned count,
		      unsigned size)
{
	unsigned bits = 8 * size;
	count &= size == 8 ? 63 : 31;
	if (!count)
		return value;
	if (how == ZYDIS_MNEMONIC_ROL || how == ZYDIS_MNEMONIC_ROR) {
		unsigned left = (how == ZYDIS_MNEMONIC_ROL ? count : bits - count % bits) % bits;
		value = left ? value << left | value >> (bits - left) : value;
		cpu->carry = how == ZYDIS_MNEMONIC_ROL ? value & 1 : with_sign(value, size) < 0;
		return value;
	}
	bool is_left = how == ZYDIS_MNEMONIC_SHL;
	uint64_t nearly = is_left ? value << (count - 1)
			  : how == ZYDIS_MNEMONIC_SHR
				  ? value >> (count - 1)
				  : (uint64_t)(with_sign(value, size) >> (count - 1));
	uint64_t result = logical(cpu,
				  is_left		      ? nearly << 1
				  : how == ZYDIS_MNEMONIC_SHR ? nearly >> 1
							      : (uint64_t)((int64_t)nearly >> 1),
				  size);
	cpu->carry = is_left ? with_sign(nearly, size) < 0 : nearly & 1;
	cpu->overflow = cpu->sign != (with_sign(value, size) < 0);
	return result;
}

static void set_register(struct pv_emulator *cpu, enum pv_reg reg, unsigned size, uint64_t value)
{
	pv_cpu_set(cpu,
		   &(struct pv_operand){
			   .kind = PV_OPERAND_REGISTER, .size = (uint8_t)size, .reg = (uint8_t)reg},
		   value);
}

static void multiply(struct pv_emulator *cpu, const struct pv_op *op)
{
	const struct pv_operand *operands = op->operands;
	unsigned size = operands[0].size;
	bool is_long = !operands[1].kind, is_signed = op->mnemonic == ZYDIS_MNEMONIC_IMUL;
	uint64_t a =
		is_long ? cpu->regs[PV_RAX] & pv_cpu_mask(size) : pv_cpu_get(cpu, &operands[1]);
	uint64_t b = pv_cpu_get(cpu, &operands[operands[2].kind ? 2 : 0]);
	wide product = is_signed ? (wide)((signed_wide)with_sign(a, size) * with_sign(b, size))
				 : (wide)a * b;
	cpu->carry = cpu->overflow =
		product != (is_signed ? (wide)with_sign((uint64_t)product, size)
				      : (uint64_t)product & pv_cpu_mask(size));
	cpu->failed |= size == 1;
	set_register(cpu, is_long ? PV_RAX : operands[0].reg, size, (uint64_t)product);
	if (is_long)
		set_register(cpu, PV_RDX, size, (uint64_t)(product >> 8 * size));
}

/* Compilers only ever extend rax into rdx, so that is the one dividend that this takes. */
static void divide(struct pv_emulator *cpu, const struct pv_op *op)
{
	unsigned size = op->operands[0].size;
	uint64_t a = cpu->regs[PV_RAX] & pv_cpu_mask(size), b = pv_cpu_get(cpu, op->operands);
	bool is_signed = op->mnemonic == ZYDIS_MNEMONIC_IDIV;
	int64_t extension = is_signed && with_sign(a, size) < 0 ? -1 : 0;
	if (!b || size == 1 || with_sign(cpu->regs[PV_RDX], size) != extension) {
		cpu->failed = true;
		return;
	}
	signed_wide top = is_signed ? with_sign(a, size) : (signed_wide)a;
	signed_wide bottom = is_signed ? with_sign(b, size) : (signed_wide)b;
	set_register(cpu, PV_RAX, size, (uint64_t)(top / bottom));
	set_register(cpu, PV_RDX, size, (uint64_t)(top % bottom));
}

static void test_bit(struct pv_emulator *cpu, const struct pv_op *op)
{
	const struct pv_operand *to = op->operands;
	uint64_t value = pv_cpu_get(cpu, to), index = pv_cpu_get(cpu, to + 1);
	uint64_t bit = UINT64_C(1) << (index & (8U * to->size - 1));
	cpu->failed |= to->kind == PV_OPERAND_MEMORY && index >= UINT64_C(8) * to->size;
	cpu->carry = value & bit;
	if (op->mnemonic != ZYDIS_MNEMONIC_BT)
		pv_cpu_set(cpu, to,
			   op->mnemonic == ZYDIS_MNEMONIC_BTS	? value | bit
			   : op->mnemonic == ZYDIS_MNEMONIC_BTR ? value & ~bit
								: value ^ bit);
}

static void count_bits(struct pv_emulator *cpu, const struct pv_op *op)
{
	const struct pv_operand *to = op->operands;
	uint64_t value = pv_cpu_get(cpu, to + 1), bits = UINT64_C(8) * to->size;
	uint64_t lowest = value ? (uint64_t)__builtin_ctzll(value) : bits;
	uint64_t length = value ? 64 - (uint64_t)__builtin_clzll(value) : 0;
	if (op->mnemonic == ZYDIS_MNEMONIC_BSF || op->mnemonic == ZYDIS_MNEMONIC_BSR) {
		cpu->zero = !value;
		if (value)
			pv_cpu_set(cpu, to,
				   op->mnemonic == ZYDIS_MNEMONIC_BSF ? lowest : length - 1);
		return;
	}
	uint64_t count = op->mnemonic == ZYDIS_MNEMONIC_TZCNT ? lowest
			 : op->mnemonic == ZYDIS_MNEMONIC_LZCNT
				 ? bits - length
				 : (uint64_t)__builtin_popcountll(value);
	pv_cpu_set(cpu, to, logical(cpu, count, to->size));
	cpu->carry = !value && op->mnemonic != ZYDIS_MNEMONIC_POPCNT;
}

static void exchange(struct pv_emulator *cpu, const struct pv_op *op)
{
	const struct pv_operand *to = op->operands;
	uint64_t old = pv_cpu_get(cpu, to), other = pv_cpu_get(cpu, to + 1);
	if (op->mnemonic != ZYDIS_MNEMONIC_CMPXCHG) {
		bool adds = op->mnemonic == ZYDIS_MNEMONIC_XADD;
		pv_cpu_set(cpu, to, adds ? add(cpu, old, other, false, to->size) : other);
		pv_cpu_set(cpu, to + 1, old);
	} else if (subtract(cpu, cpu->regs[PV_RAX] & pv_cpu_mask(to->size), old, false, to->size)) {
		set_register(cpu, PV_RAX, to->size, old);
	} else {
		pv_cpu_set(cpu, to, other);
	}
}

static void fill_or_copy(struct pv_emulator *cpu, const struct pv_op *op, bool copies)
{
	uint64_t *regs = cpu->regs, count = op->repeats ? regs[PV_RCX] : 1;
	cpu->failed |= count > MOST_REPEATS;
	for (; count && !cpu->failed; count--) {
		pv_cpu_store(cpu, regs[PV_RDI], op->size,
			     copies ? pv_cpu_load(cpu, regs[PV_RSI], op->size) : regs[PV_RAX]);
		regs[PV_RDI] += op->size;
		regs[PV_RSI] += copies ? op->size : 0;
	}
	regs[PV_RCX] = op->repeats ? 0 : regs[PV_RCX];
}

static bool seldom_used(struct pv_emulator *cpu, const struct pv_op *op)
{
	switch (op->mnemonic) {
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_IMUL:
		multiply(cpu, op);
		return true;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		divide(cpu, op);
		return true;
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTS:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTC:
		test_bit(cpu, op);
		return true;
	case ZYDIS_MNEMONIC_BSF:
	case ZYDIS_MNEMONIC_BSR:
	case ZYDIS_MNEMONIC_TZCNT:
	case ZYDIS_MNEMONIC_LZCNT:
	case ZYDIS_MNEMONIC_POPCNT:
		count_bits(cpu, op);
		return true;
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_XADD:
	case ZYDIS_MNEMONIC_CMPXCHG:
		exchange(cpu, op);
		return true;
	case ZYDIS_MNEMONIC_CWDE:
	case ZYDIS_MNEMONIC_CDQE:
		set_register(cpu, PV_RAX, op->size,
			     (uint64_t)with_sign(cpu->regs[PV_RAX], op->size / 2));
		return true;
	case ZYDIS_MNEMONIC_CDQ:
	case ZYDIS_MNEMONIC_CQO:
		set_register(cpu, PV_RDX, op->size,
			     with_sign(cpu->regs[PV_RAX], op->size) < 0 ? UINT64_MAX : 0);
		return true;
	case ZYDIS_MNEMONIC_BSWAP:
		pv_cpu_set(cpu, op->operands,
			   __builtin_bswap64(pv_cpu_get(cpu, op->operands)) >> (64 - 8 * op->size));
		return true;
	case ZYDIS_MNEMONIC_STOSB:
	case ZYDIS_MNEMONIC_STOSD:
	case ZYDIS_MNEMONIC_STOSQ:
		fill_or_copy(cpu, op, false);
		return true;
	case ZYDIS_MNEMONIC_MOVSB:
	case ZYDIS_MNEMONIC_MOVSQ:
		fill_or_copy(cpu, op, true);
		return true;
	default:
		return false;
	}
}

bool pv_cpu_integer(struct pv_emulator *cpu, const struct pv_op *op)
{
	const struct pv_operand *to = op->operands, *from = to + 1;
	unsigned size = to->size;
	bool carry = cpu->carry;
	uint64_t result;
	switch (op->mnemonic) {
	case ZYDIS_MNEMONIC_CMP:
		subtract(cpu, pv_cpu_get(cpu, to), pv_cpu_get(cpu, from), false, size);
		return true;
	case ZYDIS_MNEMONIC_TEST:
		logical(cpu, pv_cpu_get(cpu, to) & pv_cpu_get(cpu, from), size);
		return true;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_ADC:
		result = add(cpu, pv_cpu_get(cpu, to), pv_cpu_get(cpu, from),
			     carry && op->mnemonic == ZYDIS_MNEMONIC_ADC, size);
		break;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_SBB:
		result = subtract(cpu, pv_cpu_get(cpu, to), pv_cpu_get(cpu, from),
				  carry && op->mnemonic == ZYDIS_MNEMONIC_SBB, size);
		break;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		result = add(cpu, pv_cpu_get(cpu, to),
			     op->mnemonic == ZYDIS_MNEMONIC_INC ? 1 : UINT64_MAX, false, size);
		cpu->carry = carry;
		break;
	case ZYDIS_MNEMONIC_NEG:
		result = subtract(cpu, 0, pv_cpu_get(cpu, to), false, size);
		break;
	case ZYDIS_MNEMONIC_NOT:
		result = ~pv_cpu_get(cpu, to);
		break;
	case ZYDIS_MNEMONIC_AND:
		result = logical(cpu, pv_cpu_get(cpu, to) & pv_cpu_get(cpu, from), size);
		break;
	case ZYDIS_MNEMONIC_OR:
		result = logical(cpu, pv_cpu_get(cpu, to) | pv_cpu_get(cpu, from), size);
		break;
	case ZYDIS_MNEMONIC_XOR:
		result = logical(cpu, pv_cpu_get(cpu, to) ^ pv_cpu_get(cpu, from), size);
		break;
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_ROL:
	case ZYDIS_MNEMONIC_ROR:
		result = shift(cpu, op->mnemonic, pv_cpu_get(cpu, to),
			       (unsigned)pv_cpu_get(cpu, from), size);
		break;
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
		result = (uint64_t)with_sign(pv_cpu_get(cpu, from), from->size);
		break;
	case ZYDIS_MNEMONIC_CMOVO:
		result = pv_cpu_get(cpu, pv_cpu_holds(cpu, op->condition) ? from : to);
		break;
	case ZYDIS_MNEMONIC_SETO:
		result = pv_cpu_holds(cpu, op->condition);
		break;
	default:
		return seldom_used(cpu, op);
	}
	pv_cpu_set(cpu, to, result);
	return true;
}
