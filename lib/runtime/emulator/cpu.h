/* The emulator's registers and its view of memory, for the files that carry out instructions. */
#ifndef PV_RUNTIME_EMULATOR_CPU_H
#define PV_RUNTIME_EMULATOR_CPU_H

#include <string.h>

#include "runtime/emulator/decode.h"
#include "runtime/emulator/emulator.h"

#define PV_STACK_BYTES ((uint64_t)256 << 10)
#define PV_KNOWN_PAGES 1024
#define PV_LOGGED_LOADS 256

struct pv_known_page {
	pv_addr address; /* of its last byte, so that 0 is none */
	const uint8_t *bytes;
	uint8_t *writable; /* the same, if it is our own */
};

struct pv_copied_page {
	pv_addr address;
	uint8_t *bytes;
};

union pv_vector {
	uint8_t bytes[16];
	uint32_t halves[4];
	uint64_t words[2];
};

struct pv_emulator {
	uint64_t regs[PV_NO_REG + 1]; /* the last stays 0 */
	union pv_vector vectors[16];
	bool zero, sign, carry, overflow;
	bool failed;
	bool has_looped; /* since the memory was last forgotten */

	struct pv_memory *memory;
	struct pv_decoder decoder;
	struct pv_map ops; /* by pc */
	struct pv_known_page known[PV_KNOWN_PAGES];
	PV_VEC(struct pv_copied_page) copies; /* those past `copied` are spare */
	size_t copied;
	struct {
		pv_addr address;
		uint64_t value;
	} loads[PV_LOGGED_LOADS];
	uint64_t load_count;
	uint8_t stack[PV_STACK_BYTES];
};

/* overlay.c. These set `failed` where there is no memory. */
void pv_cpu_read(struct pv_emulator *cpu, pv_addr address, void *bytes, size_t size);
void pv_cpu_write(struct pv_emulator *cpu, pv_addr address, const void *bytes, size_t size);
void pv_cpu_undo_stores(struct pv_emulator *cpu);

/* These two are false for an instruction that is not theirs. */
bool pv_cpu_integer(struct pv_emulator *cpu, const struct pv_op *op);
bool pv_cpu_vector(struct pv_emulator *cpu, const struct pv_op *op);

static inline struct pv_known_page *pv_cpu_page(struct pv_emulator *cpu, pv_addr address)
{
	return &cpu->known[address / PV_PAGE_SIZE % PV_KNOWN_PAGES];
}

static inline uint64_t pv_cpu_mask(unsigned size)
{
	return UINT64_MAX >> ((64 - 8 * size) & 63);
}

static inline void pv_cpu_log(struct pv_emulator *cpu, pv_addr address, uint64_t value)
{
	if (address >= PV_EMULATOR_STACK_TOP - PV_STACK_BYTES)
		return;
	size_t at = cpu->load_count++ % PV_LOGGED_LOADS;
	cpu->loads[at].address = address;
	cpu->loads[at].value = value;
}

static inline uint64_t pv_cpu_load(struct pv_emulator *cpu, pv_addr address, unsigned size)
{
	const struct pv_known_page *page = pv_cpu_page(cpu, address);
	uint64_t value = 0;
	if (page->address == ((address + 7) | (PV_PAGE_SIZE - 1)))
		memcpy(&value, page->bytes + address % PV_PAGE_SIZE, sizeof(value));
	else
		pv_cpu_read(cpu, address, &value, PV_MIN(size, sizeof(value)));
	if (size == sizeof(value))
		pv_cpu_log(cpu, address, value);
	return value & pv_cpu_mask(size);
}

static inline void pv_cpu_store(struct pv_emulator *cpu, pv_addr address, unsigned size,
				uint64_t value)
{
	const struct pv_known_page *page = pv_cpu_page(cpu, address);
	if (size == sizeof(value) && page->writable &&
	    page->address == ((address + 7) | (PV_PAGE_SIZE - 1)))
		memcpy(page->writable + address % PV_PAGE_SIZE, &value, sizeof(value));
	else
		pv_cpu_write(cpu, address, &value, PV_MIN(size, sizeof(value)));
}

static inline pv_addr pv_cpu_address(const struct pv_emulator *cpu,
				     const struct pv_operand *operand)
{
	return operand->value + cpu->regs[operand->reg] +
	       cpu->regs[operand->index] * operand->scale +
	       (operand->is_thread_local ? cpu->regs[PV_FS_BASE] : 0);
}

/* A constant comes extended to 64 bits. */
static inline uint64_t pv_cpu_get(struct pv_emulator *cpu, const struct pv_operand *operand)
{
	if (operand->kind == PV_OPERAND_REGISTER)
		return cpu->regs[operand->reg] & pv_cpu_mask(operand->size);
	if (operand->kind == PV_OPERAND_MEMORY)
		return pv_cpu_load(cpu, pv_cpu_address(cpu, operand), operand->size);
	return operand->kind == PV_OPERAND_HIGH_BYTE ? cpu->regs[operand->reg] >> 8 & 0xff
						     : operand->value;
}

static inline void pv_cpu_set(struct pv_emulator *cpu, const struct pv_operand *operand,
			      uint64_t value)
{
	uint64_t *reg = &cpu->regs[operand->reg], mask = pv_cpu_mask(operand->size);
	if (operand->kind == PV_OPERAND_REGISTER)
		*reg = (operand->size < 4 ? *reg & ~mask : 0) | (value & mask);
	else if (operand->kind == PV_OPERAND_MEMORY)
		pv_cpu_store(cpu, pv_cpu_address(cpu, operand), operand->size, value);
	else if (operand->kind == PV_OPERAND_HIGH_BYTE)
		*reg = (*reg & ~UINT64_C(0xff00)) | (value & 0xff) << 8;
	else
		cpu->failed = true;
}

/* Parity is not kept, as only floating-point code asks for it. */
static inline bool pv_cpu_holds(struct pv_emulator *cpu, unsigned condition)
{
	bool less = cpu->sign != cpu->overflow;
	const bool holds[] = {cpu->overflow, cpu->carry, cpu->zero, cpu->carry || cpu->zero,
			      cpu->sign,     false,	 less,	    less || cpu->zero};
	cpu->failed |= condition / 2 == 5;
	return holds[condition / 2] != (condition & 1);
}

#endif
