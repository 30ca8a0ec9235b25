/* The registers that we show GDB, in the protocol's order: general, x87, SSE and AVX. */
#ifndef PV_REPLAY_REMOTE_REGISTERS_H
#define PV_REPLAY_REMOTE_REGISTERS_H

#include "base/regs.h"
#include "base/text.h"

#define PV_REGISTER_BYTES 16
/* All but AVX. A GDB built without XML knows only these; another asks for the rest one by one. */
#define PV_USUAL_REGISTERS 60

struct pv_register_file {
	const struct pv_regs *general;
	const uint8_t *xstate; /* a standard XSAVE area; NULL for only the general registers */
	size_t xstate_size;
};

/* Gives the register's size, or 0 if there is no such register. */
size_t pv_register_read(const struct pv_register_file *file, uint64_t number,
			uint8_t bytes[PV_REGISTER_BYTES]);
/* Appends the target description, in XML. */
void pv_registers_describe(struct pv_text *out);

#endif
