#include "runtime/gambit/landmarks.h"

#include <Zydis/Zydis.h>

#define LOWEST_VERSION 400000
#define HIGHEST_VERSION 999999
#define EXIT_SOFTWARE 70
/* The collector compares each frame's return address with this copy, in the global state. */
#define SHARED_INTERNAL_RETURN 1464

struct reader {
	struct pv_section text;
	pv_addr pc, next, end;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static struct pv_gambit_range extent_of(struct pv_symbols *symbols, const char *name)
{
	struct pv_symbol symbol;
	if (!pv_symbols_find(symbols, name, &symbol))
		return (struct pv_gambit_range){0};
	return (struct pv_gambit_range){symbol.address, symbol.address + symbol.size};
}

/* It reads nothing unless the range lies in its file's code. */
static struct reader reader_of(struct pv_symbols *symbols, struct pv_gambit_range range)
{
	struct reader reader = {0};
	const struct pv_image *image;
	if (pv_symbols_segment(symbols, range.start, &image) == PV_SEGMENT_CODE &&
	    pv_symbols_section(symbols, image, ".text", &reader.text) && reader.text.bytes &&
	    range.start >= reader.text.address &&
	    range.end - reader.text.address <= reader.text.size) {
		reader.next = range.start;
		reader.end = range.end;
	}
	return reader;
}

static bool advance(struct reader *reader)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	reader->pc = reader->next;
	if (reader->pc >= reader->end ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(
		    &decoder, reader->text.bytes + (reader->pc - reader->text.address),
		    reader->end - reader->pc, &reader->instruction, reader->operands)))
		return false;
	reader->next += reader->instruction.length;
	return true;
}

/* The one instruction of a function that uses a field of the state in this way; else 0. */
static pv_addr find_use(struct pv_symbols *symbols, struct pv_gambit_range function, int64_t offset,
			ZydisOperandActions action, unsigned *count)
{
	pv_addr found = 0;
	*count = 0;
	for (struct reader reader = reader_of(symbols, function); advance(&reader);) {
		for (unsigned i = 0; i < reader.instruction.operand_count_visible; i++) {
			const ZydisDecodedOperand *operand = &reader.operands[i];
			if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
			    operand->mem.disp.value != offset || !(operand->actions & action))
				continue;
			found = reader.pc;
			++*count;
		}
	}
	return *count == 1 ? found : 0;
}

static pv_addr only_store(struct pv_symbols *symbols, struct pv_gambit_range function,
			  int64_t offset)
{
	unsigned count;
	return find_use(symbols, function, offset, ZYDIS_OPERAND_ACTION_WRITE, &count);
}

static pv_addr only_return(struct pv_symbols *symbols, struct pv_gambit_range function)
{
	pv_addr found = 0;
	for (struct reader reader = reader_of(symbols, function); advance(&reader);) {
		if (reader.instruction.mnemonic != ZYDIS_MNEMONIC_RET)
			continue;
		if (found)
			return 0;
		found = reader.pc;
	}
	return found;
}

/* `___setup` refuses parameters that were made for another version. */
uint32_t pv_gambit_find_version(struct pv_symbols *symbols)
{
	for (struct reader reader = reader_of(symbols, extent_of(symbols, "___setup"));
	     advance(&reader);) {
		const ZydisDecodedOperand *constant = &reader.operands[1];
		if (reader.instruction.mnemonic == ZYDIS_MNEMONIC_CMP &&
		    constant->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		    constant->imm.value.u >= LOWEST_VERSION &&
		    constant->imm.value.u <= HIGHEST_VERSION)
			return (uint32_t)constant->imm.value.u;
	}
	return 0;
}

const char *pv_gambit_find_landmarks(struct pv_gambit *gambit)
{
	struct pv_symbols *symbols = gambit->runtime.symbols;
	struct pv_gambit_landmarks *code = &gambit->code;
	struct pv_gambit_range state = extent_of(symbols, "___gstate0");
	const struct pv_image *image;
	struct pv_section text;
	gambit->state = state.start;
	if (state.end - state.start != GAMBIT_STATE_SIZE)
		return "its state has another size, as with several processors or VMs";
	code->collector = extent_of(symbols, "___garbage_collect_pstate");
	if (pv_symbols_segment(symbols, code->collector.start, &image) != PV_SEGMENT_CODE ||
	    !pv_symbols_section(symbols, image, ".text", &text))
		return "it has no symbol for its collector";
	if (image->is_program)
		return "its runtime is linked into the program, where the two cannot be told apart";
	code->library = (struct pv_gambit_range){text.address, text.address + text.size};
	code->trampoline = extent_of(symbols, "___trampoline");
	code->still_maker = extent_of(symbols, "___alloc_scmobj");
	code->outset = extent_of(symbols, "___setup_mem_pstate").start;
	code->refill = extent_of(symbols, "___heap_limit").start;
	code->shutdown = extent_of(symbols, "___cleanup").start;
	code->settled = only_store(symbols, code->collector, GAMBIT_LAST_ALLOCATED);
	code->end = only_return(symbols, code->collector);
	code->verdict = only_return(symbols, extent_of(symbols, "___garbage_collect"));
	if (code->trampoline.start && code->outset && code->refill && code->shutdown &&
	    code->settled && code->end && code->verdict &&
	    only_store(symbols, code->collector, GAMBIT_COLLECTIONS) &&
	    only_store(symbols, code->still_maker, GAMBIT_STILL_LIST))
		return NULL;
	return "its collector's code is not laid out as expected";
}

bool pv_gambit_is_copier(struct pv_gambit *gambit, pv_addr pc)
{
	struct pv_symbol function;
	unsigned count;
	if (!pv_symbols_function(gambit->runtime.symbols, pc, &function))
		return false;
	find_use(gambit->runtime.symbols,
		 (struct pv_gambit_range){function.address, function.address + function.size},
		 SHARED_INTERNAL_RETURN, ZYDIS_OPERAND_ACTION_READ, &count);
	return !count;
}

struct pv_error *pv_gambit_milestone(struct pv_runtime *runtime, enum pv_milestone milestone,
				     struct pv_probe_list *probes)
{
	const struct pv_gambit_landmarks *code = &((struct pv_gambit *)runtime)->code;
	const pv_addr places[PV_MILESTONE_COUNT] = {
		[PV_MILESTONE_COLLECTION_END] = code->end,
		[PV_MILESTONE_SHUTDOWN] = code->shutdown,
		[PV_MILESTONE_COLLECTION_START] = code->collector.start,
		[PV_MILESTONE_REFILL] = code->refill,
	};
	pv_probe_list_add(probes, pv_probe_code(places[milestone]), milestone);
	return NULL;
}

size_t pv_gambit_limits(struct pv_runtime *runtime, int exit_status,
			struct pv_limit limits[PV_MAX_LIMITS])
{
	struct pv_probe probe = pv_probe_code(((struct pv_gambit *)runtime)->code.verdict);
	probe.condition = (struct pv_condition){true, PV_RAX, 1, 1};
	limits[0] = (struct pv_limit){"heap overflow", probe, EXIT_SOFTWARE, false};
	return 1;
}
