#include "runtime/ghc/procedures.h"

#include <Zydis/Zydis.h>
#include <string.h>

#include "runtime/ghc/mangling.h"
#include "runtime/ghc/place.h"

#define MAX_PROLOGUE 24 /* instructions */
#define MAX_OPENING_BYTES 256

struct listing {
	struct pv_ghc *ghc;
	struct pv_ghc_procedures *procedures;
	const char *unit, *module; /* of the DWARF function before this one */
	size_t unit_start;
};

PV_PRINTF(2, 3) static const char *keep(struct listing *listing, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	const char *string = pv_pool_vprintf(&listing->procedures->strings, format, args);
	va_end(args);
	return pv_ghc_allocated(listing->ghc, string != NULL) ? string : "?";
}

static bool add(struct listing *listing, struct pv_ghc_procedure procedure)
{
	return pv_ghc_allocated(listing->ghc, pv_vec_push(&listing->procedures->list, procedure));
}

static bool add_symbol(void *context, const struct pv_symbol *symbol)
{
	struct pv_ghc_name name;
	if (!symbol->in_code || !pv_ghc_demangle(symbol->name, &name) ||
	    strcmp(name.kind, "_info") != 0 || *name.module == ':')
		return true;
	bool no_package = strchr(strchr(symbol->name, '_') + 1, '_') == strrchr(symbol->name, '_');
	return add(context, (struct pv_ghc_procedure){.module = keep(context, "%s", name.module),
						      .name = keep(context, "%s", name.name),
						      .label = symbol->name,
						      .address = symbol->address,
						      .is_own = no_package});
}

/* DWARF does not name a unit's module, but the label of any procedure that it exports does. */
static bool add_function(void *context, const struct pv_source *function)
{
	struct listing *listing = context;
	__auto_type list = &listing->procedures->list;
	struct pv_ghc_name name;
	if (function->unit != listing->unit) {
		listing->unit = function->unit;
		listing->module = NULL;
		listing->unit_start = list->count;
	}
	if (!function->function || !function->linkage_name ||
	    !pv_ghc_has_suffix(function->linkage_name, "_info"))
		return true;
	if (!listing->module && pv_ghc_demangle(function->linkage_name, &name)) {
		listing->module = keep(listing, "%s", name.module);
		for (size_t i = listing->unit_start; i < list->count; i++)
			list->items[i].module = listing->module;
	}
	return add(listing,
		   (struct pv_ghc_procedure){.module = listing->module ? listing->module : "?",
					     .name = function->function,
					     .label = function->linkage_name,
					     .address = function->function_start,
					     .from_dwarf = true,
					     .is_own = true});
}

void pv_ghc_procedures_init(struct pv_ghc *ghc, struct pv_ghc_procedures *procedures)
{
	struct listing listing = {.ghc = ghc, .procedures = procedures};
	pv_symbols_each(ghc->runtime.symbols, add_symbol, &listing);
	pv_symbols_each_function(ghc->runtime.symbols, add_function, &listing);
}

void pv_ghc_procedures_deinit(struct pv_ghc_procedures *procedures)
{
	pv_vec_deinit(&procedures->list);
	pv_pool_deinit(&procedures->strings);
}

struct instruction {
	ZydisMnemonic mnemonic;
	pv_addr next, target; /* `target` is that of a direct jump, or 0 */
	bool tests_limit;     /* it compares with SpLim, or compares Hp */
	bool readies_check;   /* it moves Hp, or works out in rax how far Sp will go */
};

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static struct instruction decode(struct pv_ghc *ghc, pv_addr pc)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	size_t size = pv_memory_read(&ghc->memory, pc, bytes, sizeof(bytes));
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)))
		return (struct instruction){.mnemonic = ZYDIS_MNEMONIC_INVALID};
	struct instruction found = {.mnemonic = decoded.mnemonic, .next = pc + decoded.length};
	if (decoded.raw.imm[0].is_relative)
		found.target = found.next + decoded.raw.imm[0].value.s;
	if (found.mnemonic == ZYDIS_MNEMONIC_CMP)
		found.tests_limit = is_register(&operands[1], ZYDIS_REGISTER_R15) ||
				    is_register(&operands[0], ZYDIS_REGISTER_R12);
	else if (found.mnemonic == ZYDIS_MNEMONIC_LEA)
		found.readies_check = is_register(&operands[0], ZYDIS_REGISTER_RAX) &&
				      operands[1].mem.base == ZYDIS_REGISTER_RBP;
	else if (found.mnemonic == ZYDIS_MNEMONIC_ADD)
		found.readies_check = is_register(&operands[0], ZYDIS_REGISTER_R12);
	return found;
}

pv_addr pv_ghc_jump_target(struct pv_ghc *ghc, pv_addr procedure)
{
	struct instruction first = decode(ghc, procedure);
	return first.mnemonic == ZYDIS_MNEMONIC_JMP ? first.target : 0;
}

/* The way on from a check's branch if the check passes, or 0. */
static pv_addr passing_way(const struct instruction *branch)
{
	if (branch->mnemonic == ZYDIS_MNEMONIC_JB || branch->mnemonic == ZYDIS_MNEMONIC_JNBE)
		return branch->next;
	if (branch->mnemonic == ZYDIS_MNEMONIC_JNB || branch->mnemonic == ZYDIS_MNEMONIC_JBE)
		return branch->target;
	return 0;
}

static bool is_within(struct pv_ghc *ghc, pv_addr procedure, pv_addr pc)
{
	return pc > procedure && pv_ghc_same_procedure(ghc, procedure, pc);
}

/* A function that calls itself last becomes a loop, which it may enter by a jump to the middle. */
pv_addr pv_ghc_past_checks(struct pv_ghc *ghc, pv_addr procedure)
{
	pv_addr past = procedure, pc = procedure;
	for (int i = 0; pc && i < MAX_PROLOGUE; i++) {
		struct instruction here = decode(ghc, pc);
		if (here.tests_limit) {
			struct instruction branch = decode(ghc, here.next);
			pc = passing_way(&branch);
			past = pc ? pc : past;
		} else if (here.mnemonic == ZYDIS_MNEMONIC_JMP &&
			   is_within(ghc, procedure, here.target)) {
			past = pc = here.target;
		} else if (here.mnemonic == ZYDIS_MNEMONIC_LEA ||
			   here.mnemonic == ZYDIS_MNEMONIC_ADD ||
			   here.mnemonic == ZYDIS_MNEMONIC_MOV) {
			pc = here.next;
		} else {
			break;
		}
	}
	return past;
}

bool pv_ghc_opening(struct pv_ghc *ghc, pv_addr pc, struct pv_ghc_opening *opening)
{
	struct pv_symbol symbol;
	if (!pv_symbols_before(ghc->runtime.symbols, pc, &symbol) ||
	    pc - symbol.address > MAX_OPENING_BYTES)
		return false;
	*opening = (struct pv_ghc_opening){.function = pv_ghc_guess_info(ghc, symbol.address)};
	if (!opening->function || !pv_ghc_is_function(opening->function->type))
		return false;
	bool reached = false;
	for (pv_addr at = symbol.address;
	     at >= symbol.address && at - symbol.address <= MAX_OPENING_BYTES;) {
		struct instruction here = decode(ghc, at);
		reached |= at == pc;
		if (here.tests_limit) {
			struct instruction branch = decode(ghc, here.next);
			reached |= here.next == pc;
			opening->has_check = true;
			at = passing_way(&branch) > at ? passing_way(&branch) : 0;
		} else {
			at = here.readies_check ? here.next : 0;
		}
	}
	return reached;
}
