/* A string is a buffer of its own. OCaml has no chains of characters, and no slices. */
#include "runtime/ocaml/blocks.h"
#include "runtime/ocaml/preview.h"
#include "runtime/ocaml/types.h"

static enum pv_shape shape(struct pv_runtime *runtime, uint64_t type)
{
	const struct pv_ocaml *ocaml = (const struct pv_ocaml *)runtime;
	return type < ocaml->types.count && ocaml->types.items[type].tag == OCAML_STRING
		       ? PV_SHAPE_BUFFER
		       : PV_SHAPE_OTHER;
}

static struct pv_error *read_slice(struct pv_runtime *runtime, pv_addr address,
				   struct pv_slice *slice, bool *found)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	*found = pv_ocaml_tag(pv_ocaml_header(ocaml, address)) == OCAML_STRING;
	uint64_t length = *found ? pv_ocaml_length(ocaml, address) : 0;
	*slice = (struct pv_slice){
		.data = address, .used = length, .buffer = address, .held = length};
	return pv_ocaml_leave(ocaml, NULL);
}

static struct pv_error *read_bytes(struct pv_runtime *runtime, pv_addr address, void *bytes,
				   size_t size)
{
	struct pv_ocaml *ocaml = pv_ocaml_enter(runtime);
	size_t done = pv_memory_read(&ocaml->memory, address, bytes, size);
	return pv_ocaml_leave(ocaml, done == size ? NULL : pv_error_fault(address + done));
}

const struct pv_contents_ops pv_ocaml_contents = {
	.shape = shape, .slice = read_slice, .read = read_bytes};
