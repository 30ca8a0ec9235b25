/*
 * One step of a trace: goes back to the store that put an object at its address, and if that was
 * the collector's, finds where the object came from.
 */
#ifndef PV_ANALYSIS_BIRTH_H
#define PV_ANALYSIS_BIRTH_H

#include "base/progress.h"
#include "runtime/history.h"
#include "timeline/timeline.h"

struct pv_tracer {
	struct pv_timeline *timeline;
	struct pv_runtime *runtime;   /* over the timeline's target */
	struct pv_progress *progress; /* may be NULL */
};

struct pv_birth {
	pv_addr address;
	uint64_t header;
	bool is_copy;
	pv_addr slid_from; /* if a compactor is about to bring it here; the timeline is at its entry
			    */
	struct pv_thread thread; /* where the timeline stands */
	bool past_store;	 /* just after the header's store, rather than just before it */
};

struct pv_move {
	uint64_t gc;
	pv_addr from, to;
	int64_t thread;
	struct pv_holder kept_by;
};

/*
 * The start of the collection that made a copy. What it was copied from was there by then, so the
 * search for that one's birth can skip the collection. Starts as {0}.
 */
struct pv_shortcut {
	struct pv_mark *mark;
	uint64_t collections;
};

/* Takes the shortcut that the last call left, if any, and may leave another. It may be NULL. */
struct pv_error *pv_find_birth(const struct pv_tracer *tracer, pv_addr address,
			       struct pv_shortcut *shortcut, struct pv_birth *birth);
void pv_shortcut_deinit(struct pv_timeline *timeline, struct pv_shortcut *shortcut);
/* Makes the timeline stand at the storing instruction. */
struct pv_error *pv_back_to_store(const struct pv_tracer *tracer, struct pv_birth *birth);
/* From the birth of a copy, runs on until the collector has finished with it. */
struct pv_error *pv_examine_move(const struct pv_tracer *tracer, const struct pv_birth *birth,
				 struct pv_move *move);

/* At a compactor's entry. It follows no pointers, so the holder is found by a walk, if at all. */
struct pv_error *pv_examine_slide(const struct pv_tracer *tracer, struct pv_move *move);

typedef PV_VEC(struct pv_move) pv_move_vec;
typedef PV_VEC(struct pv_mark *) pv_mark_vec;

/*
 * Goes back through every move to the birth that was no copy. It appends the moves, newest first,
 * and a mark at the store of each, to whichever of the two lists is not NULL.
 */
struct pv_error *pv_back_to_allocation(const struct pv_tracer *tracer, pv_addr address,
				       pv_move_vec *moves, pv_mark_vec *marks,
				       struct pv_birth *birth);

static inline bool pv_at_compactor(const struct pv_fence *fence, const struct pv_stop *stop)
{
	return stop->reason == PV_STOP_PROBE && stop->thread.regs.r[PV_RIP] == fence->compactor;
}

/*
 * gates.c, for a fence that has them. The first ends just after the header's store, or at the entry
 * of a compaction that moved the object. The second goes on to where the object is next missed, or
 * to a compaction that will move it; `to` is where it goes, or 0.
 */
struct pv_error *pv_birth_by_gates(const struct pv_tracer *tracer, const struct pv_fence *fence,
				   struct pv_birth *birth, struct pv_stop *stop);
struct pv_error *pv_departure_by_gates(const struct pv_tracer *tracer, const struct pv_fence *fence,
				       pv_addr address, struct pv_stop *stop, pv_addr *to);

/* Refuses a stop that is not at a probe, in the search for the birth at `address`. */
struct pv_error *pv_expect_probe(const struct pv_stop *stop, pv_addr address);

/* A run that also stops at the fence's compactor, as one more probe. */
struct pv_error *pv_run_fenced(const struct pv_tracer *tracer, const struct pv_fence *fence,
			       struct pv_run run, struct pv_stop *stop);

static inline struct pv_probe pv_probe_word(enum pv_probe_kind kind, pv_addr address)
{
	return (struct pv_probe){.kind = kind, .address = address, .size = sizeof(uint64_t)};
}

#endif
