/* Everything that the collector starts from. */
#ifndef PV_RUNTIME_OCAML_ROOTS_H
#define PV_RUNTIME_OCAML_ROOTS_H

#include "runtime/ocaml/stacks.h"

/* The low byte of a start's `sort`. Its `detail` is the slot, unless this says otherwise. */
enum pv_ocaml_sort {
	PV_OCAML_EPHEMERON, /* not a root, but where a path to its data starts */
	PV_OCAML_GLOBAL,
	PV_OCAML_FRAME,		/* a return address */
	PV_OCAML_RUNNING_FRAME, /* a pc */
	PV_OCAML_REGISTER,	/* a pc */
	PV_OCAML_C_LOCAL,
	PV_OCAML_C_ROOT,
	PV_OCAML_FINALISER,
	PV_OCAML_FINALISED,
	PV_OCAML_FINALISING,
	PV_OCAML_THREAD,
	PV_OCAML_LAST_EXCEPTION,
	PV_OCAML_TRACKED
};
/* The rest of `sort` is the number of a thread, or with this bit that of a domain. */
#define PV_OCAML_OF_DOMAIN 0x100
#define PV_OCAML_OWNER_SHIFT 9

struct pv_ocaml_roots {
	struct pv_ocaml_slots slots;
	/* `slot` is 0 for a register. A start that is a guess has no target yet. */
	void (*visit)(struct pv_ocaml_roots *roots, pv_addr slot, uint64_t value,
		      struct pv_start start);
	uint32_t owner; /* as in `sort` */
	bool is_lost;	/* some stack could not be read to its end */
};

/* `roots` starts as {{ocaml}, visit}. */
void pv_ocaml_each_root(struct pv_ocaml_roots *roots);
void pv_ocaml_root_at(struct pv_ocaml_roots *roots, pv_addr slot, enum pv_ocaml_sort sort);
/* threads.c */
void pv_ocaml_each_thread_root(struct pv_ocaml_roots *roots, const struct pv_ocaml_domain *domain);

struct pv_error *pv_ocaml_starts(struct pv_runtime *runtime, pv_start_vec *starts,
				 const char **caveat);

#endif
