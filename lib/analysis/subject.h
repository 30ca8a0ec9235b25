/*
 * Finds the object that a pointer means, also at the moments to which `goto` and `follow` lead and
 * at which a heap cannot be walked: just before a header is written, and during a collection.
 */
#ifndef PV_ANALYSIS_SUBJECT_H
#define PV_ANALYSIS_SUBJECT_H

#include "analysis/birth.h"
#include "analysis/heap.h"

/*
 * `origin` is set to a mark if the timeline had to be moved to get at the object, even on failure.
 * `unchecked` says that it looks like an object, but may be what one left behind.
 */
struct pv_error *pv_find_subject(const struct pv_tracer *tracer, struct pv_heap *heap,
				 uint64_t pointer, struct pv_object *object,
				 struct pv_mark **origin, bool *unchecked);

#endif
