/* A String is a buffer of its own. The hidden one that several may share is left out. */
#include <string.h>

#include "runtime/ruby/bodies.h"
#include "runtime/ruby/preview.h"

static enum pv_shape shape(struct pv_runtime *runtime, uint64_t type)
{
	const struct pv_ruby *ruby = (const struct pv_ruby *)runtime;
	return type < ruby->types.count && ruby->types.items[type].kind == RUBY_STRING &&
			       strncmp(ruby->types.items[type].name, "internal:", 9) != 0
		       ? PV_SHAPE_BUFFER
		       : PV_SHAPE_OTHER;
}

static struct pv_error *read_slice(struct pv_runtime *runtime, pv_addr address,
				   struct pv_slice *slice, bool *found)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	*found = pv_ruby_kind(ruby, address) == RUBY_STRING;
	struct pv_ruby_span bytes =
		*found ? pv_ruby_string_bytes(ruby, address) : (struct pv_ruby_span){0};
	*slice = (struct pv_slice){
		.data = bytes.start, .used = bytes.count, .buffer = address, .held = bytes.count};
	return pv_ruby_leave(ruby, NULL);
}

static struct pv_error *read_bytes(struct pv_runtime *runtime, pv_addr address, void *bytes,
				   size_t size)
{
	struct pv_ruby *ruby = pv_ruby_enter(runtime);
	size_t done = pv_memory_read(&ruby->memory, address, bytes, size);
	return pv_ruby_leave(ruby, done == size ? NULL : pv_error_fault(address + done));
}

const struct pv_contents_ops pv_ruby_contents = {
	.shape = shape, .slice = read_slice, .read = read_bytes};
