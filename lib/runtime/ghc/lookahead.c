#include "runtime/ghc/lookahead.h"

#include <Zydis/Zydis.h>

#include "runtime/ghc/closure.h"

#define MAX_INSTRUCTIONS 20000
#define MAX_CASES 1024
#define MAX_CASE_DISTANCE (1 << 20)

/* One way through the code, with how far it has moved Sp and rsp. */
struct path {
	pv_addr pc;
	int64_t sp, rsp;
	bool new_hp;   /* it has begun another allocation */
	bool branched; /* other paths lead from the first instruction */
	/* Position-independent code takes an address into a register just before it uses it. */
	ZydisRegister loaded_register;
	pv_addr loaded;
};

struct search {
	struct pv_ghc *ghc;
	struct pv_ghc_lookahead *ahead;
	ZydisDecoder decoder;
	PV_VEC(struct path) paths;
	struct pv_map seen;
	uint32_t read; /* registers read before the first branch */
	bool has_frame;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static void note_frame(struct search *search, int64_t offset, bool is_callers)
{
	struct pv_ghc_lookahead *ahead = search->ahead;
	if (search->has_frame && offset < ahead->frame)
		return;
	bool same = search->has_frame && offset == ahead->frame;
	ahead->frame_is_callers = is_callers || (same && ahead->frame_is_callers);
	ahead->frame = offset;
	search->has_frame = true;
}

/* A frame that this code pushes at `offset` ends where an older one begins. */
static void note_pushed(struct search *search, int64_t offset, const struct pv_ghc_info *info)
{
	if (info && (info->type == GHC_RET_SMALL || info->type == GHC_RET_BIG))
		note_frame(search, offset + (int64_t)((1 + info->bitmap.size) * GHC_WORD), true);
}

/* Gives the info table at `address`, if that is what the code refers to. */
static const struct pv_ghc_info *note_address(struct search *search, pv_addr address)
{
	struct pv_ghc *ghc = search->ghc;
	const struct pv_ghc_info *info = pv_ghc_guess_info(ghc, address);
	pv_addr closure = info ? info->srt : address & ~GHC_TAG_MASK;
	if (pv_symbols_segment(ghc->runtime.symbols, closure, NULL) == PV_SEGMENT_DATA)
		pv_ghc_allocated(ghc, pv_vec_push(&search->ahead->statics, closure));
	return info;
}

static void note_load(struct search *search, struct path *path, const ZydisDecodedOperand *operand)
{
	pv_addr address = path->pc + operand->mem.disp.value;
	path->loaded = path->loaded_register = ZYDIS_REGISTER_NONE;
	note_address(search, address);
	if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN) {
		/* Of the words that code reads so, only the table of imported addresses stays the
		 * same. */
		const struct pv_image *image;
		struct pv_section imports;
		pv_symbols_segment(search->ghc->runtime.symbols, address, &image);
		if (!pv_symbols_section(search->ghc->runtime.symbols, image, ".got", &imports) ||
		    address - imports.address >= imports.size)
			return;
		address = pv_ghc_word(search->ghc, address);
		note_address(search, address);
	}
	path->loaded = address;
	path->loaded_register = search->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER
					? search->operands[0].reg.value
					: ZYDIS_REGISTER_NONE;
}

static void note_memory(struct search *search, struct path *path,
			const ZydisDecodedOperand *operand)
{
	struct pv_ghc_lookahead *ahead = search->ahead;
	int64_t offset = operand->mem.disp.value;
	if (operand->mem.base == ZYDIS_REGISTER_R12 && !path->new_hp) {
		ahead->lowest_hp = PV_MIN(ahead->lowest_hp, offset);
		if (operand->actions & ZYDIS_OPERAND_ACTION_WRITE)
			ahead->unwritten_hp = PV_MIN(ahead->unwritten_hp, offset);
	} else if (operand->mem.base == ZYDIS_REGISTER_RSP &&
		   operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) {
		pv_ghc_allocated(search->ghc, pv_vec_push(&ahead->spill_slots, path->rsp + offset));
	} else if (operand->mem.base == ZYDIS_REGISTER_RIP) {
		note_load(search, path, operand);
	} else if (operand->mem.base == ZYDIS_REGISTER_NONE) {
		note_address(search, offset);
	}
}

static uint32_t register_bit(ZydisRegister reg)
{
	const char *name = ZydisRegisterGetString(
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg));
	enum pv_reg ours;
	return name && pv_reg_parse(name, &ours) ? 1U << ours : 0;
}

static void note_registers(struct search *search)
{
	uint32_t written = 0;
	for (int i = 0; i < search->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &search->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			search->read |=
				register_bit(operand->mem.base) | register_bit(operand->mem.index);
		else if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		else if (operand->actions == ZYDIS_OPERAND_ACTION_WRITE)
			written |= register_bit(operand->reg.value);
		else
			search->read |= register_bit(operand->reg.value);
	}
	search->ahead->overwritten |= written & ~search->read;
}

static void note_operands(struct search *search, struct path *path)
{
	const ZydisDecodedOperand *destination = &search->operands[0];
	bool to_stack = destination->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			destination->mem.base == ZYDIS_REGISTER_RBP;
	for (int i = 0; i < search->instruction.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &search->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			note_memory(search, path, operand);
		} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			   !operand->imm.is_relative) {
			const struct pv_ghc_info *info = note_address(search, operand->imm.value.u);
			if (to_stack)
				note_pushed(search, path->sp + destination->mem.disp.value, info);
		} else if (to_stack && operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			   operand->reg.value == path->loaded_register) {
			note_pushed(search, path->sp + destination->mem.disp.value,
				    pv_ghc_guess_info(search->ghc, path->loaded));
			path->loaded_register = ZYDIS_REGISTER_NONE;
		}
	}
}

/* False if the instruction sets Sp to something that we cannot follow. */
static bool move_pointers(struct search *search, struct path *path)
{
	const ZydisDecodedOperand *operands = search->operands;
	if (search->instruction.operand_count_visible != 2 ||
	    operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    !(operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return true;
	ZydisMnemonic mnemonic = search->instruction.mnemonic;
	int64_t step =
		operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? operands[1].imm.value.s : 0;
	if (mnemonic != ZYDIS_MNEMONIC_ADD)
		step = mnemonic == ZYDIS_MNEMONIC_SUB ? -step : 0;
	if (operands[0].reg.value == ZYDIS_REGISTER_R12)
		path->new_hp = true;
	else if (operands[0].reg.value == ZYDIS_REGISTER_RSP)
		path->rsp += step;
	if (operands[0].reg.value != ZYDIS_REGISTER_RBP)
		return true;
	path->sp += step;
	search->ahead->lowest_sp = PV_MIN(search->ahead->lowest_sp, path->sp);
	return step != 0;
}

/* Follows a jump within the procedure. One that leaves it has a frame, or arguments, at Sp. */
static void jump(struct search *search, struct path path, pv_addr destination)
{
	const struct pv_ghc_info *info = note_address(search, destination);
	struct pv_symbol symbol;
	if (info || (pv_symbols_before(search->ghc->runtime.symbols, destination, &symbol) &&
		     symbol.address == destination)) {
		note_frame(search, path.sp, false);
		note_pushed(search, path.sp, info);
		return;
	}
	path.pc = destination;
	pv_ghc_allocated(search->ghc, pv_vec_push(&search->paths, path));
}

/* Its entries are addresses, or with a `base` distances from that. */
static void jump_through_table(struct search *search, const struct path *path, pv_addr table,
			       pv_addr base)
{
	for (uint64_t i = 0; i < MAX_CASES; i++) {
		pv_addr destination = pv_ghc_word(search->ghc, table + i * GHC_WORD);
		destination = base ? base + (int32_t)destination : destination;
		if (destination - path->pc + MAX_CASE_DISTANCE > 2 * (uint64_t)MAX_CASE_DISTANCE)
			return;
		/* The next procedure's table may follow this one with nothing between. */
		struct pv_symbol here = {0}, there = {0};
		pv_symbols_before(search->ghc->runtime.symbols, path->pc - 1, &here);
		pv_symbols_before(search->ghc->runtime.symbols, destination, &there);
		if (here.address != there.address)
			return;
		jump(search, *path, destination);
	}
}

static void branch(struct search *search, struct path *path)
{
	const ZydisDecodedOperand *operand = &search->operands[0];
	bool through_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
	path->branched = true;
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		jump(search, *path, path->pc + operand->imm.value.s);
	else if (through_memory && operand->mem.base == ZYDIS_REGISTER_NONE)
		jump_through_table(search, path, operand->mem.disp.value, 0);
	else if (through_memory && operand->mem.base == ZYDIS_REGISTER_RIP && path->loaded)
		jump(search, *path, path->loaded);
	else if (!through_memory && operand->reg.value == path->loaded_register &&
		 !pv_ghc_guess_info(search->ghc, path->loaded))
		jump_through_table(search, path, path->loaded, path->loaded);
	else
		note_frame(search, path->sp,
			   through_memory && operand->mem.base == ZYDIS_REGISTER_RBP &&
				   operand->mem.disp.value == 0);
}

static bool decode(struct search *search, pv_addr pc)
{
	struct pv_ghc *ghc = search->ghc;
	if (search->seen.count >= MAX_INSTRUCTIONS || pv_map_get(&search->seen, pc) ||
	    !pv_ghc_allocated(ghc, pv_map_put(&search->seen, pc, search)))
		return false;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t length = pv_memory_read(&ghc->memory, pc, bytes, sizeof(bytes));
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&search->decoder, bytes, length,
						   &search->instruction, search->operands));
}

static void follow(struct search *search, struct path path)
{
	while (decode(search, path.pc)) {
		ZydisInstructionCategory category = search->instruction.meta.category;
		path.pc += search->instruction.length;
		if (!path.branched)
			note_registers(search);
		note_operands(search, &path);
		if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR)
			branch(search, &path);
		/* A C function reads its arguments, which the call instruction does not show. */
		path.branched |= category == ZYDIS_CATEGORY_CALL;
		if (category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_RET ||
		    !move_pointers(search, &path))
			return;
		/* Padding and a table follow a call that never returns. */
		if (category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP)
			return;
	}
}

static void look_ahead(struct pv_ghc *ghc, pv_addr pc, struct pv_ghc_lookahead *ahead)
{
	*ahead = (struct pv_ghc_lookahead){.lowest_hp = GHC_WORD, .unwritten_hp = GHC_WORD};
	struct search search = {.ghc = ghc, .ahead = ahead};
	ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	follow(&search, (struct path){.pc = pc});
	while (search.paths.count)
		follow(&search, search.paths.items[--search.paths.count]);
	pv_vec_deinit(&search.paths);
	pv_map_deinit(&search.seen, NULL);
}

static void deinit(struct pv_ghc_lookahead *ahead)
{
	pv_vec_deinit(&ahead->spill_slots);
	pv_vec_deinit(&ahead->statics);
}

void pv_ghc_lookahead_free(void *ahead)
{
	deinit(ahead);
	free(ahead);
}

void pv_ghc_look_ahead(struct pv_ghc *ghc, pv_addr pc, struct pv_ghc_lookahead *ahead)
{
	if (pv_map_recall(&ghc->lookaheads, pc, ahead, sizeof(*ahead)))
		return;
	look_ahead(ghc, pc, ahead);
	if (!pv_ghc_allocated(ghc,
			      pv_ghc_remember(ghc, &ghc->lookaheads, pc, ahead, sizeof(*ahead))))
		deinit(ahead);
}
