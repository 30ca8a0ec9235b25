#include "runtime/ocaml/landmarks.h"

#include "runtime/ocaml/instruction.h"
#include "runtime/ocaml/units.h"

#define MOST_INSTRUCTIONS_TO_LOCK 4

static struct pv_ocaml_range function_at(struct pv_ocaml *ocaml, pv_addr entry)
{
	struct pv_symbol symbol;
	if ((!pv_symbols_before(ocaml->runtime.symbols, entry, &symbol) ||
	     symbol.address != entry) &&
	    !pv_symbols_function(ocaml->runtime.symbols, entry, &symbol))
		return (struct pv_ocaml_range){0};
	return (struct pv_ocaml_range){symbol.address, symbol.address + symbol.size};
}

/* The function's last instruction that names this symbol, or 0. */
static pv_addr mention_of(struct pv_ocaml *ocaml, struct pv_ocaml_range function, const char *name)
{
	pv_addr address = pv_ocaml_symbol(ocaml, name), pc = 0;
	pv_mention_vec mentions = {0};
	pv_ocaml_mentions(ocaml, function, &mentions);
	pv_vec_each(mention, &mentions)
		if (mention->address == address)
			pc = mention->pc;
	pv_vec_deinit(&mentions);
	return pc;
}

/* The function itself, or else the largest that it calls, if that names the symbol. */
static struct pv_ocaml_range callee_with(struct pv_ocaml *ocaml, struct pv_ocaml_range caller,
					 const char *name)
{
	struct pv_ocaml_range found = {0};
	pv_mention_vec mentions = {0};
	if (mention_of(ocaml, caller, name))
		return caller;
	pv_ocaml_mentions(ocaml, caller, &mentions);
	pv_vec_each(mention, &mentions) {
		if (mention->kind != PV_MENTION_BRANCH || mention->address == found.start)
			continue;
		struct pv_ocaml_range callee = function_at(ocaml, mention->address);
		if (callee.end - callee.start > found.end - found.start &&
		    mention_of(ocaml, callee, name))
			found = callee;
	}
	pv_vec_deinit(&mentions);
	return found;
}

/* Notes each return from the function, or with a `callee`, each return to it from that. */
static void add_returns(struct pv_ocaml *ocaml, struct pv_ocaml_range function, pv_addr callee)
{
	struct pv_ocaml_landmarks *code = &ocaml->code;
	struct pv_ocaml_instruction instruction;
	struct pv_section text = {0};
	pv_ocaml_text_at(ocaml, function.start, &text);
	for (pv_addr pc = function.start;
	     pc < function.end && pv_ocaml_decode(&text, pc, &instruction); pc = instruction.next) {
		bool fits = callee ? pv_ocaml_branch_target(&instruction) == callee
				   : instruction.is.mnemonic == ZYDIS_MNEMONIC_RET;
		if (fits && code->return_count < PV_OCAML_MOST_RETURNS)
			code->returns[code->return_count++] = callee ? instruction.next : pc;
	}
}

static void find_in_4(struct pv_ocaml *ocaml)
{
	static const char *const makers[] = {"caml_alloc_shr", "caml_alloc_shr_with_profinfo",
					     "caml_alloc_shr_no_track_noexc"};
	struct pv_ocaml_landmarks *code = &ocaml->code;
	struct pv_ocaml_range sweeper = callee_with(
		ocaml, pv_ocaml_extent(ocaml, "caml_finish_major_cycle"), "caml_request_minor_gc");
	code->promoter = pv_ocaml_extent(ocaml, "caml_empty_minor_heap");
	code->compactor = callee_with(ocaml, pv_ocaml_extent(ocaml, "caml_compact_heap"),
				      "caml_shrink_mark_stack");
	code->starts[PV_OCAML_MINOR] = mention_of(ocaml, code->promoter, "caml_oldify_local_roots");
	code->ends[PV_OCAML_MINOR] =
		mention_of(ocaml, code->promoter, "caml_memprof_renew_minor_sample");
	code->ends[PV_OCAML_MAJOR] = mention_of(ocaml, sweeper, "caml_request_minor_gc");
	code->starts[PV_OCAML_COMPACTION] =
		pv_ocaml_symbol(ocaml, "caml_fl_reset_and_switch_policy");
	code->ends[PV_OCAML_COMPACTION] = pv_ocaml_symbol(ocaml, "caml_shrink_mark_stack");
	code->copier = pv_ocaml_extent(ocaml, "caml_alloc_shr_for_minor_gc");
	for (size_t i = 0; i < PV_COUNT(makers); i++) {
		code->makers[i] = pv_ocaml_extent(ocaml, makers[i]);
		add_returns(ocaml, code->makers[i], 0);
	}
}

/* Just after the atomic addition that the code from `pc` on comes to. */
static pv_addr past_addition(struct pv_ocaml *ocaml, pv_addr pc)
{
	struct pv_ocaml_instruction instruction;
	struct pv_section text = {0};
	pv_ocaml_text_at(ocaml, pc, &text);
	for (int i = 0; i < MOST_INSTRUCTIONS_TO_LOCK && pv_ocaml_decode(&text, pc, &instruction);
	     i++, pc = instruction.next)
		if (instruction.is.attributes & ZYDIS_ATTRIB_HAS_LOCK)
			return instruction.next;
	return 0;
}

static void find_in_5(struct pv_ocaml *ocaml)
{
	static const char *const callers[] = {"caml_alloc_shr", "caml_alloc_shr_reserved",
					      "caml_alloc_shr_noexc"};
	struct pv_ocaml_landmarks *code = &ocaml->code;
	code->promoter = pv_ocaml_extent(ocaml, "caml_empty_minor_heap_promote");
	code->compactor = pv_ocaml_extent(ocaml, "caml_compact_heap");
	code->starts[PV_OCAML_MINOR] = code->promoter.start;
	code->ends[PV_OCAML_MINOR] = pv_ocaml_symbol(ocaml, "caml_final_empty_young");
	code->ends[PV_OCAML_MAJOR] = pv_ocaml_symbol(ocaml, "caml_cycle_heap");
	code->starts[PV_OCAML_COMPACTION] = code->compactor.start;
	code->ends[PV_OCAML_COMPACTION] =
		past_addition(ocaml, mention_of(ocaml, code->compactor, "caml_compactions_count"));
	code->makers[0] = pv_ocaml_extent(ocaml, "caml_shared_try_alloc");
	for (size_t i = 0; i < PV_COUNT(callers); i++)
		add_returns(ocaml, pv_ocaml_extent(ocaml, callers[i]), code->makers[0].start);
	add_returns(ocaml, callee_with(ocaml, code->unmarshaller, "caml_shared_try_alloc"),
		    code->makers[0].start);
}

/* The linker puts the OCaml units first, then the C that the user gave it, then the runtime. */
static void find_stubs(struct pv_ocaml *ocaml)
{
	static const char *const anchors[] = {"caml_alloc",	     "caml_init_frame_descriptors",
					      "caml_raise",	     "caml_modify",
					      "caml_main",	     "caml_addrmap_init",
					      "caml_init_gc",	     "caml_make_vect",
					      "caml_init_atom_table"};
	struct pv_ocaml_range *stubs = &ocaml->code.stubs;
	stubs->end = UINT64_MAX;
	for (size_t i = 0; i < PV_COUNT(anchors); i++)
		if (pv_ocaml_symbol(ocaml, anchors[i]))
			stubs->end = PV_MIN(stubs->end, pv_ocaml_symbol(ocaml, anchors[i]));
	pv_vec_each(unit, &ocaml->units)
		if (unit->code.end <= stubs->end)
			stubs->start = unit->code.end;
}

static bool starts_by_pushing(struct pv_ocaml *ocaml, pv_addr pc)
{
	struct pv_ocaml_instruction instruction;
	struct pv_section text;
	return pv_ocaml_text_at(ocaml, pc, &text) && pv_ocaml_decode(&text, pc, &instruction) &&
	       instruction.is.mnemonic == ZYDIS_MNEMONIC_PUSH;
}

const char *pv_ocaml_find_landmarks(struct pv_ocaml *ocaml)
{
	struct pv_ocaml_landmarks *code = &ocaml->code;
	code->glue = (struct pv_ocaml_range){pv_ocaml_symbol(ocaml, "caml_system__code_begin"),
					     pv_ocaml_symbol(ocaml, "caml_system__code_end")};
	code->outset = pv_ocaml_symbol(ocaml, "caml_init_gc");
	code->has_frame_pointers = starts_by_pushing(ocaml, pv_ocaml_symbol(ocaml, "caml_alloc1"));
	code->unmarshaller = callee_with(ocaml, pv_ocaml_extent(ocaml, "caml_input_val"),
					 "caml_find_custom_operations");
	code->bigarray_maker = pv_ocaml_extent(ocaml, "caml_ba_alloc");
	find_stubs(ocaml);
	if (ocaml->layout->is_multicore)
		find_in_5(ocaml);
	else
		find_in_4(ocaml);
	size_t of_old_blocks = code->return_count;
	add_returns(ocaml, code->bigarray_maker, 0);
	code->bigarray_returns = code->return_count - of_old_blocks;
	if (!code->glue.start || !code->glue.end)
		return "caml_system__code_begin";
	return code->promoter.start ? NULL : "for its minor collector";
}
