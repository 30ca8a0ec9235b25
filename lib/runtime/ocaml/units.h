/*
 * The program's compilation units, and the frame descriptors that the compiler wrote for each of
 * their calls and allocations. All of this comes from the files.
 */
#ifndef PV_RUNTIME_OCAML_UNITS_H
#define PV_RUNTIME_OCAML_UNITS_H

#include "runtime/ocaml/ocaml.h"

struct pv_ocaml_frame {
	pv_addr return_address;
	uint32_t size; /* in bytes, with the return address into the next frame */
	uint32_t live_count, allocation_count;
	const uint8_t *live;  /* 16 bits each: an offset in the frame, or if odd a register */
	const uint8_t *debug; /* a 32-bit offset for the call or for each allocation, or NULL */
	const uint8_t *allocations; /* the words of each, less one, from the lowest address up */
};

struct pv_ocaml_unit {
	struct pv_ocaml_range code, data;
	const char *prefix; /* of its symbols */
	const char *name;   /* NULL for the one that the linker made */
	pv_addr frametable, roots;
	bool is_users, is_read, has_names;
	struct pv_section text, table;
	PV_VEC(struct pv_ocaml_frame) frames; /* by address */
};

/* One of the places that a call or an allocation is in: itself, and each call it is inlined in. */
struct pv_ocaml_scope {
	const char *name, *file; /* the first is as the compiler wrote it */
	unsigned line;
	const uint8_t *outer; /* or NULL */
};

void pv_ocaml_find_units(struct pv_ocaml *ocaml);
void pv_ocaml_free_units(struct pv_ocaml *ocaml);
/* The unit whose code has `pc`, with its descriptors read; or NULL. */
struct pv_ocaml_unit *pv_ocaml_unit_at(struct pv_ocaml *ocaml, pv_addr pc);
/* NULL if that is no call's return address. */
const struct pv_ocaml_frame *pv_ocaml_frame_at(struct pv_ocaml *ocaml, pv_addr return_address);
uint16_t pv_ocaml_live(const struct pv_ocaml_frame *frame, size_t index);

/* For `pv_ocaml_scope`: of the call, or of one of the allocations. NULL without -g. */
const uint8_t *pv_ocaml_debug_of(const struct pv_ocaml_frame *frame, size_t index);
bool pv_ocaml_scope(const struct pv_ocaml *ocaml, const struct pv_ocaml_unit *unit,
		    const uint8_t *debug, struct pv_ocaml_scope *scope);
/* Stdlib__Map.Make.add is Stdlib.Map.Make.add, and Dune__exe__Main.f is Main.f. */
const char *pv_ocaml_source_name(struct pv_ocaml *ocaml, const char *compiled);
/* The same for a scope in the unit's code, which does not name the pack that the unit is in. */
const char *pv_ocaml_scope_name(struct pv_ocaml *ocaml, const struct pv_ocaml_unit *unit,
				const char *compiled);

#endif
