#include "replay/play/code_map.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "symbols/sorted.h"

#define LONGEST_STRETCH 128
#define SHORT_REACH 130
#define MOST_CASES 65536
#define TABLE_PIECE 64
#define RSP 4
#define RBP 5

static enum pv_flow flow_of(const ZydisDecodedInstruction *decoded)
{
	if (decoded->mnemonic == ZYDIS_MNEMONIC_UD2)
		return PV_FLOW_END;
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return PV_FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return decoded->mnemonic == ZYDIS_MNEMONIC_JMP ? PV_FLOW_JUMP : PV_FLOW_ON;
	case ZYDIS_CATEGORY_CALL:
		return PV_FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return PV_FLOW_END;
	default:
		return PV_FLOW_ON;
	}
}

static bool is_based_on_rsp(const ZydisDecodedInstruction *decoded)
{
	return decoded->attributes & ZYDIS_ATTRIB_HAS_SIB && decoded->raw.sib.base == RSP &&
	       !decoded->raw.rex.B;
}

/* The recorder rewrites `pause`, and a call that is moved has already pushed when it reads. */
static bool is_fixed(const ZydisDecodedInstruction *decoded, enum pv_flow flow)
{
	ZydisInstructionCategory category = decoded->meta.category;
	bool is_jcc = (decoded->opcode & 0xf0) ==
		      (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70);
	return category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT ||
	       category == ZYDIS_CATEGORY_SYSTEM || decoded->meta.isa_ext == ZYDIS_ISA_EXT_X87 ||
	       decoded->mnemonic == ZYDIS_MNEMONIC_PAUSE ||
	       decoded->attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE ||
	       decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       (flow == PV_FLOW_BRANCH && !is_jcc) ||
	       (flow == PV_FLOW_CALL && is_based_on_rsp(decoded));
}

static void note_idioms(const ZydisDecodedInstruction *decoded, struct pv_step *step)
{
	ZydisMnemonic mnemonic = decoded->mnemonic;
	bool on_registers =
		decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 3;
	unsigned rm = decoded->raw.modrm.rm | decoded->raw.rex.B << 3;
	unsigned reg = decoded->raw.modrm.reg | decoded->raw.rex.R << 3;
	bool has_number = decoded->raw.imm[0].size;
	step->is_padding = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3;
	step->builds_frame =
		mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
		(mnemonic == ZYDIS_MNEMONIC_SUB && on_registers && has_number && rm == RSP) ||
		(mnemonic == ZYDIS_MNEMONIC_MOV && on_registers && rm == RBP && reg == RSP);
	step->checks_stack = mnemonic == ZYDIS_MNEMONIC_LEA && is_based_on_rsp(decoded) &&
			     decoded->raw.disp.value < 0;
	step->loads_offset = mnemonic == ZYDIS_MNEMONIC_MOVSXD && !on_registers;
	step->adds_registers = mnemonic == ZYDIS_MNEMONIC_ADD && on_registers && !has_number;
}

bool pv_step_decode(pv_addr address, const uint8_t *bytes, size_t size, struct pv_step *step)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
		return false;
	pv_addr next = address + decoded.length;
	*step = (struct pv_step){.address = address,
				 .bytes = bytes,
				 .length = decoded.length,
				 .flow = flow_of(&decoded),
				 .condition = decoded.opcode & 0xf,
				 .rex = decoded.raw.rex.X << 1 | decoded.raw.rex.B,
				 .modrm_at = decoded.raw.modrm.offset,
				 .distance_at = decoded.raw.disp.offset};
	step->is_fixed = is_fixed(&decoded, step->flow);
	bool has_modrm = decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM;
	if (decoded.raw.imm[0].is_relative)
		step->target = next + decoded.raw.imm[0].value.s;
	else if (has_modrm && decoded.raw.modrm.mod == 0 && decoded.raw.modrm.rm == RBP)
		step->operand = next + decoded.raw.disp.value;
	if (decoded.mnemonic == ZYDIS_MNEMONIC_LEA)
		step->table = step->operand;
	else if (decoded.attributes & ZYDIS_ATTRIB_HAS_SIB && decoded.raw.disp.size == 32)
		step->table = decoded.raw.disp.value;
	note_idioms(&decoded, step);
	return true;
}

struct pv_error *pv_code_map_init(struct pv_code_map *map, struct pv_symbols *symbols,
				  const struct pv_image *image)
{
	*map = (struct pv_code_map){.image = image};
	if (!pv_symbols_section(symbols, image, ".text", &map->text) || !map->text.bytes)
		map->text = (struct pv_section){0};
	map->marks = calloc(map->text.size + 1, 1);
	return map->marks ? NULL : pv_error_no_memory();
}

void pv_code_map_deinit(struct pv_code_map *map)
{
	free(map->marks);
	pv_vec_deinit(&map->tables);
}

bool pv_code_step(const struct pv_code_map *map, pv_addr address, struct pv_step *step)
{
	uint64_t offset = address - map->text.address;
	return offset < map->text.size &&
	       pv_step_decode(address, map->text.bytes + offset, map->text.size - offset, step);
}

static void mark_step(struct pv_code_map *map, const struct pv_step *step)
{
	pv_addr next = step->address + step->length;
	pv_code_mark(map, step->address, PV_CODE_START | (step->is_fixed ? PV_CODE_FIXED : 0));
	pv_code_mark(map, step->target, PV_CODE_TARGET);
	pv_code_mark(map, step->operand, PV_CODE_TARGET);
	if (step->flow == PV_FLOW_CALL)
		pv_code_mark(map, next, PV_CODE_TARGET);
	else if (!pv_step_falls_through(step))
		pv_code_mark(map, next, PV_CODE_AFTER_END);
	for (pv_addr at = step->address; step->is_padding && at < next; at++)
		pv_code_mark(map, at, PV_CODE_PADDING);
}

/* Whatever reads as a table of addresses in the code, or of distances to it, is taken for one. */
static void mark_table(struct pv_code_map *map, struct pv_target *target, pv_addr table,
		       uint64_t size, size_t width)
{
	uint8_t piece[TABLE_PIECE];
	for (size_t at = 0; at < PV_MIN(size, MOST_CASES * width); at += width) {
		if (at % sizeof(piece) == 0 &&
		    !pv_succeeded(pv_target_read(target, table + at, piece, sizeof(piece))))
			return;
		pv_addr address = 0;
		memcpy(&address, piece + at % sizeof(piece), width);
		if (width == sizeof(int32_t))
			address = table + (int32_t)address;
		if (!pv_code_has(map, address))
			return;
		pv_code_mark(map, address, PV_CODE_TARGET);
	}
}

static int rising(const void *left, const void *right)
{
	return PV_COMPARE(*(const pv_addr *)left, *(const pv_addr *)right);
}

/* Each ends where the next begins, if not before. */
static void mark_tables(struct pv_code_map *map, struct pv_target *target)
{
	pv_addr *tables = map->tables.items;
	size_t count = map->tables.count;
	pv_vec_sort(&map->tables, rising);
	for (size_t i = 0; i < count; i++) {
		uint64_t size = i + 1 < count ? tables[i + 1] - tables[i] : UINT64_MAX;
		mark_table(map, target, tables[i], size, sizeof(int32_t));
		mark_table(map, target, tables[i], size, sizeof(pv_addr));
	}
}

bool pv_code_map_function(struct pv_code_map *map, const struct pv_symbol *function)
{
	pv_addr at, end = function->address + function->size;
	struct pv_step step;
	bool may_switch = false;
	for (at = function->address; at < end && pv_code_step(map, at, &step); at += step.length)
		may_switch |= step.flow == PV_FLOW_JUMP && !step.target;
	if (at != end)
		return false;
	pv_code_mark(map, function->address, PV_CODE_TARGET);
	for (at = function->address; pv_code_step(map, at, &step) && (at < end || step.is_padding);
	     at += step.length) {
		mark_step(map, &step);
		if (may_switch && step.table)
			map->failed |= !pv_vec_push(&map->tables, step.table);
	}
	return true;
}

/* With no way to tell instructions from data, whatever looks like a jump is taken for one. */
void pv_code_map_stretch(struct pv_code_map *map, pv_addr address)
{
	struct pv_step step = {0};
	pv_addr end = address;
	pv_code_mark(map, address, PV_CODE_TARGET);
	for (; pv_step_falls_through(&step) && end - address < LONGEST_STRETCH &&
	       pv_code_step(map, end, &step);
	     end += step.length)
		mark_step(map, &step);
	for (pv_addr at = address - SHORT_REACH; at != end + SHORT_REACH; at++) {
		bool is_inside = at >= address && at < end;
		if (!is_inside && pv_code_step(map, at, &step) && step.length == 2)
			pv_code_mark(map, step.target, PV_CODE_TARGET);
	}
}

/* For the sake of the code that was not taken in. */
static void mark_long_jumps(struct pv_code_map *map)
{
	const uint8_t *bytes = map->text.bytes;
	int32_t distance;
	for (uint64_t at = 1; at + 1 + sizeof(distance) <= map->text.size; at++) {
		if (bytes[at] != 0xe9 && (bytes[at - 1] != 0x0f || (bytes[at] & 0xf0) != 0x80))
			continue;
		memcpy(&distance, bytes + at + 1, sizeof(distance));
		pv_code_mark(map, map->text.address + at + 1 + sizeof(distance) + distance,
			     PV_CODE_TARGET);
	}
}

struct pv_error *pv_code_map_finish(struct pv_code_map *map, struct pv_target *target)
{
	bool is_dead = false;
	mark_tables(map, target);
	mark_long_jumps(map);
	for (uint8_t *marks = map->marks; marks < map->marks + map->text.size; marks++) {
		is_dead |= (*marks & PV_CODE_AFTER_END) != 0;
		if (!is_dead)
			continue;
		is_dead = *marks & PV_CODE_PADDING && !(*marks & PV_CODE_TARGET);
		*marks = is_dead ? PV_CODE_FREE : *marks | PV_CODE_TARGET;
	}
	return map->failed ? pv_error_no_memory() : NULL;
}
