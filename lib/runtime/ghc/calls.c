#include "runtime/ghc/calls.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "runtime/ghc/mangling.h"
#include "runtime/ghc/place.h"
#include "runtime/ghc/procedures.h"

#define JUMP 0xe9
#define FAR_JUMP 0xff
#define THROUGH_RIP 0x25
#define SHORT_JUMP 0xeb
#define SHORT_JUMP_LENGTH 2
#define MAX_SETUP_INSTRUCTIONS 64
#define MAX_WRAPPERS 3

/*
 * A return address is the code for what comes after the call, and a table lies just before it. The
 * call is where the procedure stores that address, as the last four bytes of an instruction, or
 * there as a distance. This gives the last byte of the next such one from `at` on, or 0.
 */
static pv_addr next_call(struct pv_ghc *ghc, pv_addr at, pv_addr end, pv_addr return_address)
{
	uint32_t last_four = 0;
	for (; at < end; at++) {
		last_four = last_four >> 8 | pv_ghc_field(ghc, at, 1) << 24;
		if (last_four == return_address || at + 1 + (int32_t)last_four == return_address)
			return at;
	}
	return 0;
}

static void find_return_place(struct pv_ghc *ghc, pv_addr return_address, struct pv_place *place)
{
	struct pv_source source;
	pv_ghc_place(ghc, return_address, place);
	if (!place->line || !pv_symbols_source(ghc->runtime.symbols, return_address, &source) ||
	    return_address - source.function_start > PV_GHC_MAX_PROCEDURE_SIZE)
		return;
	pv_addr call = next_call(ghc, source.function_start, return_address, return_address);
	if (call && pv_symbols_source(ghc->runtime.symbols, call, &source) && source.line) {
		place->file = source.file;
		place->line = source.line;
		place->last_line = source.last_line;
	}
}

void pv_ghc_return_place(struct pv_ghc *ghc, pv_addr return_address, struct pv_place *place)
{
	if (pv_map_recall(&ghc->return_places, return_address, place, sizeof(*place)))
		return;
	find_return_place(ghc, return_address, place);
	pv_ghc_remember(ghc, &ghc->return_places, return_address, place, sizeof(*place));
}

/* Where the code from `pc` jumps, if it does so directly and without a branch first; else 0. */
static pv_addr jump_target(struct pv_ghc *ghc, pv_addr pc)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (int i = 0; i < MAX_SETUP_INSTRUCTIONS; i++) {
		uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
		ZydisDecodedInstruction instruction;
		size_t size = pv_memory_read(&ghc->memory, pc, code, sizeof(code));
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size,
								&instruction)))
			break;
		pc += instruction.length;
		if (instruction.mnemonic == ZYDIS_MNEMONIC_JMP &&
		    instruction.raw.imm[0].is_relative)
			return pc + instruction.raw.imm[0].value.s;
		/* Into another library, by way of the table of its addresses. */
		if (code[0] == FAR_JUMP && code[1] == THROUGH_RIP)
			return pv_ghc_word(ghc, pc + instruction.raw.disp.value);
		if (instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
			break;
	}
	return 0;
}

static bool is_heap_check(const struct pv_place *place)
{
	return place->symbol && (pv_ghc_has_prefix(place->symbol, "stg_gc_") ||
				 pv_ghc_has_prefix(place->symbol, "__stg_gc_"));
}

/* The one function that all calls with this return address are to, or 0. */
static pv_addr find_callee(struct pv_ghc *ghc, pv_addr return_address)
{
	struct pv_source source;
	pv_addr callee = 0;
	if (!pv_symbols_source(ghc->runtime.symbols, return_address, &source) ||
	    source.function_end - source.function_start > PV_GHC_MAX_PROCEDURE_SIZE)
		return 0;
	for (pv_addr call = source.function_start;
	     (call = next_call(ghc, call, source.function_end, return_address));) {
		pv_addr target = jump_target(ghc, ++call);
		struct pv_place place;
		pv_ghc_place(ghc, target, &place);
		if (is_heap_check(&place))
			continue;
		if (!target || (callee && target != callee))
			return 0;
		callee = target;
	}
	return callee;
}

/* Which of its jumps was taken is not known, so the place spans them all. */
static void widen(struct pv_place *place, const struct pv_place *jump)
{
	if (!place->line) {
		*place = *jump;
	} else if (!strcmp(place->file, jump->file)) {
		unsigned last = PV_MAX(PV_MAX(place->line, place->last_line),
				       PV_MAX(jump->line, jump->last_line));
		place->line = PV_MIN(place->line, jump->line);
		place->last_line = last > place->line ? last : 0;
	}
}

/* Gives the function's worker, if it jumps to one. */
static pv_addr note_exits(struct pv_ghc *ghc, const struct pv_place *entry, struct pv_place *place)
{
	struct pv_source source;
	pv_addr worker = 0;
	if (!pv_symbols_source(ghc->runtime.symbols, entry->pc, &source) ||
	    source.function_end - source.function_start > PV_GHC_MAX_PROCEDURE_SIZE)
		return 0;
	for (pv_addr at = entry->pc; at < source.function_end; at++) {
		uint32_t opcode = pv_ghc_field(ghc, at, 1);
		bool may_jump =
			opcode == JUMP ||
			(opcode == FAR_JUMP && pv_ghc_field(ghc, at + 1, 1) == THROUGH_RIP) ||
			(opcode == SHORT_JUMP && at + SHORT_JUMP_LENGTH == source.function_end);
		pv_addr target = may_jump ? jump_target(ghc, at) : 0;
		struct pv_place from, to;
		if (!pv_ghc_is_stg_code(ghc, target) || pv_ghc_same_procedure(ghc, at, target))
			continue;
		pv_ghc_place(ghc, at, &from);
		pv_ghc_place(ghc, target, &to);
		if (to.is_users && to.function && !strcmp(to.function, entry->function))
			worker = target;
		else if (!to.is_users && !is_heap_check(&to) && from.line)
			widen(place, &from);
	}
	return worker;
}

/* A function that only passes its arguments on is a bare jump, which has a name but no line. */
static bool is_users_alias(struct pv_ghc *ghc, const struct pv_place *entry)
{
	struct pv_ghc_name name;
	return pv_ghc_jump_target(ghc, entry->pc) && !entry->line && entry->function &&
	       pv_ghc_demangle(entry->symbol, &name) && name.is_users && name.name[0] != '$';
}

static bool find_tail_call(struct pv_ghc *ghc, pv_addr return_address, struct pv_place *place)
{
	pv_addr callee = find_callee(ghc, return_address);
	*place = (struct pv_place){0};
	for (int i = 0; callee && i < MAX_WRAPPERS; i++) {
		struct pv_place entry;
		pv_ghc_place(ghc, callee, &entry);
		if (is_users_alias(ghc, &entry)) {
			*place = entry;
			place->is_users = true;
			return true;
		}
		if (!entry.is_users || !entry.function ||
		    pv_ghc_same_procedure(ghc, callee, return_address))
			break;
		callee = note_exits(ghc, &entry, place);
	}
	return place->line;
}

bool pv_ghc_tail_call(struct pv_ghc *ghc, pv_addr return_address, struct pv_place *place)
{
	if (pv_map_recall(&ghc->tail_calls, return_address, place, sizeof(*place)))
		return place->pc;
	if (!find_tail_call(ghc, return_address, place))
		*place = (struct pv_place){0};
	pv_ghc_remember(ghc, &ghc->tail_calls, return_address, place, sizeof(*place));
	return place->pc;
}
