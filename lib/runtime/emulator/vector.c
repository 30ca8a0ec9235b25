/* The SSE instructions that move words in pairs, and those of the loader's string functions. */
#include "runtime/emulator/cpu.h"

#define WIDTH sizeof(union pv_vector)

static union pv_vector get(struct pv_emulator *cpu, const struct pv_operand *operand)
{
	union pv_vector value = {0};
	if (operand->kind == PV_OPERAND_VECTOR)
		return cpu->vectors[operand->reg];
	value.words[0] = pv_cpu_get(cpu, operand);
	if (operand->kind == PV_OPERAND_MEMORY && operand->size == WIDTH)
		for (size_t i = 0; i < 2; i++)
			value.words[i] = pv_cpu_load(cpu, pv_cpu_address(cpu, operand) + 8 * i, 8);
	return value;
}

static void set(struct pv_emulator *cpu, const struct pv_operand *operand, union pv_vector value)
{
	if (operand->kind == PV_OPERAND_VECTOR)
		cpu->vectors[operand->reg] = value;
	else if (operand->kind == PV_OPERAND_MEMORY && operand->size == WIDTH)
		pv_cpu_write(cpu, pv_cpu_address(cpu, operand), value.bytes, WIDTH);
	else
		pv_cpu_set(cpu, operand, value.words[0]);
}

static union pv_vector pair(uint64_t low, uint64_t high)
{
	return (union pv_vector){.words = {low, high}};
}

static bool by_bytes(ZydisMnemonic how, union pv_vector a, union pv_vector b,
		     union pv_vector *result)
{
	for (size_t i = 0; i < WIDTH; i++) {
		uint8_t *byte = &result->bytes[i];
		if (how == ZYDIS_MNEMONIC_PCMPEQB)
			*byte = a.bytes[i] == b.bytes[i] ? 0xff : 0;
		else if (how == ZYDIS_MNEMONIC_PCMPEQD)
			*byte = a.halves[i / 4] == b.halves[i / 4] ? 0xff : 0;
		else if (how == ZYDIS_MNEMONIC_PSUBB)
			*byte = (uint8_t)(a.bytes[i] - b.bytes[i]);
		else if (how == ZYDIS_MNEMONIC_PMINUB)
			*byte = PV_MIN(a.bytes[i], b.bytes[i]);
		else if (how == ZYDIS_MNEMONIC_PSLLDQ)
			*byte = i >= b.bytes[0] ? a.bytes[i - b.bytes[0]] : 0;
		else if (how == ZYDIS_MNEMONIC_PSRLDQ)
			*byte = i + b.bytes[0] < WIDTH ? a.bytes[i + b.bytes[0]] : 0;
		else if (how == ZYDIS_MNEMONIC_PMOVMSKB)
			result->words[0] |= (uint64_t)(b.bytes[i] >> 7) << i;
		else
			return false;
	}
	return true;
}

static bool by_words(ZydisMnemonic how, union pv_vector a, union pv_vector b,
		     union pv_vector *result)
{
	for (size_t i = 0; i < 2; i++) {
		uint64_t x = a.words[i], y = b.words[i], *word = &result->words[i];
		if (how == ZYDIS_MNEMONIC_PXOR || how == ZYDIS_MNEMONIC_XORPS)
			*word = x ^ y;
		else if (how == ZYDIS_MNEMONIC_POR)
			*word = x | y;
		else if (how == ZYDIS_MNEMONIC_PAND)
			*word = x & y;
		else if (how == ZYDIS_MNEMONIC_PADDQ)
			*word = x + y;
		else if (how == ZYDIS_MNEMONIC_PSUBQ)
			*word = x - y;
		else if (how == ZYDIS_MNEMONIC_PSLLQ)
			*word = b.words[0] < 64 ? x << b.words[0] : 0;
		else if (how == ZYDIS_MNEMONIC_PSRLQ)
			*word = b.words[0] < 64 ? x >> b.words[0] : 0;
		else
			return by_bytes(how, a, b, result);
	}
	return true;
}

static bool work_out(const struct pv_op *op, union pv_vector a, union pv_vector b,
		     union pv_vector *result)
{
	uint64_t choice = op->operands[2].value;
	bool stores = op->operands[0].kind == PV_OPERAND_MEMORY;
	switch (op->mnemonic) {
	case ZYDIS_MNEMONIC_MOVUPS:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVDQU:
	case ZYDIS_MNEMONIC_MOVDQA:
		*result = b;
		return true;
	case ZYDIS_MNEMONIC_MOVD:
	case ZYDIS_MNEMONIC_MOVQ:
		*result = pair(b.words[0], 0);
		return true;
	case ZYDIS_MNEMONIC_MOVLPS:
	case ZYDIS_MNEMONIC_MOVLPD:
		*result = pair(b.words[0], a.words[1]);
		return true;
	case ZYDIS_MNEMONIC_MOVHPS:
	case ZYDIS_MNEMONIC_MOVHPD:
	case ZYDIS_MNEMONIC_MOVLHPS:
	case ZYDIS_MNEMONIC_PUNPCKLQDQ:
		*result = pair(stores ? b.words[1] : a.words[0], b.words[0]);
		return true;
	case ZYDIS_MNEMONIC_MOVHLPS:
		*result = pair(b.words[1], a.words[1]);
		return true;
	case ZYDIS_MNEMONIC_PUNPCKHQDQ:
		*result = pair(a.words[1], b.words[1]);
		return true;
	case ZYDIS_MNEMONIC_MOVDDUP:
		*result = pair(b.words[0], b.words[0]);
		return true;
	case ZYDIS_MNEMONIC_SHUFPD:
		*result = pair(a.words[choice & 1], b.words[choice >> 1 & 1]);
		return true;
	case ZYDIS_MNEMONIC_PUNPCKLDQ:
		*result = (union pv_vector){
			.halves = {a.halves[0], b.halves[0], a.halves[1], b.halves[1]}};
		return true;
	case ZYDIS_MNEMONIC_PSHUFD:
		for (size_t i = 0; i < 4; i++)
			result->halves[i] = b.halves[choice >> 2 * i & 3];
		return true;
	default:
		return by_words(op->mnemonic, a, b, result);
	}
}

bool pv_cpu_vector(struct pv_emulator *cpu, const struct pv_op *op)
{
	const struct pv_operand *to = op->operands, *from = to + 1;
	union pv_vector old = {0}, result = {0};
	if (to->kind != PV_OPERAND_VECTOR && from->kind != PV_OPERAND_VECTOR)
		return false;
	if (to->kind == PV_OPERAND_VECTOR)
		old = cpu->vectors[to->reg];
	if (!work_out(op, old, get(cpu, from), &result))
		return false;
	set(cpu, to, result);
	return true;
}
