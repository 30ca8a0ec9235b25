#include "replay/remote/bytecode.h"

#define STACK_LIMIT 128
#define STEP_LIMIT 100000

enum opcode {
	OP_ADD = 0x02,
	OP_SUB = 0x03,
	OP_MUL = 0x04,
	OP_DIV_SIGNED = 0x05,
	OP_DIV_UNSIGNED = 0x06,
	OP_REM_SIGNED = 0x07,
	OP_REM_UNSIGNED = 0x08,
	OP_LSH = 0x09,
	OP_RSH_SIGNED = 0x0a,
	OP_RSH_UNSIGNED = 0x0b,
	OP_LOG_NOT = 0x0e,
	OP_BIT_AND = 0x0f,
	OP_BIT_OR = 0x10,
	OP_BIT_XOR = 0x11,
	OP_BIT_NOT = 0x12,
	OP_EQUAL = 0x13,
	OP_LESS_SIGNED = 0x14,
	OP_LESS_UNSIGNED = 0x15,
	OP_EXT = 0x16,
	OP_REF8 = 0x17,
	OP_REF64 = 0x1a,
	OP_IF_GOTO = 0x20,
	OP_GOTO = 0x21,
	OP_CONST8 = 0x22,
	OP_CONST64 = 0x25,
	OP_REG = 0x26,
	OP_END = 0x27,
	OP_DUP = 0x28,
	OP_POP = 0x29,
	OP_ZERO_EXT = 0x2a,
	OP_SWAP = 0x2b,
	OP_PICK = 0x32,
	OP_ROT = 0x33
};

/* A failure is remembered, and what failed gives 0, so that the operations need no checks. */
struct evaluation {
	const uint8_t *code;
	size_t size, pc;
	const struct pv_bytecode_machine *machine;
	uint64_t stack[STACK_LIMIT];
	size_t depth;
	bool failed;
};

static uint64_t fail(struct evaluation *e)
{
	e->failed = true;
	return 0;
}

/* Operands are big-endian. */
static uint64_t fetch(struct evaluation *e, size_t bytes)
{
	if (e->pc + bytes > e->size)
		return fail(e);
	uint64_t value = 0;
	while (bytes--)
		value = value << 8 | e->code[e->pc++];
	return value;
}

static uint64_t peek(struct evaluation *e, size_t below_top)
{
	return below_top < e->depth ? e->stack[e->depth - 1 - below_top] : fail(e);
}

static uint64_t pop(struct evaluation *e)
{
	return e->depth ? e->stack[--e->depth] : fail(e);
}

static void push(struct evaluation *e, uint64_t value)
{
	if (e->depth < STACK_LIMIT)
		e->stack[e->depth++] = value;
	else
		fail(e);
}

static uint64_t divide(struct evaluation *e, unsigned op, uint64_t a, uint64_t b)
{
	if (!b)
		return fail(e);
	if (op == OP_DIV_UNSIGNED || op == OP_REM_UNSIGNED)
		return op == OP_DIV_UNSIGNED ? a / b : a % b;
	/* The CPU traps on INT64_MIN / -1. */
	if (b == UINT64_MAX)
		return op == OP_DIV_SIGNED ? -a : 0;
	return (uint64_t)(op == OP_DIV_SIGNED ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b);
}

static uint64_t binary(struct evaluation *e, unsigned op)
{
	uint64_t b = pop(e);
	uint64_t a = pop(e);
	switch (op) {
	case OP_ADD:
		return a + b;
	case OP_SUB:
		return a - b;
	case OP_MUL:
		return a * b;
	case OP_DIV_SIGNED ... OP_REM_UNSIGNED:
		return divide(e, op, a, b);
	case OP_LSH:
		return b < 64 ? a << b : fail(e);
	case OP_RSH_SIGNED:
		return b < 64 ? (uint64_t)((int64_t)a >> b) : fail(e);
	case OP_RSH_UNSIGNED:
		return b < 64 ? a >> b : fail(e);
	case OP_BIT_AND:
		return a & b;
	case OP_BIT_OR:
		return a | b;
	case OP_BIT_XOR:
		return a ^ b;
	case OP_EQUAL:
		return a == b;
	case OP_LESS_SIGNED:
		return (int64_t)a < (int64_t)b;
	case OP_LESS_UNSIGNED:
		return a < b;
	default:
		return fail(e);
	}
}

static uint64_t extend(struct evaluation *e, bool is_signed)
{
	uint64_t bits = fetch(e, 1);
	uint64_t value = pop(e);
	if (!bits || bits >= 64)
		return bits ? value : 0;
	value <<= 64 - bits;
	return is_signed ? (uint64_t)((int64_t)value >> (64 - bits)) : value >> (64 - bits);
}

/* The result of an operation that leaves one new value. */
static uint64_t compute(struct evaluation *e, unsigned op)
{
	const struct pv_bytecode_machine *machine = e->machine;
	uint64_t value = 0;
	switch (op) {
	case OP_CONST8 ... OP_CONST64:
		return fetch(e, (size_t)1 << (op - OP_CONST8));
	case OP_REG:
		if (!machine->read_register(machine->context, (unsigned)fetch(e, 2), &value))
			return fail(e);
		return value;
	case OP_REF8 ... OP_REF64:
		if (!machine->read_memory(machine->context, pop(e), &value,
					  (size_t)1 << (op - OP_REF8)))
			return fail(e);
		return value;
	case OP_LOG_NOT:
		return !pop(e);
	case OP_BIT_NOT:
		return ~pop(e);
	case OP_EXT:
	case OP_ZERO_EXT:
		return extend(e, op == OP_EXT);
	case OP_DUP:
		return peek(e, 0);
	case OP_PICK:
		return peek(e, fetch(e, 1));
	default:
		return binary(e, op);
	}
}

/* Moves the top value beneath the `count - 1` under it. */
static void rotate(struct evaluation *e, size_t count)
{
	if (e->depth < count) {
		fail(e);
		return;
	}
	uint64_t *values = &e->stack[e->depth - count];
	uint64_t top = values[count - 1];
	for (size_t i = count - 1; i > 0; i--)
		values[i] = values[i - 1];
	values[0] = top;
}

static void execute(struct evaluation *e, unsigned op)
{
	if (op == OP_GOTO || op == OP_IF_GOTO) {
		size_t destination = fetch(e, 2);
		if (op == OP_GOTO || pop(e))
			e->pc = destination;
	} else if (op == OP_POP) {
		pop(e);
	} else if (op == OP_SWAP || op == OP_ROT) {
		rotate(e, op == OP_SWAP ? 2 : 3);
	} else {
		push(e, compute(e, op));
	}
}

bool pv_bytecode_evaluate(const uint8_t *code, size_t size,
			  const struct pv_bytecode_machine *machine, uint64_t *result)
{
	struct evaluation e = {.code = code, .size = size, .machine = machine};
	for (unsigned steps = 0; steps < STEP_LIMIT && !e.failed; steps++) {
		unsigned op = (unsigned)fetch(&e, 1);
		if (op == OP_END) {
			*result = pop(&e);
			return !e.failed;
		}
		execute(&e, op);
	}
	return false;
}
