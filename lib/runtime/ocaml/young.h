/*
 * The blocks that one window has made. Each minor heap is a lane. So are the blocks that go
 * straight into the major heap, which are noted one by one as the allocator returns them.
 */
#ifndef PV_RUNTIME_OCAML_YOUNG_H
#define PV_RUNTIME_OCAML_YOUNG_H

#include "runtime/ocaml/ocaml.h"
#include "runtime/turnover.h"

/* The used part of a minor heap, and where its copy starts among the words. */
struct pv_ocaml_lane {
	struct pv_extent used;
	size_t first;
};

/* Starts as {ocaml}. */
struct pv_ocaml_young {
	struct pv_ocaml *ocaml;
	pv_addr end; /* of the window, if it began in a minor heap that was in use */
	pv_extent_vec old, extents;
	PV_VEC(struct pv_ocaml_lane) lanes;
	/* The minor heaps as they were, and if `has_after`, as their collection has left them. */
	PV_VEC(uint64_t) before, after;
	bool has_after;
	struct pv_map requests; /* by thread: the bytes of its latest bigarray, plus one */
	struct pv_map given;	/* by bigarray of this window: likewise */
};

void pv_ocaml_young_deinit(struct pv_ocaml_young *young);
void pv_ocaml_note_old_block(struct pv_ocaml_young *young, pv_addr result);
void pv_ocaml_note_bigarray(struct pv_ocaml_young *young, int64_t thread, uint64_t bytes);
void pv_ocaml_note_made_bigarray(struct pv_ocaml_young *young, int64_t thread, pv_addr block);
/* As a window begins. */
void pv_ocaml_forget_young(struct pv_ocaml_young *young, pv_addr end);

struct pv_error *pv_ocaml_copy_young(struct pv_ocaml_young *young);
/* These two fill in `extents` from the copy. The second is for the end of a minor collection. */
struct pv_error *pv_ocaml_list_young(struct pv_ocaml_young *young);
struct pv_error *pv_ocaml_list_survivors(struct pv_ocaml_young *young, uint64_t *dead_bytes);
struct pv_error *pv_ocaml_list_newborns(struct pv_ocaml_young *young,
					const struct pv_extent *extent, pv_newborn_vec *newborns);
/* At the end of a minor collection: where a block has gone, or 0. */
pv_addr pv_ocaml_young_fate(struct pv_ocaml_young *young, pv_addr block);

#endif
