#include "runtime/ruby/script.h"

#include <string.h>

#include "runtime/ruby/code.h"
#include "runtime/ruby/marking.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/stack.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/threads.h"

#define PC_REGISTER PV_R14

static bool ends_with(const char *text, const char *end, const char *separator)
{
	size_t length = text ? strlen(text) : 0, wanted = strlen(end), gap = strlen(separator);
	return text && length >= wanted && !strcmp(text + length - wanted, end) &&
	       (length == wanted ||
		(length >= wanted + gap && !strncmp(text + length - wanted - gap, separator, gap)));
}

/* What follows the class in "Cache#store" or "Cache.open", or else the whole name. */
static const char *method_in(const char *name)
{
	const char *mark = *name >= 'A' && *name <= 'Z' ? strpbrk(name, "#.") : NULL;
	return mark ? mark + 1 : name;
}

static bool claims(struct pv_runtime *runtime, const struct pv_script_place *place)
{
	return place->line ? ends_with(place->name, ".rb", "")
			   : method_in(place->name) != place->name;
}

static void loaders(struct pv_runtime *runtime, struct pv_probe_list *probes)
{
	const struct pv_ruby_landmarks *at = &((struct pv_ruby *)runtime)->at;
	pv_probe_list_add(probes, pv_probe_code(at->run_file), 0);
	pv_probe_list_add(probes, pv_probe_code(at->run_main), 0);
}

static bool is_in_file(struct pv_ruby *ruby, pv_addr body, const char *name)
{
	name += strncmp(name, "./", 2) ? 0 : 2;
	return ends_with(pv_ruby_path(ruby, body, false), name, "/") ||
	       ends_with(pv_ruby_path(ruby, body, true), name, "/");
}

static bool is_statement_at(struct pv_ruby *ruby, pv_addr body, uint64_t index, unsigned line)
{
	return pv_ruby_line(ruby, body, index) == line &&
	       pv_ruby_starts_statement(ruby, body, index);
}

/* Each way in, by how many optional arguments were given, leads to the last. */
static uint64_t entry_of(struct pv_ruby *ruby, pv_addr body)
{
	uint32_t optionals = pv_ruby_int(ruby, body + RUBY_ISEQ_OPTIONALS);
	pv_addr entries = pv_ruby_word(ruby, body + RUBY_ISEQ_ENTRIES);
	return optionals ? pv_ruby_word(ruby, entries + RUBY_AT(optionals)) : 0;
}

struct unit {
	pv_addr iseq;
	const char *class; /* the label of the nearest class or module around it, or NULL */
};

/* Whether "A::B#name" could be defined within "<class:B>". */
static bool may_define(const char *label, const char *name)
{
	const char *end = method_in(name) - 1, *start = end;
	const char *own = label ? strchr(label, ':') : NULL;
	if (!own || end < name)
		return true;
	while (start > name && start[-1] != ':')
		start--;
	return !strncmp(own + 1, start, (size_t)(end - start)) && own[1 + (end - start)] == '>';
}

/* Where a line has several statements, or a block, the first in the outermost code stands for it.
 */
static bool look_in(struct pv_ruby *ruby, struct unit *unit, const struct pv_script_place *place,
		    pv_addr_vec *words)
{
	pv_addr body = pv_ruby_body_of(ruby, unit->iseq);
	struct pv_ruby_span code = pv_ruby_bytecode(ruby, body);
	uint32_t type = pv_ruby_int(ruby, body + RUBY_ISEQ_TYPE);
	const char *label = pv_ruby_text(ruby, pv_ruby_word(ruby, body + RUBY_ISEQ_LABEL));
	uint64_t index = place->line ? 0 : code.count;
	while (index < code.count && !is_statement_at(ruby, body, index, place->line))
		index++;
	if (type == RUBY_ISEQ_OF_CLASS && label && *label == '<')
		unit->class = label;
	if (!place->line && type == RUBY_ISEQ_OF_METHOD && label &&
	    !strcmp(label, method_in(place->name)) && may_define(unit->class, place->name))
		index = entry_of(ruby, body);
	return index < code.count &&
	       pv_ruby_allocated(ruby, pv_vec_push(words, code.start + RUBY_AT(index)));
}

static struct pv_error *find(struct pv_runtime *runtime, const struct pv_thread *thread,
			     const struct pv_script_place *place, pv_addr_vec *words)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct unit top = {.iseq = thread->regs.r[PV_RDI]};
	pv_addr body = pv_ruby_body_of(ruby, top.iseq);
	if (!body || (place->line && !is_in_file(ruby, body, place->name)))
		return pv_ruby_leave(ruby, NULL);
	PV_VEC(struct unit) units = {0};
	struct pv_map seen = {0};
	bool ok = pv_vec_push(&units, top) && pv_map_put(&seen, top.iseq, ruby);
	for (size_t i = 0; ok && i < units.count; i++) {
		struct unit unit = units.items[i];
		if (look_in(ruby, &unit, place, words) && place->line)
			break;
		const struct pv_ruby_marking *marking = pv_ruby_marking_of(ruby, unit.iseq);
		for (size_t j = 0; marking && j < marking->count; j++) {
			unit.iseq = marking->marks[j].target;
			if (pv_ruby_body_of(ruby, unit.iseq) && !pv_map_get(&seen, unit.iseq))
				ok = ok && pv_vec_push(&units, unit) &&
				     pv_map_put(&seen, unit.iseq, ruby);
		}
	}
	pv_ruby_allocated(ruby, ok);
	pv_vec_deinit(&units);
	pv_map_deinit(&seen, NULL);
	return pv_ruby_leave(ruby, pv_ruby_refuse_jit(ruby));
}

static bool is_reached(struct pv_runtime *runtime, const struct pv_thread *thread,
		       const struct pv_script_place *place, pv_addr word)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_symbol loop;
	struct pv_place here;
	pv_addr frame = pv_ruby_word(ruby, pv_ruby_context_of(ruby, thread) + RUBY_EC_FRAME);
	pv_addr body = pv_ruby_body_of(ruby, pv_ruby_word(ruby, frame + RUBY_FRAME_ISEQ));
	struct pv_ruby_span code = pv_ruby_bytecode(ruby, body);
	uint64_t index = (word - code.start) / RUBY_WORD;
	/* The collector and TracePoint read bytecode too, but not from the interpreter's loop. */
	if (!body || index >= code.count ||
	    (pv_ruby_word(ruby, frame + RUBY_FRAME_PC) != word &&
	     thread->regs.r[PC_REGISTER] != word) ||
	    !pv_symbols_function(runtime->symbols, pv_ruby_word(ruby, word), &loop) ||
	    thread->regs.r[PV_RIP] - loop.address >= loop.size)
		return false;
	if (place->line)
		return is_statement_at(ruby, body, index, place->line) &&
		       is_in_file(ruby, body, place->name);
	if (index != entry_of(ruby, body) || !pv_ruby_frame_place(ruby, frame, thread, &here))
		return false;
	return ends_with(here.function, place->name, "::") ||
	       (method_in(place->name) == place->name &&
		(ends_with(here.function, place->name, "#") ||
		 ends_with(here.function, place->name, ".")));
}

const struct pv_script_ops pv_ruby_script = {claims, loaders, find, is_reached};
