#include "runtime/ruby/roots.h"

#include <string.h>

#include "runtime/ruby/code.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/stack.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/threads.h"

#define MACHINE_ROOTS "machine_context"
#define LARGEST_MACHINE_STACK ((uint64_t)1 << 30)
#define MOST_ROOTS (1 << 26)

/* A start's `detail` is its index among `now.roots`. Those with one `sort` are known by one name. */
struct search {
	struct pv_ruby *ruby;
	pv_start_vec *starts;
	struct pv_map sorts; /* by name */
};

static void add(struct search *search, uint64_t value, enum pv_rank rank, struct pv_ruby_root root)
{
	struct pv_ruby *ruby = search->ruby;
	if (!pv_ruby_may_be_live(ruby, value))
		return;
	pv_addr code = root.frame ? pv_ruby_word(ruby, root.frame + RUBY_FRAME_ISEQ) : 0;
	uint64_t key = (uintptr_t)root.name ^ code << 16;
	uintptr_t sort = (uintptr_t)pv_map_get(&search->sorts, key);
	sort = sort ? sort : search->sorts.count + 1;
	struct pv_start start = {value, rank, (uint32_t)sort, ruby->now.roots.count};
	pv_ruby_allocated(ruby, pv_map_put(&search->sorts, key, (void *)sort) &&
					pv_vec_push(&ruby->now.roots, root) &&
					pv_vec_push(search->starts, start));
}

static void add_named(struct search *search, uint64_t value, const char *kind, const char *name)
{
	add(search, value, PV_RANK_PROGRAM, (struct pv_ruby_root){.kind = kind, name});
}

/* Whether each entry has the identifier that it is filed under. */
static bool list_globals(struct pv_ruby *ruby, pv_addr variable, pv_ruby_binding_vec *entries)
{
	entries->count = 0;
	pv_addr table = pv_ruby_word(ruby, variable);
	if (pv_ruby_int(ruby, table + 4) > pv_ruby_int(ruby, table) ||
	    pv_symbols_segment(ruby->runtime.symbols, table, NULL) != PV_SEGMENT_NONE)
		return false;
	pv_ruby_list_table(ruby, table, entries);
	pv_vec_each(entry, entries)
		if (pv_ruby_word(ruby, entry->value + RUBY_WORD) >> 4 != entry->id >> 4)
			return false;
	return entries->count;
}

static void add_globals(struct search *search)
{
	struct pv_ruby *ruby = search->ruby;
	pv_ruby_binding_vec entries = {0};
	bool found = false;
	for (size_t i = 0; !found && i < PV_COUNT(ruby->at.globals); i++)
		found = list_globals(ruby, ruby->at.globals[i], &entries);
	for (size_t i = 0; found && i < entries.count; i++) {
		pv_addr variable = pv_ruby_word(ruby, entries.items[i].value);
		pv_addr marker = pv_ruby_word(ruby, variable + RUBY_GLOBAL_MARKER);
		uint64_t data = pv_ruby_word(ruby, variable + RUBY_GLOBAL_DATA);
		if (marker == ruby->at.marks_value || marker == ruby->at.marks_variable)
			add_named(search,
				  marker == ruby->at.marks_value ? data : pv_ruby_word(ruby, data),
				  "global", pv_ruby_id_name(ruby, entries.items[i].id));
	}
	pv_vec_deinit(&entries);
}

struct scope {
	pv_addr module;
	const char *name;
};

/* Those that Ruby code could spell from the top level, each by its shortest such path. */
static void add_constants(struct search *search)
{
	struct pv_ruby *ruby = search->ruby;
	struct scope top = {.module = pv_ruby_word(ruby, ruby->at.object_class)};
	PV_VEC(struct scope) scopes = {0};
	pv_ruby_binding_vec constants = {0};
	struct pv_map seen = {0};
	bool ok = pv_vec_push(&scopes, top) && pv_map_put(&seen, top.module, ruby);
	for (size_t i = 0; ok && i < scopes.count; i++) {
		struct scope scope = scopes.items[i];
		constants.count = 0;
		pv_ruby_list_constants(ruby, scope.module, &constants);
		pv_vec_each(constant, &constants) {
			enum ruby_kind kind = pv_ruby_kind(ruby, constant->value);
			const char *name = kind ? pv_ruby_id_name(ruby, constant->id) : NULL;
			if (!name || pv_map_get(&seen, constant->value))
				continue;
			name = i ? pv_ruby_format(ruby, "%s::%s", scope.name, name) : name;
			add_named(search, constant->value, "constant", name);
			if (kind == RUBY_CLASS || kind == RUBY_MODULE)
				ok = ok && pv_map_put(&seen, constant->value, ruby) &&
				     pv_vec_push(&scopes, (struct scope){constant->value, name});
		}
	}
	pv_ruby_allocated(ruby, ok);
	pv_map_deinit(&seen, NULL);
	pv_vec_deinit(&constants);
	pv_vec_deinit(&scopes);
}

static void add_slot(struct search *search, const char *thread, pv_addr frame, pv_addr slot,
		     const char *name)
{
	struct pv_ruby *ruby = search->ruby;
	uint64_t value = pv_ruby_word(ruby, slot);
	/* The rest are the interpreter's records, which are reached through the thread. */
	if (pv_ruby_may_be_live(ruby, value) && pv_ruby_kind(ruby, value) != RUBY_IMEMO)
		add(search, value, PV_RANK_PROGRAM,
		    (struct pv_ruby_root){.kind = "stack", pv_ruby_format(ruby, "%s, %s", name, thread),
					  frame});
}

/* An environment that has moved to the heap has left a stale copy, below the frame's operands. */
static void add_frame(struct search *search, const char *thread, pv_addr frame, pv_addr base)
{
	struct pv_ruby *ruby = search->ruby;
	pv_addr ep = pv_ruby_word(ruby, frame + RUBY_FRAME_EP);
	pv_addr sp = pv_ruby_word(ruby, frame + RUBY_FRAME_SP);
	pv_addr body = pv_ruby_body_of(ruby, pv_ruby_word(ruby, frame + RUBY_FRAME_ISEQ));
	uint32_t count = pv_ruby_word(ruby, ep) & RUBY_FRAME_IS_C ? 0 : pv_ruby_local_count(ruby, body);
	for (pv_addr slot = ep - RUBY_AT(count + 2); slot < ep - RUBY_AT(2); slot += RUBY_WORD) {
		const char *name = pv_ruby_is_pointer(pv_ruby_word(ruby, slot))
					   ? pv_ruby_local_at(ruby, body, ep, slot)
					   : NULL;
		add_slot(search, thread, frame, slot,
			 name ? pv_ruby_format(ruby, "local %s", name) : "unnamed local");
	}
	add_slot(search, thread, frame, frame + RUBY_FRAME_SELF, "self");
	pv_addr operands = pv_ruby_word(ruby, ep) & RUBY_ENV_HAS_ESCAPED ? base + RUBY_AT(count) : ep;
	for (pv_addr slot = PV_MAX(operands, base); slot < sp && sp <= frame; slot += RUBY_WORD)
		add_slot(search, thread, frame, slot, "temporary");
}

static void add_thread(struct search *search, const struct pv_ruby_thread *thread)
{
	struct pv_ruby *ruby = search->ruby;
	const char *name = pv_ruby_thread_name(ruby, thread);
	unsigned size = ruby->layout->frame_size;
	pv_ruby_binding_vec locals = {0};
	pv_addr first, end;
	pv_ruby_frames(ruby, thread->ec, &first, &end);
	for (pv_addr frame = end; frame > first;) {
		pv_addr base = frame == end ? 0 : pv_ruby_word(ruby, frame + RUBY_FRAME_SP);
		frame -= size;
		add_frame(search, name, frame,
			  PV_MAX(base, pv_ruby_word(ruby, thread->ec + RUBY_EC_STACK)));
	}
	pv_ruby_list_table(ruby, pv_ruby_word(ruby, thread->ec + RUBY_EC_LOCALS), &locals);
	pv_vec_each(local, &locals) {
		const char *key = pv_ruby_id_name(ruby, local->id);
		add_named(search, local->value, "thread-local",
			  pv_ruby_format(ruby, "Thread.current[:%s], %s", key ? key : "?", name));
	}
	pv_vec_deinit(&locals);
}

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
	visit_machine_stack(&listing);
	return worked;
}

static void add_collectors(void *context, const char *category, pv_addr object)
{
	static const struct {
		const char *category, *kind, *name;
		enum pv_rank rank;
	} known[] = {
		{MACHINE_ROOTS, "stack", "the C stack or a register", PV_RANK_CONSERVATIVE},
		{"finalizers", "finalizer", "ObjectSpace.define_finalizer", PV_RANK_PROGRAM},
		{"objspace", "finalizer", "ObjectSpace.define_finalizer", PV_RANK_PROGRAM},
		{"end_proc", "at-exit", "at_exit", PV_RANK_PROGRAM},
		{"global_list", "runtime", "rb_gc_register_address", PV_RANK_INTERNAL},
		{"global_tbl", "runtime", "the table of globals", PV_RANK_INTERNAL},
		{"vm", "runtime", "the virtual machine", PV_RANK_INTERNAL},
	};
	for (size_t i = 0; i < PV_COUNT(known); i++) {
		if (strcmp(category, known[i].category) != 0)
			continue;
		add(context, object, known[i].rank,
		    (struct pv_ruby_root){known[i].kind, known[i].name, .is_part = true});
		return;
	}
	add(context, object, PV_RANK_INTERNAL,
	    (struct pv_ruby_root){"runtime", category, .is_part = true});
}

/* Compiled code keeps values in registers, and in parts of the stack that are past a frame's sp. */
static bool is_in_compiled_code(struct pv_ruby *ruby)
{
	return pv_ruby_has_jit(ruby) &&
	       pv_symbols_segment(ruby->runtime.symbols, ruby->now.host.regs.r[PV_RIP], NULL) !=
		       PV_SEGMENT_CODE;
}

struct pv_error *pv_ruby_starts(struct pv_runtime *runtime, pv_start_vec *starts,
				const char **caveat)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	struct search search = {.ruby = ruby, starts};
	struct pv_error *error = pv_ruby_require_heap(ruby);
	*caveat = NULL;
	if (error)
		return pv_ruby_leave(ruby, error);
	runtime->warning = ruby->version_warning;
	runtime->is_partial = false;
	add_globals(&search);
	add_constants(&search);
	pv_vec_each(thread, &ruby->now.threads)
		add_thread(&search, thread);
	if (!pv_ruby_each_root(ruby, add_collectors, &search))
		*caveat = "The interpreter's marking of its roots could not be followed to its end, "
			  "so some objects may be missing. Try another moment.";
	else if (!ruby->now.host_ec)
		*caveat = "No thread is on a stack of Ruby's, so objects that only C code holds may "
			  "be missing.";
	else if (is_in_compiled_code(ruby))
		*caveat = "A thread is in the middle of JIT-compiled code, so objects that only it "
			  "holds may be missing.";
	pv_map_deinit(&search.sorts, NULL);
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
	if (own.frame)
		pv_ruby_frame_place(ruby, own.frame, own.frame == innermost ? &ruby->now.host : NULL,
				    &root->place);
	if (own.frame && pv_ruby_has_jit(ruby))
		root->place.line = 0;
}
