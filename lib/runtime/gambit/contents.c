#include "runtime/gambit/contents.h"

#include "runtime/gambit/gambit.h"

static enum pv_shape shape(struct pv_runtime *runtime, uint64_t type)
{
	return type == GAMBIT_STRING || type == GAMBIT_U8VECTOR ? PV_SHAPE_BUFFER : PV_SHAPE_OTHER;
}

static struct pv_error *whole_buffer(struct pv_runtime *runtime, pv_addr address,
				     struct pv_slice *slice, bool *found)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	uint64_t header = pv_gambit_header(gambit, address), bytes = pv_gambit_bytes(header);
	*found = pv_gambit_kind(header) != GAMBIT_TAG_SUBTYPED &&
		 shape(runtime, pv_gambit_subtype(header)) == PV_SHAPE_BUFFER;
	*slice = (struct pv_slice){.data = pv_gambit_slot(address, 0),
				   .used = bytes,
				   .buffer = address,
				   .held = bytes};
	return pv_gambit_leave(gambit, NULL);
}

static struct pv_error *copy_out(struct pv_runtime *runtime, pv_addr address, void *bytes,
				 size_t size)
{
	struct pv_gambit *gambit = pv_gambit_enter(runtime);
	size_t done = pv_memory_read(&gambit->memory, address, bytes, size);
	return pv_gambit_leave(gambit, done < size ? pv_error_fault(address + done) : NULL);
}

const struct pv_contents_ops pv_gambit_contents = {
	.shape = shape, .slice = whole_buffer, .read = copy_out};
