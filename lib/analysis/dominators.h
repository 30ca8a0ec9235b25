/*
 * What each live object retains: itself, and all that every path from the roots reaches only
 * through it. A global counts as a root, so nothing retains one. A static object adds no bytes.
 * A keyed edge counts as leaving from its key.
 */
#ifndef PV_ANALYSIS_DOMINATORS_H
#define PV_ANALYSIS_DOMINATORS_H

#include "analysis/tree.h"

struct pv_dominators;

/* They belong to the graph, and are found when first asked for. */
struct pv_error *pv_graph_dominators(struct pv_graph *graph, struct pv_dominators **dominators);
void pv_dominators_destroy(struct pv_dominators *dominators);

/* By any object, a global included. Nothing, if it is not live. */
struct pv_tally pv_retained_by_object(const struct pv_dominators *dominators, pv_addr object);
/*
 * By the target of one of the graph's starts or globals. `alone` says that nothing else keeps that
 * target, so that dropping this root would free it all; a stack is never alone, as its thread
 * keeps it too. Starts with different targets never count the same object. A start that is kept
 * only to be finalized retains nothing while its target is alive anyway.
 */
struct pv_tally pv_retained_by_start(const struct pv_dominators *dominators,
				     const struct pv_start *start, bool *alone);

#endif
