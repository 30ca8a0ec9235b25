/*
 * Where a runtime keeps text and bytes: in chains of cells with a character each, in slices of
 * buffers, and in the buffers themselves. Each operation needs a whole heap.
 */
#ifndef PV_RUNTIME_CONTENTS_H
#define PV_RUNTIME_CONTENTS_H

#include "runtime/runtime.h"

/* The key for `type_name` of a whole chain of cells. No one object has this type, and a
 * runtime without such chains has no name for it. */
#define PV_TYPE_STRING UINT64_MAX

/* What the objects of a type may be. */
enum pv_shape {
	PV_SHAPE_OTHER,
	PV_SHAPE_CELL,
	PV_SHAPE_SLICE,
	PV_SHAPE_BUFFER,
	PV_SHAPE_INDIRECTION
};

struct pv_cell {
	uint32_t character;
	pv_addr next; /* past any indirections; 0 if the object holds no character */
};

struct pv_slice {
	pv_addr data;
	uint64_t used;
	pv_addr buffer; /* the object that has the data; 0 if it is outside the heap */
	uint64_t held;	/* the buffer's capacity */
	pv_addr owner;	/* an object through which the slice holds the buffer, or 0 */
	bool continues; /* the value goes on in another object */
};

struct pv_contents_ops {
	enum pv_shape (*shape)(struct pv_runtime *runtime, uint64_t type);
	/* NULL if no type has that shape. */
	struct pv_error *(*cell)(struct pv_runtime *runtime, pv_addr address, struct pv_cell *cell);
	/* A buffer is a slice of all of itself. Anything else leaves `found` false. */
	struct pv_error *(*slice)(struct pv_runtime *runtime, pv_addr address,
				  struct pv_slice *slice, bool *found);
	/* PV_ERR_FAULT unless all of it can be read. */
	struct pv_error *(*read)(struct pv_runtime *runtime, pv_addr address, void *bytes,
				 size_t size);
};

#endif
