/*
 * Which of the live objects hold text or bytes. It is found by passes over them, apart from the
 * walk that marks them, and is kept with the graph.
 */
#ifndef PV_ANALYSIS_TEXTS_H
#define PV_ANALYSIS_TEXTS_H

#include "analysis/graph.h"
#include "runtime/contents.h"

/* A hash so wide that equal ones are taken for equal contents. */
struct pv_digest {
	uint64_t low, high;
};

/* A chain of cells from one that anything other than a cell points to. */
struct pv_string {
	pv_addr first;
	uint64_t size;		 /* of all its cells, also those that other strings share */
	struct pv_digest digest; /* of the characters, and of the object that ends them */
};

/* Buffers that only slices hold, and of which those use little. */
struct pv_waste {
	uint64_t slices, buffers, used, held;
	pv_addr example; /* a slice of the buffer that has the most unused */
};

struct pv_texts {
	struct pv_graph *graph;
	struct pv_marks cells;
	struct pv_tally cell_total;
	uint64_t cell_type;
	struct pv_marks slices;
	struct pv_marks owners, buffers; /* of the slices */
	struct pv_marks indirections;

	/* Each of the rest is filled in when first needed. */
	bool knows_holders, knows_strings, knows_waste;
	/* The cells, owners and buffers that something other than a cell or a slice points to. */
	struct pv_marks held;
	PV_VEC(struct pv_string) strings; /* in address order */
	struct pv_waste waste;
};

/* It lasts as long as the graph. */
struct pv_error *pv_texts_of(struct pv_graph *graph, struct pv_texts **texts);
void pv_texts_destroy(struct pv_texts *texts);

struct pv_error *pv_texts_find_holders(struct pv_texts *texts);
struct pv_error *pv_texts_find_strings(struct pv_texts *texts);
/* Leaves `waste` empty unless it is enough to matter. */
struct pv_error *pv_texts_find_waste(struct pv_texts *texts);

/* Whether the slice's buffer would still be live with no slice of it. Needs the holders. */
static inline bool pv_texts_held_elsewhere(const struct pv_texts *texts,
					   const struct pv_slice *slice)
{
	return pv_marks_has(&texts->held, slice->buffer) ||
	       pv_marks_has(&texts->held, slice->owner);
}

/* Calls `visit` with each readable member of a complete set, in address order. */
struct pv_error *pv_texts_each(struct pv_texts *texts, struct pv_marks *set,
			       struct pv_error *(*visit)(void *context,
							 const struct pv_object *object),
			       void *context);
/* Adds an address to a set, unless it is 0. */
struct pv_error *pv_texts_mark(struct pv_marks *set, pv_addr address);

#endif
