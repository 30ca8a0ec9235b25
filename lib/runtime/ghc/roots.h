/* Everything that a major collection would start from, and what to call each. */
#ifndef PV_RUNTIME_GHC_ROOTS_H
#define PV_RUNTIME_GHC_ROOTS_H

#include "runtime/ghc/ghc.h"

/* pv_start.sort, with what `detail` then holds. */
enum pv_ghc_root_sort {
	PV_GHC_ROOT_OBJECT,	    /* nothing: the target is a CAF or a weak pointer */
	PV_GHC_ROOT_STACK,	    /* the thread, or 0 */
	PV_GHC_ROOT_THREAD,	    /* nothing */
	PV_GHC_ROOT_STABLE_POINTER, /* its slot */
	PV_GHC_ROOT_RUN_QUEUE,	    /* the capability's number */
	PV_GHC_ROOT_INBOX,	    /* the capability's number */
	PV_GHC_ROOT_FINALIZER,	    /* the weak pointer */
	/* The rest: the index of the mutator, times PV_REG_COUNT, plus any register. */
	PV_GHC_ROOT_REGISTER,
	PV_GHC_ROOT_SPILL,
	PV_GHC_ROOT_ALLOCATION,
	PV_GHC_ROOT_CODE
};

struct pv_error *pv_ghc_starts(struct pv_runtime *runtime, pv_start_vec *starts,
			       const char **caveat);
const char *pv_ghc_root_kind(struct pv_runtime *runtime, const struct pv_start *start,
			     uint64_t *identity);
void pv_ghc_name_root(struct pv_runtime *runtime, const struct pv_start *start,
		      const struct pv_edge *onward, struct pv_root *root);

#endif
