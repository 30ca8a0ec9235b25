#include "runtime/ocaml/bigarray.h"

#include "runtime/ocaml/types.h"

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
#define MALLOC_IS_MAPPED 2

static const struct {
	const char *name;
	uint64_t bytes;
} elements[] = {{"float32", 4},	      {"float64", 8},	   {"int8_signed", 1},
		{"int8_unsigned", 1}, {"int16_signed", 2}, {"int16_unsigned", 2},
		{"int32", 4},	      {"int64", 8},	   {"int", 8},
		{"nativeint", 8},     {"complex32", 8},	   {"complex64", 16},
		{"char", 1},	      {"float16", 2}};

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

bool pv_ocaml_bigarray(struct pv_ocaml *ocaml, pv_addr block, uint64_t header,
		       struct pv_ocaml_bigarray *array)
{
	if (pv_ocaml_tag(header) != OCAML_CUSTOM || !ocaml->at.bigarray_ops ||
	    pv_ocaml_word(ocaml, block) != ocaml->at.bigarray_ops)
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
