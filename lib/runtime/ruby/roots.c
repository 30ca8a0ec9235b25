#include "runtime/ruby/roots.h"

#include <string.h>

#include "base/random.h"
#include "runtime/ruby/bodies.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/stack.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/threads.h"
#include "runtime/ruby/variables.h"

#define MACHINE_ROOTS "machine_context"
#define FINALIZERS "finalizers"
#define LARGEST_MACHINE_STACK ((uint64_t)1 << 30)
#define MOST_RESIZING_FRAMES 8
#define MOST_ROOTS (1 << 26)

struct listing {
	struct pv_ruby *ruby;
	void (*visit)(void *context, const char *category, pv_addr object);
	void *context;
	PV_VEC(struct pv_ruby_binding) found; /* the `id` is the address of the category's name */
};

static bool note_root(void *context, const uint64_t args[2])
{
	struct listing *listing = context;
	return listing->found.count < MOST_ROOTS &&
	       pv_ruby_allocated(listing->ruby,
				 pv_vec_push(&listing->found,
					     (struct pv_ruby_binding){.id = args[0], args[1]}));
}

/* The emulator's stack is not the thread's, so the latter is scanned here. */
static void visit_machine_stack(struct listing *listing)
{
	struct pv_ruby *ruby = listing->ruby;
	const uint64_t *regs = ruby->now.host.regs.r;
	pv_addr end = pv_ruby_word(ruby, ruby->now.host_ec + RUBY_EC_MACHINE_STACK);
	pv_addr slot = regs[PV_RSP] - regs[PV_RSP] % RUBY_WORD;
	for (size_t i = 0; ruby->now.host_ec && i < PV_RIP; i++)
		if (pv_ruby_may_be_live(ruby, regs[i]))
			listing->visit(listing->context, MACHINE_ROOTS, regs[i]);
	for (; slot < end && end - slot <= LARGEST_MACHINE_STACK; slot += RUBY_WORD)
		if (pv_ruby_may_be_live(ruby, pv_ruby_word(ruby, slot)))
			listing->visit(listing->context, MACHINE_ROOTS, pv_ruby_word(ruby, slot));
}

static void visit_finalizers(struct listing *listing)
{
	struct pv_ruby *ruby = listing->ruby;
	struct pv_ruby_pairs pairs =
		pv_ruby_table_pairs(ruby, pv_ruby_figure(ruby, ruby->layout->space.finalizers));
	for (uint64_t i = 0; i < PV_MIN(pairs.span.count, MOST_ROOTS); i++) {
		pv_addr key = pv_ruby_key_at(ruby, &pairs, i);
		uint64_t procs = key ? pv_ruby_word(ruby, key + RUBY_WORD) : 0;
		if (pv_ruby_may_be_live(ruby, procs))
			listing->visit(listing->context, FINALIZERS, procs);
	}
}

bool pv_ruby_each_root(struct pv_ruby *ruby,
		       void (*visit)(void *context, const char *category, pv_addr object),
		       void *context)
{
	struct listing listing = {.ruby = ruby, visit, context};
	const char *category = NULL;
	uint64_t unused;
	bool worked = pv_ruby_run(ruby,
				  (struct pv_errand){.function = ruby->at.roots,
						     .args = {PV_EMULATOR_CALLBACK},
						     .callback = note_root,
						     .context = &listing},
				  &unused);
	pv_vec_each(root, &listing.found) {
		if (!category || root->id != root[-1].id)
			category = pv_ruby_c_string(ruby, root->id);
		if (strcmp(category, MACHINE_ROOTS) != 0 && pv_ruby_may_be_live(ruby, root->value))
			visit(context, category, root->value);
	}
	pv_vec_deinit(&listing.found);
	if (ruby->layout->space.finalizers)
		visit_finalizers(&listing);
	visit_machine_stack(&listing);
	return worked;
}

static void add_collectors(void *context, const char *category, pv_addr object)
{
	static const struct {
		const char *category, *kind, *name;
		enum pv_rank rank;
		bool repeats_variables;
	} known[] = {
		{MACHINE_ROOTS, "stack", "the C stack or a register", PV_RANK_CONSERVATIVE, true},
		{FINALIZERS, "finalizer", "ObjectSpace.define_finalizer", PV_RANK_PROGRAM, false},
		{"end_proc", "at-exit", "at_exit", PV_RANK_PROGRAM, false},
		{"global_list", "runtime", "rb_gc_register_address", PV_RANK_INTERNAL, false},
		{"global_tbl", "runtime", "the table of globals", PV_RANK_INTERNAL, true},
		{"vm", "runtime", "the virtual machine", PV_RANK_INTERNAL, false},
	};
	struct pv_ruby *ruby = context;
	struct pv_ruby_root root = {.target = object,
				    .rank = PV_RANK_INTERNAL,
				    .kind = "runtime",
				    .name = category,
				    .is_part = true};
	for (size_t i = 0; i < PV_COUNT(known); i++) {
		if (strcmp(category, known[i].category) != 0)
			continue;
		if (known[i].repeats_variables && pv_ruby_is_named(ruby, object))
			return;
		root.rank = known[i].rank;
		root.kind = known[i].kind;
		root.name = known[i].name;
	}
	pv_ruby_allocated(ruby, pv_vec_push(&ruby->now.roots, root));
}

/* A start's `detail` is its index among `now.roots`. Those of one `sort` are known by one name. */
static void list_starts(struct pv_ruby *ruby, pv_start_vec *starts)
{
	struct pv_map sorts = {0};
	for (size_t i = 0; i < ruby->now.roots.count; i++) {
		const struct pv_ruby_root *root = &ruby->now.roots.items[i];
		pv_addr code = root->frame ? pv_ruby_word(ruby, root->frame + RUBY_FRAME_ISEQ) : 0;
		uint64_t key = pv_scramble(code + (root->thread ? root->thread->number : 0)) +
			       (uintptr_t)root->name;
		uintptr_t sort = (uintptr_t)pv_map_get(&sorts, key);
		sort = sort ? sort : sorts.count + 1;
		struct pv_start start = {root->target, root->rank, (uint32_t)sort, i};
		pv_ruby_allocated(ruby, pv_map_put(&sorts, key, (void *)sort) &&
						pv_vec_push(starts, start));
	}
	pv_map_deinit(&sorts, NULL);
}

/* Compiled code keeps values in registers, and in parts of the stack that are past a frame's sp. */
static bool is_in_compiled_code(struct pv_ruby *ruby)
{
	return pv_ruby_has_jit(ruby) &&
	       pv_symbols_segment(ruby->runtime.symbols, ruby->now.host.regs.r[PV_RIP], NULL) !=
		       PV_SEGMENT_CODE;
}

static bool is_resizing(struct pv_ruby *ruby)
{
	struct pv_regs regs = ruby->now.host.regs;
	struct pv_symbol function;
	for (unsigned i = 0; i < MOST_RESIZING_FRAMES; i++) {
		if (!pv_symbols_function(ruby->runtime.symbols, regs.r[PV_RIP], &function))
			return false;
		for (size_t j = 0; j < PV_COUNT(ruby->at.resizers); j++)
			if (function.address == ruby->at.resizers[j])
				return !(pv_ruby_flags(ruby) & RUBY_IS_COLLECTING);
		if (!pv_ruby_unwind(ruby, &regs, !i))
			break;
	}
	return false;
}

struct pv_error *pv_ruby_starts(struct pv_runtime *runtime, pv_start_vec *starts,
				const char **caveat)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_error *error = pv_ruby_require_heap(ruby);
	*caveat = NULL;
	if (error)
		return pv_ruby_leave(ruby, error);
	runtime->warning = ruby->version_warning;
	runtime->is_partial = false;
	pv_ruby_find_variables(ruby);
	if (!ruby->now.knows_roots)
		ruby->now.lacks_roots = !pv_ruby_each_root(ruby, add_collectors, ruby);
	ruby->now.knows_roots = true;
	list_starts(ruby, starts);
	if (ruby->now.lacks_roots)
		*caveat =
			"The interpreter's marking of its roots could not be followed to its end, "
			"so some objects may be missing. Try another moment.";
	else if (!ruby->now.host_ec)
		*caveat =
			"No thread is on a stack of Ruby's, so objects that only C code holds may "
			"be missing.";
	else if (is_resizing(ruby))
		*caveat = "A thread is in the middle of resizing an object, so some of what that "
			  "holds may be missing. Try a moment just after.";
	else if (is_in_compiled_code(ruby))
		*caveat = "A thread is in the middle of JIT-compiled code, so objects that only it "
			  "holds may be missing.";
	return pv_ruby_leave(ruby, NULL);
}

static struct pv_ruby_root root_of(const struct pv_ruby *ruby, const struct pv_start *start)
{
	return start->detail < ruby->now.roots.count ? ruby->now.roots.items[start->detail]
						     : (struct pv_ruby_root){.kind = "runtime"};
}

const char *pv_ruby_root_kind(struct pv_runtime *runtime, const struct pv_start *start,
			      uint64_t *identity)
{
	struct pv_ruby_root root = root_of(pv_ruby_enter(runtime), start);
	*identity = root.is_part ? ~(uint64_t)start->sort : start->detail;
	return root.kind;
}

void pv_ruby_name_root(struct pv_runtime *runtime, const struct pv_start *start,
		       const struct pv_edge *onward, struct pv_root *root)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct pv_ruby_root own = root_of(ruby, start);
	pv_addr innermost = pv_ruby_word(ruby, ruby->now.host_ec + RUBY_EC_FRAME);
	*root = (struct pv_root){.kind = own.kind, own.name};
	if (runtime->hides_values && !strcmp(own.kind, "thread-local"))
		own.name = "Thread.current[...]";
	const char *thread = own.thread ? pv_ruby_thread_name(ruby, own.thread) : NULL;
	if (thread && own.name)
		root->name = pv_ruby_format(ruby, "%s, %s", own.name, thread);
	else if (thread) /* after its kind */
		root->name = *thread == 'm' ? "main" : thread + strlen("thread ");
	if (own.frame)
		pv_ruby_frame_place(ruby, own.frame,
				    own.frame == innermost ? &ruby->now.host : NULL, &root->place);
	if (own.frame && pv_ruby_has_jit(ruby))
		root->place.line = 0;
}

bool pv_ruby_is_stack_value(struct pv_runtime *runtime, const struct pv_start *start)
{
	return true;
}

bool pv_ruby_is_unsteady(struct pv_runtime *runtime)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	pv_ruby_find_host(ruby);
	bool is_unsteady = is_resizing(ruby) || is_in_compiled_code(ruby);
	return pv_succeeded(pv_ruby_leave(ruby, NULL)) && is_unsteady;
}
