#include "replay/play/masked.h"

#include <string.h>

#include "replay/format/cpu.h"
#include "target/operand.h"

#define EVEX 0x62
#define SHORTEST_EVEX 6
#define LONGEST_EVEX 12

struct access {
	pv_addr start;
	unsigned lanes, lane_size;
	unsigned mask; /* its register's number */
};

/* Those in which bit N of the mask stands for element N in memory, unlike a shuffle or a gather. */
static bool has_plain_lanes(ZydisMnemonic mnemonic)
{
	static const char *const families[] = {"vmovdq", "vmovup", "vmovap", "vpcmp", "vptest"};
	const char *name = ZydisMnemonicGetString(mnemonic);
	for (size_t i = 0; i < PV_COUNT(families); i++)
		if (!strncmp(name, families[i], strlen(families[i])))
			return true;
	return false;
}

/* The code ends at the pc. */
static bool decode(const uint8_t *code, size_t length, const struct pv_regs *regs,
		   struct access *access)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, length, &decoded, operands)) ||
	    decoded.length != length || decoded.avx.mask.mode <= ZYDIS_MASK_MODE_DISABLED ||
	    decoded.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID ||
	    !has_plain_lanes(decoded.mnemonic))
		return false;
	/* A comparison may have written over its own mask. */
	if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    operands[0].reg.value == decoded.avx.mask.reg)
		return false;
	for (const ZydisDecodedOperand *at = operands; at < operands + decoded.operand_count;
	     at++) {
		if (at->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		struct pv_regs before = *regs;
		before.r[PV_RIP] -= length;
		*access = (struct access){.start = pv_operand_address(&decoded, at, &before),
					  .lanes = at->element_count,
					  .lane_size = at->element_size / 8,
					  .mask = decoded.avx.mask.reg - ZYDIS_REGISTER_K0};
		return access->start != 0;
	}
	return false;
}

static bool read_mask(struct pv_task *task, unsigned number, uint64_t *mask)
{
	uint8_t area[PV_XSTATE_MAX];
	size_t size, masks = pv_cpu_masks_offset(), at = masks + number * sizeof(*mask);
	if (!masks || !pv_succeeded(pv_task_get_xstate(task, area, &size)) ||
	    at + sizeof(*mask) > size)
		return false;
	memcpy(mask, area + at, sizeof(*mask));
	return true;
}

static uint64_t lanes_over(const struct access *access, pv_addr address, unsigned size)
{
	uint64_t lanes = 0;
	for (unsigned i = 0; i < access->lanes; i++) {
		pv_addr lane = access->start + (uint64_t)i * access->lane_size;
		if (lane < address + size && address < lane + access->lane_size)
			lanes |= UINT64_C(1) << i;
	}
	return lanes;
}

bool pv_was_masked_off(struct pv_task *task, pv_addr address, unsigned size)
{
	uint8_t code[LONGEST_EVEX];
	if (!pv_task_read(task, task->regs.r[PV_RIP] - sizeof(code), code, sizeof(code)))
		return false;
	for (size_t length = SHORTEST_EVEX; length <= sizeof(code); length++) {
		const uint8_t *start = code + sizeof(code) - length;
		struct access access;
		uint64_t mask;
		if (*start != EVEX || !decode(start, length, &task->regs, &access))
			continue;
		uint64_t lanes = lanes_over(&access, address, size);
		if (lanes)
			return read_mask(task, access.mask, &mask) && !(mask & lanes);
	}
	return false;
}
