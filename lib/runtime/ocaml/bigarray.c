#include "runtime/ocaml/bigarray.h"

#include "runtime/ocaml/types.h"
#include "runtime/ocaml/units.h"
#include "runtime/ocaml/unwind.h"

enum {
	DATA = 1,
	DIMENSIONS,
	FLAGS,
	PROXY,
	SIZES
};

enum {
	PROXY_DATA = 1,
	PROXY_MAPPED_BYTES
};

#define OWNERSHIP 0x600
#define MOST_DIMENSIONS 16
#define MOST_FRAMES 32
#define MALLOC_IS_MAPPED 2

static const struct {
	const char *name;
	uint64_t bytes;
} elements[] = {{"float32", 4},	      {"float64", 8},	   {"int8_signed", 1},
		{"int8_unsigned", 1}, {"int16_signed", 2}, {"int16_unsigned", 2},
		{"int32", 4},	      {"int64", 8},	   {"int", 8},
		{"nativeint", 8},     {"complex32", 8},	   {"complex64", 16},
		{"char", 1},	      {"float16", 2}};

static bool is_bigarray(struct pv_ocaml *ocaml, pv_addr block, uint64_t header)
{
	return pv_ocaml_tag(header) == OCAML_CUSTOM && ocaml->at.bigarray_ops &&
	       pv_ocaml_word(ocaml, block) == ocaml->at.bigarray_ops;
}

/* The runtime does not keep the size of data that it has from malloc, but malloc does. */
static uint64_t shared_bytes(struct pv_ocaml *ocaml, pv_addr proxy)
{
	uint64_t mapped = pv_ocaml_field(ocaml, proxy, PROXY_MAPPED_BYTES);
	uint64_t chunk = pv_ocaml_header(ocaml, pv_ocaml_field(ocaml, proxy, PROXY_DATA));
	uint64_t bytes = (chunk & ~(OCAML_WORD - 1)) - OCAML_AT(chunk & MALLOC_IS_MAPPED ? 2 : 1);
	if (mapped)
		return mapped;
	return bytes <= PV_LARGEST_HEAP * 32 ? bytes : 0;
}

/* The stack pointer of the thread's call that is making a bigarray, or 0. */
static pv_addr making_frame(struct pv_ocaml *ocaml, const struct pv_thread *thread)
{
	struct pv_ocaml_unwinder unwinder = {.regs = thread->regs};
	for (int i = 0; i < MOST_FRAMES && pv_ocaml_unwind(ocaml, &unwinder); i++) {
		if (pv_ocaml_in(ocaml->code.bigarray_maker, unwinder.regs.r[PV_RIP]))
			return unwinder.regs.r[PV_RSP];
		if (pv_ocaml_unit_at(ocaml, unwinder.regs.r[PV_RIP]))
			break;
	}
	return 0;
}

/* The allocator may collect before it returns the block, which it keeps in a local root. */
static void find_blanks(struct pv_ocaml *ocaml)
{
	ocaml->now.knows_blanks = true;
	pv_ocaml_find_tops(ocaml);
	pv_vec_each(top, &ocaml->now.tops) {
		pv_addr end = top->in_ocaml ? making_frame(ocaml, &top->thread) : 0;
		pv_addr link = top->regs.r[PV_R14] + ocaml->layout->state.local_roots, locals;
		for (pv_addr deepest = top->thread.regs.r[PV_RSP];
		     (locals = pv_ocaml_word(ocaml, link)) >= deepest && locals < end;
		     link = locals, deepest = locals + 1) {
			pv_addr slot = pv_ocaml_word(ocaml, locals + OCAML_LOCALS_TABLES);
			pv_ocaml_allocated(ocaml, pv_map_put(&ocaml->now.blanks,
							     pv_ocaml_word(ocaml, slot),
							     (void *)(uintptr_t)top->thread.id));
		}
	}
}

int64_t pv_ocaml_bigarray_maker(struct pv_ocaml *ocaml, pv_addr block, uint64_t header)
{
	if (!is_bigarray(ocaml, block, header))
		return 0;
	if (!ocaml->now.knows_blanks)
		find_blanks(ocaml);
	return (int64_t)(uintptr_t)pv_map_get(&ocaml->now.blanks, block);
}

bool pv_ocaml_bigarray(struct pv_ocaml *ocaml, pv_addr block, uint64_t header,
		       struct pv_ocaml_bigarray *array)
{
	if (!is_bigarray(ocaml, block, header) || pv_ocaml_bigarray_maker(ocaml, block, header))
		return false;
	uint64_t flags = pv_ocaml_field(ocaml, block, FLAGS), kind = flags & 0xff;
	*array = (struct pv_ocaml_bigarray){.data = pv_ocaml_field(ocaml, block, DATA),
					    .proxy = pv_ocaml_field(ocaml, block, PROXY),
					    .proxy_slot = block + OCAML_AT(PROXY),
					    .sizes = block + OCAML_AT(SIZES),
					    .dimensions = pv_ocaml_field(ocaml, block, DIMENSIONS),
					    .is_owner = flags & OWNERSHIP};
	if (kind >= PV_COUNT(elements) || array->dimensions > MOST_DIMENSIONS ||
	    SIZES + array->dimensions > pv_ocaml_words(header) || array->proxy % OCAML_WORD)
		return false;
	array->element = elements[kind].name;
	array->bytes = elements[kind].bytes;
	for (uint64_t i = 0; i < array->dimensions; i++)
		if (__builtin_mul_overflow(array->bytes, pv_ocaml_field(ocaml, array->sizes, i),
					   &array->bytes))
			return false;
	if (array->proxy && array->is_owner)
		pv_ocaml_allocated(ocaml, pv_map_put(&ocaml->now.proxies, array->proxy, ocaml));
	return array->bytes <= PV_LARGEST_HEAP * 1024;
}

bool pv_ocaml_shared_data(struct pv_ocaml *ocaml, pv_addr address, struct pv_object *object)
{
	if (!pv_map_get(&ocaml->now.proxies, address))
		return false;
	uint64_t bytes = shared_bytes(ocaml, address);
	*object = (struct pv_object){.address = address,
				     .size = bytes,
				     .external = bytes,
				     .type = pv_ocaml_shared_data_type(ocaml),
				     .storage = PV_STORAGE_LARGE,
				     .generation = -1};
	return true;
}

bool pv_ocaml_external_source(struct pv_runtime *runtime, struct pv_probe *probe,
			      enum pv_reg *bytes)
{
	struct pv_ocaml *ocaml = (struct pv_ocaml *)runtime;
	pv_addr operations = ocaml->at.bigarray_ops;
	*probe = pv_probe_code(pv_ocaml_symbol(ocaml, "caml_alloc_custom_mem"));
	probe->condition = (struct pv_condition){true, PV_RDI, operations, operations};
	*bytes = PV_RDX;
	return probe->address && operations;
}
