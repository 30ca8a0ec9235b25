#include "runtime/ruby/variables.h"

#include "runtime/ruby/code.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/pages.h"
#include "runtime/ruby/state.h"
#include "runtime/ruby/threads.h"

bool pv_ruby_is_named(struct pv_ruby *ruby, pv_addr object)
{
	return pv_map_get(&ruby->now.named, object);
}

/*
 * A stack passes its values on from frame to frame, so it counts only for the first to have one.
 * What the running code is only in the middle of using is not held by it.
 */
static bool is_repeated(struct pv_ruby *ruby, const struct pv_ruby_root *root)
{
	if (!root->frame)
		return false;
	if (pv_map_get(&ruby->now.stacked, root->target) == root->thread)
		return true;
	return root->rank != PV_RANK_PROGRAM && root->thread->ec == ruby->now.host_ec &&
	       pv_ruby_is_named(ruby, root->target);
}

static void add(struct pv_ruby *ruby, pv_addr slot, struct pv_ruby_root root)
{
	struct pv_ruby_now *now = &ruby->now;
	root.target = pv_ruby_word(ruby, slot);
	if (!pv_ruby_may_be_live(ruby, root.target))
		return;
	pv_ruby_allocated(ruby, (is_repeated(ruby, &root) || pv_vec_push(&now->roots, root)) &&
					pv_map_put(&now->variables, slot, ruby) &&
					pv_map_put(&now->named, root.target, ruby) &&
					(!root.frame || pv_map_put(&now->stacked, root.target,
								   (void *)root.thread)));
}

static void add_named(struct pv_ruby *ruby, pv_addr slot, const char *kind, const char *name)
{
	add(ruby, slot, (struct pv_ruby_root){.kind = kind, .name = name});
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

static void add_globals(struct pv_ruby *ruby)
{
	pv_ruby_binding_vec entries = {0};
	bool found = false;
	for (size_t i = 0; !found && i < PV_COUNT(ruby->at.globals); i++)
		found = list_globals(ruby, ruby->at.globals[i], &entries);
	for (size_t i = 0; found && i < entries.count; i++) {
		pv_addr variable = pv_ruby_word(ruby, entries.items[i].value);
		pv_addr marker = pv_ruby_word(ruby, variable + RUBY_GLOBAL_MARKER);
		pv_addr data = variable + RUBY_GLOBAL_DATA;
		/* The load path has the virtual machine in place of a variable. */
		if (marker == ruby->at.marks_value ||
		    (marker == ruby->at.marks_variable &&
		     pv_ruby_word(ruby, data) != pv_ruby_vm(ruby)))
			add_named(ruby,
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
static void add_constants(struct pv_ruby *ruby)
{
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
			add_named(ruby, constant->slot, "constant", name);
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

static void add_fiber_locals(struct pv_ruby *ruby, const struct pv_ruby_thread *thread)
{
	pv_ruby_binding_vec locals = {0};
	pv_ruby_list_table(ruby, pv_ruby_word(ruby, thread->ec + RUBY_EC_LOCALS), &locals);
	pv_vec_each(local, &locals) {
		const char *key = pv_ruby_id_name(ruby, local->id);
		add(ruby, local->slot,
		    (struct pv_ruby_root){
			    .thread = thread,
			    .kind = "thread-local",
			    .name = pv_ruby_format(ruby, "Thread.current[:%s]", key ? key : "?")});
	}
	pv_vec_deinit(&locals);
}

struct frame {
	const struct pv_ruby_thread *thread;
	pv_addr address, ep, body;
	pv_addr base; /* of its part of the stack */
	uint32_t locals;
};

/* The interpreter's own records are reached through the thread. */
static void add_slot(struct pv_ruby *ruby, const struct frame *frame, pv_addr slot,
		     const char *name, enum pv_rank rank)
{
	uint64_t value = pv_ruby_word(ruby, slot);
	if (pv_ruby_may_be_live(ruby, value) && pv_ruby_kind(ruby, value) != RUBY_IMEMO)
		add(ruby, slot,
		    (struct pv_ruby_root){.thread = frame->thread,
					  .rank = rank,
					  .kind = "stack",
					  .name = name,
					  .frame = frame->address});
}

static void add_locals(struct pv_ruby *ruby, const struct frame *frame)
{
	pv_addr end = frame->ep - RUBY_AT(RUBY_WORDS_BELOW_EP);
	for (pv_addr slot = end - RUBY_AT(frame->locals); slot < end; slot += RUBY_WORD) {
		const char *name = pv_ruby_is_pointer(pv_ruby_word(ruby, slot))
					   ? pv_ruby_local_at(ruby, frame->body, frame->ep, slot)
					   : NULL;
		if (name)
			add_slot(ruby, frame, slot, pv_ruby_format(ruby, "local %s", name),
				 PV_RANK_PROGRAM);
	}
}

/* An environment that has moved to the heap leaves a copy here, which the collector still marks. */
static void add_operands(struct pv_ruby *ruby, const struct frame *frame)
{
	pv_addr sp = pv_ruby_word(ruby, frame->address + RUBY_FRAME_SP);
	add_slot(ruby, frame, frame->address + RUBY_FRAME_SELF, "self", PV_RANK_INTERNAL);
	for (pv_addr slot = frame->base; slot < sp && sp <= frame->address; slot += RUBY_WORD)
		add_slot(ruby, frame, slot, "temporary", PV_RANK_INTERNAL);
}

/* From the outermost. */
static void add_frames(struct pv_ruby *ruby, const struct pv_ruby_thread *thread,
		       void (*add_part)(struct pv_ruby *ruby, const struct frame *frame))
{
	pv_addr stack = pv_ruby_word(ruby, thread->ec + RUBY_EC_STACK), first;
	struct frame frame = {.thread = thread};
	pv_ruby_frames(ruby, thread->ec, &first, &frame.address);
	while (frame.address > first) {
		frame.base = PV_MAX(pv_ruby_word(ruby, frame.address + RUBY_FRAME_SP), stack);
		frame.address -= ruby->layout->frame_size;
		frame.ep = pv_ruby_word(ruby, frame.address + RUBY_FRAME_EP);
		frame.body = pv_ruby_word(ruby, frame.ep) & RUBY_FRAME_IS_C
				     ? 0
				     : pv_ruby_body_of(
					       ruby,
					       pv_ruby_word(ruby, frame.address + RUBY_FRAME_ISEQ));
		frame.locals = pv_ruby_local_count(ruby, frame.body);
		add_part(ruby, &frame);
	}
}

void pv_ruby_find_variables(struct pv_ruby *ruby)
{
	if (ruby->now.knows_variables)
		return;
	ruby->now.knows_variables = true;
	pv_ruby_find_host(ruby);
	add_globals(ruby);
	add_constants(ruby);
	pv_vec_each(thread, &ruby->now.threads) {
		add_fiber_locals(ruby, thread);
		add_frames(ruby, thread, add_locals);
		add_frames(ruby, thread, add_operands);
	}
	/* Each thread leads to the ractor, and that to every other. No variable is to blame for
	 * that. */
	pv_vec_each(thread, &ruby->now.threads)
		add(ruby, thread->address + RUBY_THREAD_SELF,
		    (struct pv_ruby_root){.thread = thread, .kind = "thread"});
	add_named(ruby, pv_ruby_ractor(ruby) + RUBY_RACTOR_SELF, "runtime", "the main ractor");
}

bool pv_ruby_repeats_variable(struct pv_ruby *ruby, pv_addr holder, const struct pv_ruby_mark *mark)
{
	pv_ruby_find_variables(ruby);
	if (!pv_ruby_is_named(ruby, mark->target))
		return false;
	return pv_map_get(&ruby->now.variables, mark->slot) ||
	       pv_ruby_is_memo(ruby, holder, RUBY_MEMO_CONSTANT_CACHE);
}
