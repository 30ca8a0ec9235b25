#include "runtime/ocaml/globals.h"

#include <ctype.h>
#include <string.h>

#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/instruction.h"
#include "runtime/ocaml/lookahead.h"
#include "runtime/ocaml/place.h"
#include "runtime/ocaml/roots.h"
#include "runtime/ocaml/spaces.h"

#define SPILL_SLOTS 32
#define MOST_MEMBERS 4096

/* What is known of a register or a stack slot. */
struct content {
	pv_addr address;       /* if it is a constant */
	struct pv_place maker; /* if it is the result of a definition, whose name is its function */
	bool is_earlier;       /* it was fetched by way of another global */
};

struct reading {
	struct pv_ocaml *ocaml;
	const struct pv_ocaml_unit *unit;
	pv_addr initialize; /* the function through which OCaml 5 stores */
	pv_addr raise, reraise;
	/* The definition that has had code since the last store, if there is just one. */
	struct pv_place pending;
	bool are_several;
	struct content
		contents[PV_REG_COUNT + 1 + SPILL_SLOTS]; /* the one between is for neither */
};

static struct content *content_of(struct reading *reading, const ZydisDecodedOperand *operand)
{
	size_t index = PV_REG_COUNT;
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		index = pv_ocaml_register(operand->reg.value);
	else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		 operand->mem.base == ZYDIS_REGISTER_RSP &&
		 (uint64_t)operand->mem.disp.value < OCAML_AT(SPILL_SLOTS))
		index += 1 + (uint64_t)operand->mem.disp.value / OCAML_WORD;
	reading->contents[PV_REG_COUNT] = (struct content){0};
	return &reading->contents[index];
}

/* The modules and the value that a scope starts with. Anything after those is local. */
static const char *definition_in(struct pv_ocaml *ocaml, const char *scope)
{
	const char *end = scope;
	while (isupper((unsigned char)*end) && strchr(end, '.'))
		end = strchr(end, '.') + 1;
	end += *end == '(' ? strcspn(end, ")") : 0;
	return pv_ocaml_string(ocaml, "%.*s", (int)(end + strcspn(end, ".") - scope), scope);
}

static bool is_same(const struct pv_place *a, const struct pv_place *b)
{
	return a->function && b->function && !strcmp(a->function, b->function);
}

/* The place in the module's own text. Code that is in no definition has the module's name. */
static struct content made_at(struct reading *reading, pv_addr pc, bool is_return)
{
	struct content content = {0};
	const uint8_t *debug = pv_ocaml_debug_at(reading->ocaml, pc, is_return);
	while (debug)
		debug = pv_ocaml_place_of(reading->ocaml, pc, is_return, debug, &content.maker);
	size_t length = strlen(reading->unit->name);
	const char *name = content.maker.function;
	if (!name || strncmp(name, reading->unit->name, length) != 0 || name[length] != '.') {
		reading->pending = (struct pv_place){0};
		reading->are_several = !name;
		return (struct content){0};
	}
	content.maker.function = definition_in(reading->ocaml, name);
	reading->are_several |=
		reading->pending.function && !is_same(&reading->pending, &content.maker);
	reading->pending = content.maker;
	return content;
}

/* Whether the pending definition has lost its result among branches, and has no rival. */
static bool is_unclaimed(const struct reading *reading)
{
	for (size_t i = 0; i < PV_COUNT(reading->contents); i++)
		if (is_same(&reading->contents[i].maker, &reading->pending))
			return false;
	return !reading->are_several;
}

/* All the code of a pattern is marked with its first variable, which is also stored first. */
static void note_store(struct reading *reading, pv_addr slot, struct content value)
{
	struct pv_ocaml *ocaml = reading->ocaml;
	struct pv_place maker = value.maker.function ? value.maker : reading->pending;
	bool is_sure = value.maker.function || (!value.is_earlier && is_unclaimed(reading));
	if (!pv_ocaml_in(reading->unit->data, slot))
		return;
	if (maker.function && is_sure && !pv_map_get(&ocaml->global_names, slot))
		pv_ocaml_allocated(
			ocaml, pv_map_remember(&ocaml->global_names, slot, &maker, sizeof(maker)));
	for (size_t i = 0; i < PV_COUNT(reading->contents); i++)
		if (!value.maker.function || is_same(&reading->contents[i].maker, &maker))
			reading->contents[i].maker = (struct pv_place){0};
	reading->pending = (struct pv_place){0};
	reading->are_several = false;
}

static void pass_call(struct reading *reading, const struct pv_ocaml_instruction *call)
{
	struct pv_ocaml *ocaml = reading->ocaml;
	const struct pv_ocaml_frame *frame = pv_ocaml_frame_at(ocaml, call->next);
	if (frame && frame->allocations)
		return;
	pv_addr callee = pv_ocaml_branch_target(call);
	if (callee == reading->initialize)
		note_store(reading, reading->contents[PV_RDI].address, reading->contents[PV_RSI]);
	for (size_t reg = 0; reg < PV_REG_COUNT; reg++)
		if (frame || reg == PV_RAX || PV_OCAML_C_ARGUMENTS & PV_OCAML_BIT(reg))
			reading->contents[reg] = (struct content){0};
	if (frame && !(callee && (callee == reading->raise || callee == reading->reraise)))
		reading->contents[PV_RAX] = made_at(reading, call->next, true);
}

static void pass(struct reading *reading, const struct pv_ocaml_instruction *instruction)
{
	const ZydisDecodedOperand *to = &instruction->operands[0],
				  *from = &instruction->operands[1];
	ZydisMnemonic mnemonic = instruction->is.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_CALL) {
		pass_call(reading, instruction);
		return;
	}
	if (!instruction->is.operand_count_visible ||
	    !(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		return;
	struct content value = {.address = pv_ocaml_address_loaded(reading->ocaml, instruction)};
	if (mnemonic == ZYDIS_MNEMONIC_MOV && !value.address)
		value = *content_of(reading, from);
	if (mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	    from->mem.base != ZYDIS_REGISTER_RSP && !value.address) {
		const struct content *base = &reading->contents[pv_ocaml_register(from->mem.base)];
		value.is_earlier =
			base->address || base->is_earlier || from->mem.base == ZYDIS_REGISTER_RIP;
		value.maker = base->maker;
	}
	if (mnemonic == ZYDIS_MNEMONIC_ADD && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		value.address = content_of(reading, to)->address + from->imm.value.u;
	*content_of(reading, to) = value;
	if (to->type != ZYDIS_OPERAND_TYPE_MEMORY || to->mem.base == ZYDIS_REGISTER_RSP)
		return;
	struct content *base = &reading->contents[pv_ocaml_register(to->mem.base)];
	pv_addr start = to->mem.base == ZYDIS_REGISTER_RIP ? instruction->next : base->address;
	if (to->mem.disp.value == -(int64_t)OCAML_WORD)
		*base = made_at(reading, instruction->pc, false);
	else
		note_store(reading, start + (uint64_t)to->mem.disp.value, value);
}

static void read_names(struct pv_ocaml *ocaml, struct pv_ocaml_unit *unit)
{
	struct reading reading = {.ocaml = ocaml,
				  .unit = unit,
				  .initialize = pv_ocaml_symbol(ocaml, "caml_initialize"),
				  .raise = pv_ocaml_symbol(ocaml, "caml_raise_exn"),
				  .reraise = pv_ocaml_symbol(ocaml, "caml_reraise_exn")};
	struct pv_ocaml_range entry =
		pv_ocaml_extent(ocaml, pv_ocaml_string(ocaml, "%sentry", unit->prefix));
	struct pv_ocaml_instruction instruction;
	unit->has_names = true;
	if (pv_ocaml_unit_at(ocaml, entry.start) != unit)
		return;
	for (pv_addr pc = entry.start;
	     pc < entry.end && pv_ocaml_decode(&unit->text, pc, &instruction);
	     pc = instruction.next)
		pass(&reading, &instruction);
}

/* The block among the unit's roots that has this field. */
static pv_addr block_of(struct pv_ocaml *ocaml, const struct pv_ocaml_unit *unit, pv_addr slot)
{
	pv_addr block, found = unit->data.start;
	for (pv_addr at = unit->roots; (block = pv_ocaml_word(ocaml, at)); at += OCAML_WORD)
		if (block <= slot)
			found = PV_MAX(found, block);
	return found;
}

static struct pv_ocaml_unit *owner_of(struct pv_ocaml *ocaml, pv_addr slot)
{
	pv_vec_each(unit, &ocaml->units)
		if (unit->name && pv_ocaml_in(unit->data, slot))
			return unit;
	return NULL;
}

static bool find_definition(struct pv_ocaml *ocaml, struct pv_ocaml_unit *unit, pv_addr slot,
			    struct pv_place *place)
{
	if (!unit->has_names)
		read_names(ocaml, unit);
	return pv_map_recall(&ocaml->global_names, slot, place, sizeof(*place));
}

const char *pv_ocaml_name_global(struct pv_ocaml *ocaml, pv_addr slot, struct pv_place *place)
{
	struct pv_ocaml_unit *unit = owner_of(ocaml, slot);
	if (!unit)
		return "a global";
	if (find_definition(ocaml, unit, slot, place))
		return place->function;
	return pv_ocaml_string(ocaml, "%s, field %" PRIu64, unit->name,
			       (slot - block_of(ocaml, unit, slot)) / OCAML_WORD);
}

static bool has_only(struct pv_ocaml *ocaml, pv_addr block, const struct pv_map *globals)
{
	uint64_t header = pv_ocaml_header(ocaml, block), found = 0;
	if (pv_ocaml_tag(header) != 0 || pv_ocaml_words(header) > MOST_MEMBERS)
		return false;
	for (uint64_t i = 0; i < pv_ocaml_words(header); i++) {
		uint64_t value = pv_ocaml_field(ocaml, block, i);
		if (pv_ocaml_space(ocaml, value) < PV_OCAML_YOUNG)
			continue;
		if (!pv_map_get(globals, pv_ocaml_whole_block(ocaml, value)))
			return false;
		found++;
	}
	return found;
}

void pv_ocaml_find_submodules(struct pv_ocaml *ocaml, const pv_start_vec *starts)
{
	struct pv_map globals = {0};
	struct pv_place place;
	pv_vec_each(start, starts)
		if (start->sort == PV_OCAML_GLOBAL)
			pv_ocaml_allocated(ocaml, pv_map_put(&globals, start->target, ocaml));
	pv_vec_each(start, starts) {
		if (start->sort != PV_OCAML_GLOBAL || !has_only(ocaml, start->target, &globals))
			continue;
		struct pv_ocaml_unit *unit = owner_of(ocaml, start->detail);
		if (unit && !find_definition(ocaml, unit, start->detail, &place))
			pv_ocaml_allocated(
				ocaml, pv_map_put(&ocaml->now.submodules, start->target, ocaml));
	}
	pv_map_deinit(&globals, NULL);
}
