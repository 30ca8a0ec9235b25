#include "runtime/ruby/landmarks.h"

#include <string.h>

#include "runtime/emulator/decode.h"

/* The collector is one source file, and its code lies within this many bytes of rb_gc_count. */
#define SAME_FILE ((uint64_t)96 << 10)
#define NEARBY 16 /* instructions */

typedef PV_VEC(struct pv_op) op_vec;

static pv_addr symbol_at(struct pv_ruby *ruby, const char *name)
{
	struct pv_symbol symbol;
	return pv_symbols_find(ruby->runtime.symbols, name, &symbol) ? symbol.address : 0;
}

/* Replaces `ops` with the instructions of the function that has `pc`, and gives its end. */
static pv_addr read_function(struct pv_ruby *ruby, pv_addr pc, op_vec *ops)
{
	struct pv_decoder decoder = {.symbols = ruby->runtime.symbols};
	struct pv_symbol function;
	struct pv_op op;
	ops->count = 0;
	if (!pv_symbols_function(decoder.symbols, pc, &function))
		return 0;
	pv_addr end = function.address + function.size;
	for (pc = function.address; pc < end && pv_decode(&decoder, pc, &op); pc = op.next)
		if (!pv_ruby_allocated(ruby, pv_vec_push(ops, op)))
			break;
	return end;
}

static bool is_field(const struct pv_operand *operand, unsigned offset, unsigned size)
{
	return operand->kind == PV_OPERAND_MEMORY && operand->value == offset &&
	       operand->size == size && operand->reg != PV_RSP && operand->index == PV_NO_REG;
}

static bool has_constant(const struct pv_op *op, ZydisMnemonic mnemonic, uint8_t constant)
{
	return op->mnemonic == mnemonic && op->operands[1].kind == PV_OPERAND_CONSTANT &&
	       (uint8_t)op->operands[1].value == constant;
}

static bool counts(const struct pv_op *op, unsigned offset)
{
	return (op->mnemonic == ZYDIS_MNEMONIC_INC || has_constant(op, ZYDIS_MNEMONIC_ADD, 1)) &&
	       is_field(op->operands, offset, RUBY_WORD);
}

static bool sets_mode_to_sweeping(const struct pv_ruby *ruby, const op_vec *ops, size_t at)
{
	const struct pv_op *store = &ops->items[at];
	bool clears = false, sets = false;
	if (store->mnemonic != ZYDIS_MNEMONIC_MOV ||
	    !is_field(store->operands, ruby->layout->space.flags, 1))
		return false;
	for (size_t i = at - PV_MIN(at, NEARBY); i < at; i++) {
		const struct pv_op *op = &ops->items[i];
		if (op->operands[0].kind != PV_OPERAND_REGISTER ||
		    op->operands[0].reg != store->operands[1].reg)
			continue;
		clears |= has_constant(op, ZYDIS_MNEMONIC_AND, (uint8_t)~RUBY_MODE_MASK);
		sets |= clears && has_constant(op, ZYDIS_MNEMONIC_OR, RUBY_MODE_SWEEPING);
	}
	return sets;
}

/* A landmark that the compiler has copied is no use, since one probe would miss some passes. */
static void note(pv_addr *landmark, pv_addr pc, bool *is_doubled)
{
	*is_doubled |= *landmark != 0;
	*landmark = pc;
}

static void search_function(struct pv_ruby *ruby, const op_vec *ops, bool *is_doubled)
{
	struct pv_ruby_landmarks *at = &ruby->at;
	bool compacts = false;
	pv_vec_each(op, ops)
		compacts |= counts(op, ruby->layout->space.compactions);
	for (size_t i = 0; i + 1 < ops->count; i++) {
		const struct pv_op *op = &ops->items[i];
		if (counts(op, ruby->layout->space.count))
			note(&at->begins, op->pc, is_doubled);
		if (compacts &&
		    has_constant(op, ZYDIS_MNEMONIC_AND, (uint8_t)~RUBY_IS_COMPACTING) &&
		    is_field(op->operands, ruby->layout->space.flags, 1))
			note(&at->compacted, op->next, is_doubled);
		if (!sets_mode_to_sweeping(ruby, ops, i))
			continue;
		note(&at->marked, op->next, is_doubled);
		at->past_marked = op[1].next;
	}
}

static bool search_collector(struct pv_ruby *ruby, op_vec *ops)
{
	struct pv_ruby_landmarks *at = &ruby->at;
	bool is_doubled = false;
	for (pv_addr pc = at->count - SAME_FILE; pc < at->count + SAME_FILE;) {
		pv_addr end = read_function(ruby, pc, ops);
		search_function(ruby, ops, &is_doubled);
		pc = PV_MAX(end, pc + 1);
	}
	return at->begins && at->marked && at->compacted && !is_doubled;
}

static pv_addr callee(const struct pv_op *op)
{
	return op->mnemonic == ZYDIS_MNEMONIC_CALL && op->operands[0].kind == PV_OPERAND_CONSTANT
		       ? op->operands[0].value
		       : 0;
}

/* Whether there is more to it than a jump through the GOT. */
static bool is_own_function(struct pv_ruby *ruby, pv_addr entry)
{
	const struct pv_image *image = NULL;
	struct pv_section text;
	pv_symbols_segment(ruby->runtime.symbols, entry, &image);
	return image && pv_symbols_section(ruby->runtime.symbols, image, ".text", &text) &&
	       entry - text.address < text.size;
}

/* The last function of its own that this one calls. */
static pv_addr last_callee(struct pv_ruby *ruby, pv_addr caller, op_vec *ops)
{
	pv_addr found = 0;
	read_function(ruby, caller, ops);
	pv_vec_each(op, ops)
		found = callee(op) && is_own_function(ruby, callee(op)) ? callee(op) : found;
	return found;
}

static bool add_refills(struct pv_ruby *ruby, pv_addr function, op_vec *ops)
{
	struct pv_ruby_landmarks *at = &ruby->at;
	size_t before = at->refill_count;
	read_function(ruby, function, ops);
	pv_vec_each(op, ops) {
		if (op->mnemonic != ZYDIS_MNEMONIC_RET)
			continue;
		if (at->refill_count == PV_RUBY_MOST_RETURNS)
			return false;
		at->refills[at->refill_count++] = op->pc;
	}
	return at->refill_count > before;
}

static bool find_refills(struct pv_ruby *ruby, op_vec *ops)
{
	if (ruby->layout->has_pools)
		return add_refills(ruby, symbol_at(ruby, "newobj_cache_miss"), ops);
	return add_refills(ruby,
			   last_callee(ruby, symbol_at(ruby, "rb_wb_protected_newobj_of"), ops),
			   ops) &&
	       add_refills(ruby,
			   last_callee(ruby, symbol_at(ruby, "rb_wb_unprotected_newobj_of"), ops),
			   ops);
}

static bool reads_field(const op_vec *ops, unsigned offset, unsigned size)
{
	pv_vec_each(op, ops)
		if (is_field(&op->operands[0], offset, size) ||
		    is_field(&op->operands[1], offset, size))
			return true;
	return false;
}

/*
 * After the at_exit blocks, and before the other threads are killed. The function that kills them
 * is the one that the last step of ruby_run_node calls to look at the number of ractors.
 */
static pv_addr find_shutdown(struct pv_ruby *ruby, op_vec *ops)
{
	pv_addr found = symbol_at(ruby, "rb_ractor_terminate_all");
	op_vec inner = {0};
	if (!found)
		read_function(ruby, last_callee(ruby, symbol_at(ruby, "ruby_run_node"), ops), ops);
	for (size_t i = 0; !found && i < ops->count; i++) {
		pv_addr entry = callee(&ops->items[i]);
		if (!entry || !is_own_function(ruby, entry))
			continue;
		read_function(ruby, entry, &inner);
		if (reads_field(&inner, RUBY_VM_RACTORS, 4) &&
		    reads_field(&inner, RUBY_VM_MAIN_RACTOR, RUBY_WORD))
			found = entry;
	}
	pv_vec_deinit(&inner);
	return found;
}

/* Which of the variables that it loads is the table shows only once the program has run. */
static void find_globals(struct pv_ruby *ruby, op_vec *ops)
{
	size_t count = 0;
	read_function(ruby, symbol_at(ruby, "rb_f_global_variables"), ops);
	pv_vec_each(op, ops) {
		const struct pv_operand *from = &op->operands[1];
		if (op->mnemonic == ZYDIS_MNEMONIC_MOV && from->kind == PV_OPERAND_MEMORY &&
		    from->reg == PV_NO_REG && !from->is_thread_local &&
		    count < PV_COUNT(ruby->at.globals))
			ruby->at.globals[count++] = from->value;
	}
}

static void find_resizers(struct pv_ruby *ruby, op_vec *ops)
{
	static const char *const names[] = {"ruby_sized_xrealloc", "ruby_sized_xrealloc2"};
	pv_addr *resizers = ruby->at.resizers;
	size_t count = 0;
	for (size_t i = 0; i < PV_COUNT(names) && count < PV_COUNT(ruby->at.resizers); i++) {
		pv_addr entry = resizers[count++] = symbol_at(ruby, names[i]);
		pv_addr end = read_function(ruby, entry, ops);
		pv_vec_each(op, ops)
			if (op->mnemonic == ZYDIS_MNEMONIC_JMP &&
			    op->operands[0].kind == PV_OPERAND_CONSTANT &&
			    op->operands[0].value - entry >= end - entry &&
			    count < PV_COUNT(ruby->at.resizers))
				resizers[count++] = op->operands[0].value;
	}
}

/* rb_during_gc loads the collector's state from the virtual machine, and then its flags. */
static bool find_space(struct pv_ruby *ruby, op_vec *ops)
{
	read_function(ruby, symbol_at(ruby, "rb_during_gc"), ops);
	for (size_t i = 1; i < ops->count; i++)
		if (is_field(&ops->items[i].operands[1], ruby->layout->space.flags, 1) &&
		    ops->items[i - 1].operands[1].kind == PV_OPERAND_MEMORY)
			ruby->at.space_offset = (unsigned)ops->items[i - 1].operands[1].value;
	return ruby->at.space_offset;
}

static const char *search(struct pv_ruby *ruby, op_vec *ops)
{
	if (!find_space(ruby, ops))
		return "the collector's state";
	if (!search_collector(ruby, ops))
		return "the steps of a collection";
	if (!find_refills(ruby, ops))
		return "the allocator";
	find_globals(ruby, ops);
	find_resizers(ruby, ops);
	ruby->at.shutdown = find_shutdown(ruby, ops);
	return ruby->at.shutdown ? NULL : "its shutdown";
}

const char *pv_ruby_find_landmarks(struct pv_ruby *ruby)
{
	struct pv_ruby_landmarks *at = &ruby->at;
	const struct {
		pv_addr *address;
		const char *name;
	} wanted[] = {{&at->vm, "ruby_current_vm_ptr"},
		      {&at->object_class, "rb_cObject"},
#define ROW(member, name) {&at->member, name},
		      PV_RUBY_FUNCTIONS(ROW)
#undef ROW
	};
	for (size_t i = 0; i < PV_COUNT(wanted); i++) {
		*wanted[i].address = symbol_at(ruby, wanted[i].name);
		if (!*wanted[i].address)
			return wanted[i].name;
	}
	at->shapes = symbol_at(ruby, "rb_shape_tree_ptr");
	at->jit_is_on = ruby->layout->has_pools ? symbol_at(ruby, "rb_yjit_enabled_p") : 0;
	op_vec ops = {0};
	const char *lack = search(ruby, &ops);
	pv_vec_deinit(&ops);
	return lack;
}
