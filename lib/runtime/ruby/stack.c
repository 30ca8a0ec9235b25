#include "runtime/ruby/stack.h"

#include <string.h>

#include "base/random.h"
#include "runtime/ruby/code.h"
#include "runtime/ruby/leaf.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/threads.h"

#define MOST_NESTED_BLOCKS 1000
#define SVAR_METHOD 8

/* The entry of the method that a frame is in, through any blocks; or 0. */
static pv_addr method_of(struct pv_ruby *ruby, pv_addr ep)
{
	for (unsigned i = 0; ep && i < MOST_NESTED_BLOCKS; i++) {
		if (!(pv_ruby_word(ruby, ep) & RUBY_ENV_IS_OUTERMOST)) {
			ep = pv_ruby_word(ruby, ep - RUBY_WORD) & ~(RUBY_WORD - 1);
			continue;
		}
		uint64_t value = pv_ruby_word(ruby, ep - RUBY_AT(2));
		if (pv_ruby_is_memo(ruby, value, RUBY_MEMO_SVAR))
			value = pv_ruby_word(ruby, value + SVAR_METHOD);
		return pv_ruby_is_memo(ruby, value, RUBY_MEMO_METHOD) ? value : 0;
	}
	return 0;
}

static void c_method_place(struct pv_ruby *ruby, pv_addr method, struct pv_place *place)
{
	pv_addr definition = pv_ruby_word(ruby, method + RUBY_METHOD_DEFINITION);
	const char *name =
		pv_ruby_id_name(ruby, pv_ruby_word(ruby, definition + RUBY_DEFINITION_NAME));
	*place = (struct pv_place){.function = pv_ruby_method_name(ruby, method, name),
				   .pc = pv_ruby_word(ruby, definition + RUBY_DEFINITION_CODE),
				   .in_runtime = true,
				   .is_builtin = true};
}

static bool starts_a_line(struct pv_ruby *ruby, pv_addr body, uint64_t index)
{
	return index < pv_ruby_bytecode(ruby, body).count &&
	       pv_ruby_line(ruby, body, index) != pv_ruby_line(ruby, body, index - 1);
}

/* `pc` is 0 for a method in C, and otherwise a word of the instruction that is running. */
static bool recall_place(struct pv_ruby *ruby, pv_addr frame, pv_addr pc, pv_addr method,
			 struct pv_place *place)
{
	uint64_t key = pv_scramble(pc) + method;
	pv_ruby_check_window(ruby);
	if (pv_map_recall(&ruby->window.places, key, place, sizeof(*place)))
		return true;
	pv_addr body = pv_ruby_body_of(ruby, pv_ruby_word(ruby, frame + RUBY_FRAME_ISEQ));
	struct pv_ruby_span code = pv_ruby_bytecode(ruby, body);
	/* A frame that has only just been pushed is at its first word. */
	uint64_t index = pc + RUBY_WORD == code.start ? 0 : (pc - code.start) / RUBY_WORD;
	if (pc ? !body || index >= code.count : !method)
		return false;
	if (pc)
		pv_ruby_code_place(ruby, body, index, method, place);
	else
		c_method_place(ruby, method, place);
	return pv_ruby_allocated(ruby,
				 pv_map_remember(&ruby->window.places, key, place, sizeof(*place)));
}

bool pv_ruby_frame_place(struct pv_ruby *ruby, pv_addr frame, const struct pv_thread *thread,
			 struct pv_place *place)
{
	pv_addr ep = pv_ruby_word(ruby, frame + RUBY_FRAME_EP);
	pv_addr pc = pv_ruby_word(ruby, frame + RUBY_FRAME_PC);
	uint64_t flags = pv_ruby_word(ruby, ep);
	*place = (struct pv_place){0};
	if ((flags & RUBY_FRAME_TYPE) == RUBY_FRAME_OF_C_METHOD)
		return recall_place(ruby, frame, 0, method_of(ruby, ep), place);
	if (flags & RUBY_FRAME_IS_C || !pc)
		return false;
	pv_addr body =
		thread ? pv_ruby_body_of(ruby, pv_ruby_word(ruby, frame + RUBY_FRAME_ISEQ)) : 0;
	uint64_t index = (pc - pv_ruby_bytecode(ruby, body).start) / RUBY_WORD;
	bool is_at_pc = body && index && starts_a_line(ruby, body, index) &&
			pv_ruby_is_within(ruby, thread, pc);
	return recall_place(ruby, frame, is_at_pc ? pc : pc - RUBY_WORD, method_of(ruby, ep),
			    place);
}

bool pv_ruby_has_jit(struct pv_ruby *ruby)
{
	struct pv_ruby_window *window = &ruby->window;
	pv_ruby_check_window(ruby);
	if (ruby->at.jit_is_on && pv_memory_field(&ruby->memory, ruby->at.jit_is_on, 1))
		return true;
	if (!window->knows_jit) {
		const char *description =
			pv_ruby_text(ruby, pv_ruby_constant(ruby, "RUBY_DESCRIPTION"));
		window->knows_jit = description;
		window->has_jit = description && strstr(description, "JIT");
	}
	return window->has_jit;
}

struct pv_error *pv_ruby_refuse_jit(struct pv_ruby *ruby)
{
	if (!pv_ruby_has_jit(ruby))
		return NULL;
	return pv_error(
		PV_ERR_UNSUPPORTED,
		"The program runs with a JIT compiler, whose code does not keep Ruby's lines "
		"and stacks up to date. Record it again without one: leave out --yjit, "
		"--jit, RUBY_YJIT_ENABLE and RubyVM::YJIT.enable.");
}

void pv_ruby_place(struct pv_runtime *runtime, pv_addr pc, struct pv_place *place)
{
	struct pv_symbol symbol;
	*place = (struct pv_place){.pc = pc, .in_runtime = true};
	if (!pv_symbols_before(runtime->symbols, pc, &symbol))
		return;
	place->symbol = symbol.name;
	place->function = pc - symbol.address < symbol.size ? symbol.name : NULL;
}

struct pv_error *pv_ruby_backtrace(struct pv_runtime *runtime, const struct pv_thread *thread,
				   size_t limit, pv_place_vec *frames)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_error *error = pv_ruby_require_one_ractor(ruby);
	struct pv_place place;
	pv_addr first, end;
	size_t before = frames->count;
	error = error ? error : pv_ruby_refuse_jit(ruby);
	pv_ruby_frames(ruby, pv_ruby_context_of(ruby, thread), &first, &end);
	pv_ruby_place(runtime, thread->regs.r[PV_RIP], &place);
	bool ok = !error && limit && pv_ruby_allocated(ruby, pv_vec_push(frames, place));
	for (pv_addr frame = first; ok && frame < end && frames->count - before < limit;
	     frame += ruby->layout->frame_size)
		if (pv_ruby_frame_place(ruby, frame, frame == first ? thread : NULL, &place))
			ok = pv_ruby_allocated(ruby, pv_vec_push(frames, place));
	/* As it starts, or compiles the main script. */
	place = (struct pv_place){.function = "<interpreter>", .pc = ruby->at.outset};
	for (size_t i = before; ok && i < frames->count; i++)
		ok = frames->items[i].in_runtime;
	if (ok && frames->count - before < limit)
		pv_ruby_allocated(ruby, pv_vec_push(frames, place));
	return pv_ruby_leave(ruby, error);
}
