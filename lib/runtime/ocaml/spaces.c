#include "runtime/ocaml/spaces.h"

#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/instruction.h"
#include "runtime/ocaml/landmarks.h"
#include "runtime/ocaml/place.h"
#include "runtime/ocaml/state.h"
#include "runtime/ocaml/unwind.h"

#define ATOM_TABLE_SIZE OCAML_AT(257)

static void add_domain(struct pv_ocaml *ocaml, pv_addr state, uint32_t id)
{
	struct pv_ocaml_domain domain = {
		state,
		id,
		{pv_ocaml_word(ocaml, state + ocaml->layout->state.young_start),
		 pv_ocaml_word(ocaml, state + ocaml->layout->state.young_end)}};
	if (state && domain.young.start < domain.young.end)
		pv_ocaml_allocated(ocaml, pv_vec_push(&ocaml->now.domains, domain));
}

void pv_ocaml_find_domains(struct pv_ocaml *ocaml)
{
	if (ocaml->now.knows_domains)
		return;
	ocaml->now.knows_domains = true;
	if (!ocaml->layout->is_multicore) {
		add_domain(ocaml, pv_ocaml_word(ocaml, ocaml->at.state), 0);
		return;
	}
	pv_addr table = pv_ocaml_domain_table(ocaml);
	pv_addr slots = table ? pv_ocaml_word(ocaml, table + OCAML_WORD) : 0;
	uint32_t count = slots ? PV_MIN(pv_ocaml_int(ocaml, table), PV_OCAML_MOST_DOMAINS) : 0;
	for (uint32_t i = 0; i < count; i++) {
		pv_addr slot = pv_ocaml_field(ocaml, slots, i);
		add_domain(ocaml, pv_ocaml_field(ocaml, slot, 1), pv_ocaml_int(ocaml, slot));
	}
}

void pv_ocaml_find_spaces(struct pv_ocaml *ocaml)
{
	struct pv_ocaml_now *now = &ocaml->now;
	if (now->knows_spaces)
		return;
	now->knows_spaces = true;
	pv_ocaml_find_domains(ocaml);
	if (ocaml->layout->is_multicore) {
		now->young =
			(struct pv_ocaml_range){pv_ocaml_word(ocaml, ocaml->at.minor_heaps),
						pv_ocaml_word(ocaml, ocaml->at.minor_heaps_end)};
	} else if (now->domains.count) {
		now->young = now->domains.items->young;
		pv_ocaml_list_chunks(ocaml, &now->chunks);
		pv_ocaml_sort_ranges(&now->chunks);
	}
}

/* OCaml 5 allows no pointer that is not to a block, so there whatever is not static is old. */
enum pv_ocaml_space pv_ocaml_other_space(struct pv_ocaml *ocaml, uint64_t value)
{
	pv_vec_each(image, &ocaml->images)
		if (pv_ocaml_in(*image, value))
			return PV_OCAML_STATIC;
	if (ocaml->layout->is_multicore)
		return value < PV_PAGE_SIZE ? PV_OCAML_NOWHERE : PV_OCAML_OLD;
	const struct pv_ocaml_range *chunk = pv_ocaml_range_at(&ocaml->now.chunks, value);
	if (chunk) {
		ocaml->now.recent = *chunk;
		return PV_OCAML_OLD;
	}
	return value && value - pv_ocaml_word(ocaml, ocaml->at.atoms) < ATOM_TABLE_SIZE
		       ? PV_OCAML_STATIC
		       : PV_OCAML_NOWHERE;
}

const struct pv_ocaml_domain *pv_ocaml_young_owner(struct pv_ocaml *ocaml, pv_addr address)
{
	pv_ocaml_find_domains(ocaml);
	pv_vec_each(domain, &ocaml->now.domains)
		if (pv_ocaml_in(domain->young, address))
			return domain;
	return NULL;
}

/* After a call of C, OCaml 4's code fetches the allocation pointer for itself. */
static bool is_about_to_fetch(struct pv_ocaml *ocaml, pv_addr pc)
{
	struct pv_ocaml_instruction instruction;
	struct pv_section text;
	return (pv_ocaml_unit_at(ocaml, pc) || pv_ocaml_in(ocaml->code.glue, pc)) &&
	       pv_ocaml_text_at(ocaml, pc, &text) && pv_ocaml_decode(&text, pc, &instruction) &&
	       instruction.is.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       pv_ocaml_operand_register(&instruction, 0) == PV_R15;
}

/* Compiled code takes the space for several blocks at once, and fills it from the top. */
static pv_addr past_unwritten(struct pv_ocaml *ocaml, pv_addr pc, pv_addr taken, pv_addr end)
{
	const struct pv_ocaml_making *making = pv_ocaml_making_at(ocaml, pc);
	if (!making)
		return taken;
	for (uint32_t i = 0; pc <= making->pc && i <= making->index; i++)
		taken += OCAML_AT(making->frame->allocations[i] + 2);
	bool is_first = pc <= making->pc && making->index + 1 == making->frame->allocation_count;
	if (!is_first && taken < end)
		ocaml->now.unfinished = taken + OCAML_WORD;
	return taken;
}

static bool is_about_to_take(struct pv_ocaml *ocaml, pv_addr pc)
{
	struct pv_ocaml_instruction instruction;
	struct pv_section text = {0};
	pv_ocaml_text_at(ocaml, pc, &text);
	for (int i = 0; i < 3 && pv_ocaml_decode(&text, pc, &instruction);
	     i++, pc = instruction.next)
		if (instruction.is.mnemonic == ZYDIS_MNEMONIC_SUB &&
		    pv_ocaml_operand_register(&instruction, 0) == PV_R15)
			return true;
	return false;
}

/* The bytes that an allocation has taken, if it is on its way to the collector or back. */
static uint64_t taken_in_vain(struct pv_ocaml *ocaml, const struct pv_ocaml_top *top)
{
	pv_addr pc = top->regs.r[PV_RIP], next = top->thread.regs.r[PV_RIP];
	const struct pv_ocaml_unit *unit = pv_ocaml_unit_at(ocaml, pc);
	struct pv_ocaml_instruction call;
	uint64_t bytes = 0;
	if (top->is_innermost && unit && pv_ocaml_decode(&unit->text, pc, &call) &&
	    call.is.mnemonic == ZYDIS_MNEMONIC_CALL) {
		pc = call.next;
		next = pv_ocaml_branch_target(&call);
	}
	const struct pv_ocaml_frame *frame = pv_ocaml_frame_at(ocaml, pc);
	if (!frame || (pv_ocaml_in(ocaml->code.glue, next) && is_about_to_take(ocaml, next)))
		return 0;
	for (uint32_t i = 0; i < frame->allocation_count; i++)
		bytes += OCAML_AT(frame->allocations[i] + 2);
	return bytes;
}

pv_addr pv_ocaml_youngest(struct pv_ocaml *ocaml, const struct pv_ocaml_domain *domain)
{
	pv_addr youngest = pv_ocaml_word(ocaml, domain->state + ocaml->layout->state.young_ptr);
	pv_ocaml_find_tops(ocaml);
	pv_vec_each(top, &ocaml->now.tops) {
		pv_addr pc = top->regs.r[PV_RIP], taken = top->regs.r[PV_R15];
		if (!top->is_running || top->regs.r[PV_R14] != domain->state ||
		    is_about_to_fetch(ocaml, pc))
			continue;
		/* An allocation that does not fit takes the pointer a little too far. */
		if (taken + PV_PAGE_SIZE >= domain->young.start && taken <= domain->young.end &&
		    !is_about_to_fetch(ocaml, top->thread.regs.r[PV_RIP]))
			youngest = taken;
		uint64_t in_vain = taken_in_vain(ocaml, top);
		if (in_vain || !top->is_innermost)
			youngest += in_vain;
		else
			youngest = past_unwritten(ocaml, pc, youngest, domain->young.end);
	}
	return PV_MIN(PV_MAX(youngest, domain->young.start), domain->young.end);
}

enum pv_ocaml_finding pv_ocaml_block_among(struct pv_ocaml *ocaml, struct pv_ocaml_range blocks,
					   pv_addr pointer, pv_addr *block)
{
	for (pv_addr at = blocks.start; at <= pointer;) {
		const uint64_t *header = pv_memory_at(&ocaml->memory, at);
		if (!header || pv_ocaml_bytes(*header) > blocks.end - at)
			return PV_OCAML_UNCLEAR;
		*block = at + OCAML_WORD;
		at += pv_ocaml_bytes(*header);
		if (at > pointer)
			return pv_ocaml_words(*header) ? PV_OCAML_FOUND : PV_OCAML_UNUSED;
	}
	return PV_OCAML_UNUSED;
}

enum pv_ocaml_finding pv_ocaml_find_block(struct pv_ocaml *ocaml, pv_addr pointer, pv_addr *block)
{
	const struct pv_ocaml_domain *domain = pv_ocaml_young_owner(ocaml, pointer);
	pv_ocaml_find_spaces(ocaml);
	if (!domain)
		return ocaml->major->locate(ocaml, pointer, block);
	struct pv_ocaml_range used = {pv_ocaml_youngest(ocaml, domain), domain->young.end};
	pv_addr last = 0;
	/* If the first header were not one, the blocks would hardly end just where the heap does.
	 */
	if (pointer >= used.start &&
	    pv_ocaml_block_among(ocaml, used, used.end - 1, &last) != PV_OCAML_FOUND)
		return PV_OCAML_UNCLEAR;
	return pv_ocaml_block_among(ocaml, used, pointer, block);
}

pv_addr pv_ocaml_likely_block(struct pv_ocaml *ocaml, uint64_t word)
{
	pv_addr block = 0;
	pv_ocaml_find_spaces(ocaml);
	if (pv_ocaml_space(ocaml, word) < PV_OCAML_YOUNG)
		return 0;
	enum pv_ocaml_finding finding = pv_ocaml_find_block(ocaml, word, &block);
	ocaml->now.was_unclear |= finding == PV_OCAML_UNCLEAR;
	if (finding != PV_OCAML_FOUND || pv_ocaml_whole_block(ocaml, word) != block)
		return 0;
	bool is_old = pv_ocaml_space(ocaml, word) == PV_OCAML_OLD;
	return is_old && ocaml->major->is_doomed(ocaml, block, pv_ocaml_header(ocaml, block))
		       ? 0
		       : block;
}

/* The compiler's own data is black, and each block of it that is not part of another has a name. */
static pv_addr static_block(struct pv_ocaml *ocaml, pv_addr pointer)
{
	struct pv_symbol symbol;
	if (pv_ocaml_space(ocaml, pointer) != PV_OCAML_STATIC)
		return 0;
	uint64_t header = pv_ocaml_header(ocaml, pointer);
	const struct pv_ocaml_range *data = pv_ocaml_range_at(&ocaml->data, pointer);
	if ((header & OCAML_COLOUR) == OCAML_BLACK &&
	    OCAML_AT(pv_ocaml_words(header)) <= (data ? data->end - pointer : 0))
		return pv_ocaml_whole_block(ocaml, pointer);
	if (!data || !pv_symbols_before(ocaml->runtime.symbols, pointer, &symbol))
		return 0;
	header = pv_ocaml_header(ocaml, symbol.address);
	return (header & OCAML_COLOUR) == OCAML_BLACK &&
			       pointer - symbol.address < OCAML_AT(pv_ocaml_words(header))
		       ? pv_ocaml_whole_block(ocaml, symbol.address)
		       : 0;
}

static struct pv_error *locate(struct pv_ocaml *ocaml, pv_addr pointer, struct pv_object *object)
{
	PV_TRY(pv_ocaml_require_heap(ocaml));
	pv_addr block = static_block(ocaml, pointer - pointer % OCAML_WORD);
	enum pv_ocaml_finding finding =
		block ? PV_OCAML_FOUND : pv_ocaml_find_block(ocaml, pointer, &block);
	if (finding == PV_OCAML_FOUND)
		return pv_ocaml_object(ocaml, block, object);
	if (finding == PV_OCAML_UNUSED)
		return pv_error(PV_ERR_NOT_OBJECT,
				"0x%" PRIx64
				" is in free space, not an object. List live ones with "
				"`provenance objects TYPE`.",
				pointer);
	if (finding == PV_OCAML_UNCLEAR)
		return pv_error(PV_ERR_CANNOT_TELL,
				"0x%" PRIx64 " is in no live object, and dead ones cannot be told "
				"there just now. List live ones with `provenance objects TYPE`.",
				pointer);
	if (pointer % 2 && pointer < PV_LARGEST_HEAP)
		return pv_error(PV_ERR_NOT_OBJECT,
				"0x%" PRIx64
				" is not in the heap. As a value it is the integer %" PRIu64
				", or a constant constructor, and those are never allocated.",
				pointer, pointer / 2);
	/* The data that Bigarrays share is known only by a walk. */
	return pv_error(
		pv_memory_at(&ocaml->memory, pointer) ? PV_ERR_CANNOT_TELL : PV_ERR_NOT_OBJECT,
		"0x%" PRIx64 " is not in the OCaml heap, nor in the program's static blocks. "
		"List live objects with `provenance objects TYPE`.",
		pointer);
}

struct pv_error *pv_ocaml_locate(struct pv_runtime *runtime, pv_addr pointer,
				 struct pv_object *object)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	return pv_ocaml_leave(ocaml, locate(ocaml, pointer, object));
}
