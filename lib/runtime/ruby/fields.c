#include "runtime/ruby/fields.h"

#include <string.h>
#include <xxhash.h>

#include "runtime/ruby/code.h"
#include "runtime/ruby/marking.h"
#include "runtime/ruby/names.h"
#include "runtime/ruby/preview.h"
#include "runtime/ruby/stack.h"
#include "runtime/ruby/threads.h"

#define KEY_WIDTH 40
#define LARGEST_RECORD 32
#define MOST_CACHED_IVARS 65536
#define LARGEST_STRUCTURE 4096

enum {
	ROLE_OF_ITEM = 1,
	ROLE_OF_VALUE,
	ROLE_OF_UNNAMED
};

const char *pv_ruby_member_name(struct pv_ruby *ruby, pv_addr object, uint64_t index)
{
	uint64_t members = pv_ruby_ask(ruby, ruby->at.members, object);
	struct pv_ruby_span names = pv_ruby_kind(ruby, members) == RUBY_ARRAY
					    ? pv_ruby_items(ruby, members)
					    : (struct pv_ruby_span){0};
	return index < names.count
		       ? pv_ruby_symbol_name(ruby, pv_ruby_word(ruby, names.start + RUBY_AT(index)))
		       : NULL;
}

static const char *bound_at(struct pv_ruby *ruby, pv_ruby_binding_vec *bindings,
			    const struct pv_edge *edge)
{
	const char *name = NULL;
	pv_vec_each(binding, bindings)
		if (binding->value == edge->target && binding->slot == edge->slot)
			name = pv_ruby_id_name(ruby, binding->id);
	pv_vec_deinit(bindings);
	return name;
}

static const char *ivar_at(struct pv_ruby *ruby, pv_addr object, const struct pv_edge *edge)
{
	pv_ruby_binding_vec ivars = {0};
	pv_ruby_list_ivars(ruby, object, &ivars);
	return bound_at(ruby, &ivars, edge);
}

/* An index means the same in all objects of one class, or where there are shapes, of one shape. */
static const char *member_at(struct pv_ruby *ruby, pv_addr object, struct pv_ruby_span values,
			     const struct pv_edge *edge)
{
	uint64_t index = (edge->slot - values.start) / RUBY_WORD,
		 flags = pv_ruby_word(ruby, object);
	bool is_struct = pv_ruby_kind_of(flags) == RUBY_STRUCT;
	uint64_t plan = ruby->layout->has_pools && !is_struct
				? flags >> 32 << 1 | 1
				: pv_ruby_word(ruby, object + RUBY_CLASS_OF);
	uint64_t key = plan * MOST_CACHED_IVARS + index;
	const char *name =
		index < MOST_CACHED_IVARS ? pv_map_get(&ruby->now.ivar_names, key) : NULL;
	if (name || index >= values.count)
		return index < values.count ? name : NULL;
	name = is_struct ? pv_ruby_member_name(ruby, object, index) : ivar_at(ruby, object, edge);
	if (name && index < MOST_CACHED_IVARS)
		pv_ruby_allocated(ruby, pv_map_put(&ruby->now.ivar_names, key, (void *)name));
	return name;
}

static const char *in_module(struct pv_ruby *ruby, pv_addr module, const struct pv_edge *edge)
{
	pv_ruby_binding_vec constants = {0};
	if (edge->slot == module + RUBY_BODY)
		return "superclass";
	if (pv_ruby_is_memo(ruby, edge->target, RUBY_MEMO_METHOD)) {
		const char *name =
			pv_ruby_id_name(ruby, pv_ruby_word(ruby, edge->target + RUBY_METHOD_NAME));
		return name ? pv_ruby_format(ruby, "method %s", name) : NULL;
	}
	if (edge->target == pv_ruby_attached(ruby, module))
		return "attached object";
	pv_ruby_list_constants(ruby, module, &constants);
	const char *name = bound_at(ruby, &constants, edge);
	return name || pv_ruby_kind(ruby, module) == RUBY_ICLASS ? name
								 : ivar_at(ruby, module, edge);
}

static const char *in_environment(struct pv_ruby *ruby, pv_addr env, const struct pv_edge *edge)
{
	const char *name = pv_ruby_local_at(
		ruby, pv_ruby_body_of(ruby, pv_ruby_word(ruby, env + RUBY_ENV_ISEQ)),
		pv_ruby_word(ruby, env + RUBY_ENV_EP), edge->slot);
	return name ? pv_ruby_format(ruby, "local %s", name) : NULL;
}

/* 0 unless it is a proc or a binding that was written in Ruby. Both begin with their block. */
static pv_addr block_of(struct pv_ruby *ruby, pv_addr object)
{
	const char *name = pv_ruby_data_name(ruby, object);
	pv_addr data = name ? pv_ruby_data_of(ruby, object) : 0;
	return data && (!strcmp(name, "proc") || !strcmp(name, "binding")) &&
			       !pv_ruby_int(ruby, data + RUBY_PROC_TYPE)
		       ? data
		       : 0;
}

/* The frame of a fiber that has this word among its own, or 0. */
static pv_addr frame_with(struct pv_ruby *ruby, pv_addr ec, pv_addr slot)
{
	pv_addr first, end, found = 0;
	pv_ruby_frames(ruby, ec, &first, &end);
	if (slot >= first && slot < end)
		return slot - (slot - first) % ruby->layout->frame_size;
	for (pv_addr frame = first; slot >= pv_ruby_word(ruby, ec + RUBY_EC_STACK) && frame < end &&
				    slot < pv_ruby_word(ruby, frame + RUBY_FRAME_SP);
	     frame += ruby->layout->frame_size)
		found = frame;
	return found;
}

static const char *in_fiber(struct pv_ruby *ruby, pv_addr ec, const struct pv_edge *edge)
{
	pv_ruby_binding_vec locals = {0};
	pv_addr frame = frame_with(ruby, ec, edge->slot);
	const char *name;
	if (frame) {
		name = pv_ruby_local_at(
			ruby, pv_ruby_body_of(ruby, pv_ruby_word(ruby, frame + RUBY_FRAME_ISEQ)),
			pv_ruby_word(ruby, frame + RUBY_FRAME_EP), edge->slot);
		return name ? pv_ruby_format(ruby, "local %s", name)
		       : edge->slot == frame + RUBY_FRAME_SELF ? "self"
							       : "temporary";
	}
	pv_ruby_list_table(ruby, pv_ruby_word(ruby, ec + RUBY_EC_LOCALS), &locals);
	name = bound_at(ruby, &locals, edge);
	return name ? pv_ruby_format(ruby, "Thread.current[:%s]", name) : NULL;
}

static bool is_item(struct pv_ruby *ruby, pv_addr array, pv_addr slot, uint64_t *index)
{
	if (pv_ruby_kind(ruby, array) != RUBY_ARRAY || pv_ruby_sharing(ruby, array))
		return false;
	struct pv_ruby_span items = pv_ruby_items(ruby, array);
	*index = (slot - items.start) / RUBY_WORD;
	return *index < items.count;
}

/* Whether the slot is in one of a hash's pairs, and then whether it is the value. */
static bool is_in_pair(struct pv_ruby *ruby, pv_addr hash, pv_addr slot, bool *is_value)
{
	if (pv_ruby_kind(ruby, hash) != RUBY_HASH)
		return false;
	struct pv_ruby_pairs pairs = pv_ruby_pairs(ruby, hash);
	*is_value = (slot - pairs.span.start) % pairs.stride;
	return (slot - pairs.span.start) / pairs.stride < pairs.span.count;
}

static const char *by_kind(struct pv_ruby *ruby, pv_addr object, const struct pv_edge *edge)
{
	struct pv_ruby_span values;
	bool is_value;
	switch (pv_ruby_kind(ruby, object)) {
	case RUBY_OBJECT:
		return pv_ruby_ivars(ruby, object, &values) ? member_at(ruby, object, values, edge)
							    : ivar_at(ruby, object, edge);
	case RUBY_STRUCT:
		return member_at(ruby, object, pv_ruby_items(ruby, object), edge);
	case RUBY_HASH:
		if (edge->slot == object + ruby->layout->hash_default)
			return "default";
		return is_in_pair(ruby, object, edge->slot, &is_value) ? "key" : NULL;
	case RUBY_CLASS:
	case RUBY_MODULE:
	case RUBY_ICLASS:
		return in_module(ruby, object, edge);
	case RUBY_IMEMO:
		return pv_ruby_is_memo(ruby, object, RUBY_MEMO_ENV)
			       ? in_environment(ruby, object, edge)
			       : NULL;
	case RUBY_DATA:
		if (pv_ruby_fiber_context(ruby, object))
			return in_fiber(ruby, pv_ruby_fiber_context(ruby, object), edge);
		return edge->slot && edge->slot == block_of(ruby, object) ? "self" : NULL;
	default:
		return NULL;
	}
}

/* All but an array's items and a hash's values, of which each has a name of its own. */
static const char *common_name(struct pv_ruby *ruby, pv_addr object, const struct pv_edge *edge)
{
	uint64_t flags = pv_ruby_word(ruby, object);
	bool is_memo = pv_ruby_kind_of(flags) == RUBY_IMEMO;
	if (!is_memo && edge->slot == object + RUBY_CLASS_OF)
		return "class";
	if (edge->slot && edge->slot == pv_ruby_sharing(ruby, object))
		return "shared body";
	const char *name = by_kind(ruby, object, edge);
	if (!name && !is_memo && flags & RUBY_HAS_OTHER_IVARS)
		name = ivar_at(ruby, object, edge);
	if (name || pv_ruby_is_memo(ruby, edge->target, RUBY_MEMO_ISEQ))
		return name ? name : "code";
	return pv_ruby_is_memo(ruby, edge->target, RUBY_MEMO_ENV) ? "environment" : NULL;
}

static const char *name_of(struct pv_ruby *ruby, pv_addr object, const struct pv_edge *edge)
{
	struct pv_text key = {0};
	uint64_t index;
	bool is_value;
	if (is_item(ruby, object, edge->slot, &index))
		return pv_ruby_format(ruby, "[%" PRIu64 "]", index);
	if (is_in_pair(ruby, object, edge->slot, &is_value) && is_value) {
		if (ruby->runtime.hides_values)
			return "[...]";
		ruby->runtime.has_shown_values = true;
		pv_ruby_write_value(ruby, pv_ruby_word(ruby, edge->slot - RUBY_WORD), KEY_WIDTH,
				    &key);
		const char *name = pv_ruby_allocated(ruby, !key.failed)
					   ? pv_ruby_format(ruby, "[%s]", key.data)
					   : NULL;
		pv_text_deinit(&key);
		return name;
	}
	const char *name = common_name(ruby, object, edge);
	pv_addr data = pv_ruby_kind(ruby, object) == RUBY_DATA ? pv_ruby_data_of(ruby, object) : 0;
	if (!name && data && edge->slot - data < LARGEST_STRUCTURE)
		return pv_ruby_format(ruby, "data+%" PRIu64, edge->slot - data);
	return name ? name : "internal";
}

void pv_ruby_object_place(struct pv_ruby *ruby, pv_addr object, struct pv_place *place)
{
	pv_addr block = block_of(ruby, object), iseq = object;
	if (block || pv_ruby_is_memo(ruby, object, RUBY_MEMO_ENV))
		iseq = pv_ruby_word(ruby, block ? block + RUBY_PROC_ISEQ : object + RUBY_ENV_ISEQ);
	pv_addr body = pv_ruby_body_of(ruby, iseq);
	*place = (struct pv_place){0};
	if (body)
		pv_ruby_code_place(ruby, body, UINT64_MAX, 0, place);
}

const char *pv_ruby_name_field(struct pv_runtime *runtime, const struct pv_object *object,
			       const struct pv_edge *edge, struct pv_place *place)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	pv_addr ec = edge ? pv_ruby_fiber_context(ruby, object->address) : 0;
	pv_addr frame = ec ? frame_with(ruby, ec, edge->slot) : 0;
	if (frame && !pv_ruby_has_jit(ruby))
		pv_ruby_frame_place(ruby, frame, NULL, place);
	else
		pv_ruby_object_place(ruby, object->address, place);
	return edge ? name_of(ruby, object->address, edge) : NULL;
}

uint64_t pv_ruby_field_role(struct pv_runtime *runtime, const struct pv_object *object,
			    const struct pv_edge *edge)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	uint64_t index;
	bool is_value;
	if (is_item(ruby, object->address, edge->slot, &index))
		return ROLE_OF_ITEM;
	bool is_in_hash = is_in_pair(ruby, object->address, edge->slot, &is_value) && is_value;
	/* A small hash with symbols for keys is a record, whose entries play different parts. */
	if (is_in_hash && pv_ruby_pairs(ruby, object->address).size > LARGEST_RECORD)
		return ROLE_OF_VALUE;
	const char *name =
		is_in_hash ? pv_ruby_symbol_name(ruby, pv_ruby_word(ruby, edge->slot - RUBY_WORD))
			   : common_name(ruby, object->address, edge);
	if (is_in_hash && !name)
		return ROLE_OF_VALUE;
	return ROLE_OF_UNNAMED + (name ? XXH3_64bits(name, strlen(name)) >> 34 : 0);
}

const char *pv_ruby_name_object(struct pv_runtime *runtime, const struct pv_object *object)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	pv_ruby_find_host(ruby);
	pv_vec_each(thread, &ruby->now.threads)
		if (pv_ruby_word(ruby, thread->address + RUBY_THREAD_SELF) == object->address)
			return pv_ruby_thread_name(ruby, thread);
	return pv_ruby_module_name(ruby, object->address);
}

struct pv_error *pv_ruby_scalars(struct pv_runtime *runtime, const struct pv_object *object,
				 pv_scalar_vec *scalars)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	enum ruby_kind kind = pv_ruby_kind(ruby, object->address);
	struct pv_scalar count = {0};
	if (kind == RUBY_STRING)
		count = (struct pv_scalar){"bytesize",
					   pv_ruby_string_bytes(ruby, object->address).count};
	else if (kind == RUBY_ARRAY)
		count = (struct pv_scalar){"length", pv_ruby_items(ruby, object->address).count};
	else if (kind == RUBY_HASH)
		count = (struct pv_scalar){"size", pv_ruby_pairs(ruby, object->address).size};
	pv_ruby_allocated(ruby, !count.name || pv_vec_push(scalars, count));
	return pv_ruby_leave(ruby, NULL);
}
