/*
 * A Bigarray's data lies outside the heap, and counts as part of it. Once a slice shares the data,
 * the runtime keeps a proxy for it, which is then an object of its own that each of them points to.
 */
#ifndef PV_RUNTIME_OCAML_BIGARRAY_H
#define PV_RUNTIME_OCAML_BIGARRAY_H

#include "runtime/ocaml/ocaml.h"

struct pv_ocaml_bigarray {
	pv_addr data, proxy, proxy_slot, sizes;
	uint64_t dimensions, bytes;
	const char *element;
	bool is_owner; /* the data is freed with the last array that has it, and not by C */
};

/* False for any other block. It remembers the proxy. */
bool pv_ocaml_bigarray(struct pv_ocaml *ocaml, pv_addr block, uint64_t header,
		       struct pv_ocaml_bigarray *array);
/* Whether a proxy that has been seen is at that address, and if so its object. */
bool pv_ocaml_shared_data(struct pv_ocaml *ocaml, pv_addr address, struct pv_object *object);
/* For a bigarray that has yet to be filled in: the thread that is making it. Else 0. */
int64_t pv_ocaml_bigarray_maker(struct pv_ocaml *ocaml, pv_addr block, uint64_t header);

bool pv_ocaml_external_source(struct pv_runtime *runtime, struct pv_probe *probe,
			      enum pv_reg *bytes);

#endif
