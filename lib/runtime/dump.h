/* A heap dump in a format of the runtime's own, which the tools made for that runtime read. */
#ifndef PV_RUNTIME_DUMP_H
#define PV_RUNTIME_DUMP_H

#include "runtime/runtime.h"

/* Where an object was allocated. */
struct pv_dump_origin {
	const pv_place_vec *stack;
	uint64_t gc; /* collections completed by then */
};

/* Both need a whole heap, and append whole records. */
struct pv_dump_ops {
	const char *format; /* as `export` takes it */
	struct pv_error *(*roots)(struct pv_runtime *runtime, struct pv_text *out);
	/* `origin` may be NULL. */
	struct pv_error *(*object)(struct pv_runtime *runtime, pv_addr address,
				   const struct pv_dump_origin *origin, struct pv_text *out);
};

#endif
